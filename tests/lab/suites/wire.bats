#!/usr/bin/env bats
# What needs two devices and a wire between them: RTRS, and NFS that loses packets.
# modules: kfault rtrs
load common

RTRS=lab/192.0.2.2@192.0.2.1 NFS=192.0.2.1/v4#0

setup_file() {
	detached wire_nfs_up
	rtrs_up
	start_views
}

teardown_file() { stop_views; }
setup() { mark_events; }

@test "an RTRS path is listed with its disk, and counts what the kernel does" {
	fresh
	total_is 1 connection_info source=rtrs "conn=$RTRS" peer=192.0.2.1:1234 device=rxe0 port=1 target=/dev/rnbd0
	read -ra before </sys/block/rnbd0/stat
	dd if=/dev/zero of=/dev/rnbd0 oflag=direct bs=64k count=7
	dd if=/dev/rnbd0 of=/dev/null iflag=direct bs=16k count=9
	read -ra now </sys/block/rnbd0/stat
	fresh
	total_is $((now[0] - before[0])) requests_total source=rtrs op=read
	total_is $((now[4] - before[4])) requests_total source=rtrs op=write
	total_is $((9 * 16384)) payload_bytes_total source=rtrs direction=read
	total_is $((7 * 65536)) payload_bytes_total source=rtrs direction=write
	total_is 16 send_posts_total source=rtrs
	metric_exceeds 15 "$METRICS" completions_total source=rtrs opcode=recv
	total_is 0 requests_in_flight source=rtrs
	errors_are
}

accounted_for() { same "$(errors | awk '{ total += $2 == "suppressed" ? $3 : 1 } END { print total }')" "$1"; }

@test "50 failed reads give 50 errors, each reported or suppressed" {
	same "$(rtrs_failed_io 50)" "50 of 50 reads failed"
	fresh
	total_is 50 request_errors_total "conn=$RTRS" errno=EIO
	total_is 50 error_events_total "conn=$RTRS" event=request_error
	await 10 accounted_for 50
	same "$(errors | grep -v suppressed | sort -u)" "$RTRS request_error EIO"
	verdict_is "$RTRS" 'requests fail: EIO'
}

@test "a failed post or registration gives its true errno" {
	rtrs_post_error read
	rtrs_maperr
	rtrs_post_error write
	fresh
	total_is 2 send_post_errors_total "conn=$RTRS" errno=ENOMEM
	errors_are "$RTRS post_error ENOMEM" "$RTRS maperr EINVAL" "$RTRS post_error ENOMEM"
}

@test "so does a first attempt, before a connection has named the path" {
	run ! rtrs_map other 192.0.2.1 dest_port=1235
	fresh
	errors_are "other/192.0.2.2@192.0.2.1:1235 connect_error ECONNREFUSED"
}

reconnect_now() { echo 1 | tee /sys/class/rtrs-client/lab/paths/*/reconnect; }

@test "a path that its server drops keeps its row, and reconnects" {
	echo 1 | tee /sys/class/rtrs-server/lab/paths/*/disconnect
	verdict_is "$RTRS" 'reconnecting; disconnected: ECONNRESET'
	errors_are "$RTRS disconnect ECONNRESET"
	await 60 reconnect_now
	await 60 metric_is 1 /run/metrics.prom reconnects_total "conn=$RTRS"
}

@test "lost packets show as a peer that does not answer, and the row comes back" {
	has "$(detached wire_drop 20)" '^read ok'
	fresh
	same "$(errors | grep -m 1 -F "$NFS")" "$NFS wc_error RETRY_EXC_ERR"
	total_is 1 completions_total "conn=$NFS" opcode=send status=RETRY_EXC_ERR
	total_is 1 reconnects_total "conn=$NFS"
	verdict_is "$NFS" 'peer does not answer: RETRY_EXC_ERR'
}
