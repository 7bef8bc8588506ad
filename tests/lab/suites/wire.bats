#!/usr/bin/env bats
# What needs two devices and a wire between them: RTRS, round trips, and NFS that loses packets.
# modules: kfault rtrs
# kernels: 6.12
# matrix: 6.1
load common

TRACING=/sys/kernel/tracing
RTRS=lab/192.0.2.2@192.0.2.1 NFS=192.0.2.1/v4#0
# The second path crosses the same wire the other way.
CLIENT_PATHS=/sys/class/rtrs-client/lab/paths NEAR=ip:192.0.2.2@ip:192.0.2.1 FAR=ip:192.0.2.1@ip:192.0.2.2

setup_file() {
	detached wire_nfs_up
	# Otherwise each reply has a registration in its middle, and rxe cannot resend past one.
	rtrs_up always_invalidate=0
	start_views
}

teardown_file() { stop_views; }

setup() {
	await_trace
	mark_events
	mark_metrics
}

teardown() {
	disk_release rtrs
	! path_is_down || await 60 reconnect_now
}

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

@test "50 failed reads give 50 errors, each reported or suppressed" {
	application read /dev/rnbd0 "from=$FAILING" count=50
	metric_is 50 "$SEEN" request_errors_total errno=EIO
	await_trace
	counts_are_the_applications "conn=$RTRS"
	total_is 50 error_events_total "conn=$RTRS" event=request_error
	same "$(errors | awk '{ total += $2 == "suppressed" ? $3 : 1 } END { print total }')" 50
	same "$(errors | grep -v suppressed | sort -u)" "$RTRS request_error EIO"
	verdict_is "$RTRS" 'requests fail: EIO'
}

# The client's own retry would come after 30 s.
reconnect_now() { echo 1 >"$CLIENT_PATHS/$NEAR/reconnect"; }
drop_at_server() { echo 1 | tee /sys/class/rtrs-server/lab/paths/*/disconnect; }
path_is_down() { [ "$(<"$CLIENT_PATHS/$NEAR/state")" = disconnected ]; }

@test "a path that its server drops keeps its connection, and that is news after failed requests" {
	application read /dev/rnbd0 "from=$FAILING"
	await_trace
	mark_events
	drop_at_server
	verdict_is "$RTRS" 'reconnecting; disconnected: ECONNRESET.*; before it, requests fail: EIO'
	errors_are "$RTRS disconnect ECONNRESET"
	total_is 0 connection_up "conn=$RTRS"
	await 60 reconnect_now
	await 60 metric_is 1 /run/metrics.prom reconnects_total "conn=$RTRS"
}

@test "reads that find no path fail, and count once on its connection" {
	drop_at_server
	await 20 path_is_down
	application read /dev/rnbd0 threads=5
	await 60 reconnect_now
	metric_is 5 "$SEEN" request_errors_total errno=EIO
	counts_are_the_applications "conn=$RTRS"
}

@test "RTRS's latency is a planted delay" { latency_is_the_planted_delay /dev/rnbd0 "$RTRS"; }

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

# The number and the sum of the round trips in ftrace, where a post and its completion have one cid.
ftraced_trips() {
	awk '{ match($0, /[0-9]+\.[0-9]+: /); time = substr($0, RSTART, RLENGTH) + 0; match($0, /cid=[0-9]+/); cid = substr($0, RSTART, RLENGTH) }
		/xprtrdma_post_send:/ { posted[cid] = time }
		/xprtrdma_wc_send:/ { count++; sum += time - posted[cid] }
		END { print count, sum }' $TRACING/trace
}

@test "the round trip is ftrace's, for the same Sends" {
	nfs_file
	wire_delay 20
	mark_metrics
	echo mono >$TRACING/trace_clock
	printf '%s\n' rpcrdma:xprtrdma_{post_send,wc_send} >$TRACING/set_event
	application write /run/nfs/victim span=$((1 << 20)) count=60
	echo >$TRACING/set_event
	fresh
	wire_delay 0
	read -r count seconds < <(ftraced_trips)
	between 20 "$count" 70 # over rxe, every other Send is signalled
	# A lease's renewal can fall into one window alone.
	between "$count" "$(gain fabric_round_trip_seconds_count "conn=$NFS")" "$count + 2"
	between "$seconds * 0.9" "$(gain fabric_round_trip_seconds_sum "conn=$NFS")" "$seconds * 1.2"
	same "$(gain fabric_round_trip_seconds_bucket "conn=$NFS" le=0.032768)" 0
	total_is 0 oldest_unacknowledged_send_age_seconds "conn=$NFS"
}

@test "a netdev's discards are those that ethtool shows" {
	ip link add n0 type veth peer name n1
	ip addr add 198.51.100.1/24 dev n0
	rdma link add rxe9 type rxe netdev n1
	ip link set n1 up xdp object "$BUILD/tests/aids/drop.o" section xdp
	ip link set n0 up
	echo >/dev/udp/198.51.100.2/9
	await 20 metric_exceeds 0 /run/metrics.prom port_errors_total device=rxe9 counter=rx_queue_0_xdp_drops
	total_is_ethtools() { fresh && total_is "$(ethtool -S n1 | awk '/rx_queue_0_xdp_drops/ { print $2 }')" "$@"; }
	await 20 total_is_ethtools port_errors_total device=rxe9 counter=rx_queue_0_xdp_drops
	total_is 1 port_info device=rxe9 netdev=n1
	ip link del n0
	soon_is 1 port_lost device=rxe9
}

# Which words it has depends on whether that Send happens to be signalled.
@test "a write that hangs on a frozen file system is the peer's" {
	nfs_slow_up
	background /run/stall.log direct_io write /run/nfs/slow/victim 4096 0 'fsfreeze -f /run/export/slow'
	run await 40 has_verdict "$NFS" 'stalled: .*; the peer (does not|seems not to) reply'
	fsfreeze -u /run/export/slow
	same "$status" 0
	wait $!
}

@test "lost packets show as a peer that does not answer, and the connection comes back" {
	mark_screens
	has "$(detached wire_drop 20)" '^read ok'
	has "$(verdicts_of "$NFS")" 'stalled: .*; the fabric (does not answer|loses packets)'
	await_trace
	same "$(errors | grep -m 1 -F "$NFS")" "$NFS wc_error RETRY_EXC_ERR"
	total_is 1 completions_total "conn=$NFS" opcode=send status=RETRY_EXC_ERR
	total_is 1 reconnects_total "conn=$NFS"
	verdict_is "$NFS" 'peer does not answer: RETRY_EXC_ERR'
}

add_far_path() { echo "${FAR/@/,}" >/sys/class/rtrs-client/lab/add_path; }
near_path_took_over() { [ "$(cut -d' ' -f6 "$CLIENT_PATHS/$NEAR/stats/rdma")" = 1 ]; }

# Each path gets one request, since a second one's registration would wait behind the first.
@test "a request that fails over counts once" {
	await 60 add_far_path
	mark_metrics
	disk_hold rtrs
	for count in 1 2; do
		start_application read /dev/rnbd0
		await 20 disks_hold $count rnbd0
	done
	soon_is 2 requests_in_flight source=rtrs
	echo 1 >"$CLIENT_PATHS/$FAR/remove_path"
	await 20 near_path_took_over
	disk_release rtrs
	finish_application
	metric_is absent "$SEEN" request_errors_total
	counts_are_the_applications source=rtrs
	total_is 1 failovers_total conn=lab/192.0.2.1@192.0.2.2
	total_is 0 failovers_total "conn=$RTRS"
	# The server has several queue pairs for the path, and both tracers count one hang-up.
	await_trace
	same "$(gain error_events_total source=qp event=disconnect)" 1
}
