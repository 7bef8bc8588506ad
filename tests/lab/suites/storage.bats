#!/usr/bin/env bats
# iSER and NVMe-oF beside NFS. All three are up and idle before the views start.
# modules: kfault
# kernels: 6.12
# matrix: 6.1
load common

NFS=192.0.2.1/v4#0 ISER=192.0.2.1/iqn.2026-01.test:lab NVME=192.0.2.1/nqn.2026-01.test:lab

setup_file() {
	detached nfs_up
	detached iser_up
	detached nvme_up
	start_views
}

teardown_file() { stop_views; }

setup() {
	mark_events
	mark_metrics
}

# agrees CONN DISK: since /run/DISK.stat was taken.
agrees() {
	local before now
	read -ra before <"/run/$2.stat"
	read -ra now <"/sys/block/$2/stat"
	((now[0] > before[0] && now[4] > before[4]))
	same "$(gain requests_total "conn=$1" op=read)" $((now[0] - before[0]))
	same "$(gain requests_total "conn=$1" op=write)" $((now[4] - before[4]))
	same "$(gain payload_bytes_total "conn=$1" direction=read)" $(((now[2] - before[2]) * 512))
	same "$(gain payload_bytes_total "conn=$1" direction=write)" $(((now[6] - before[6]) * 512))
	(($(gain send_posts_total "conn=$1") >= now[0] - before[0] + now[4] - before[4]))
	(($(gain completions_total "conn=$1" opcode=recv) >= now[0] - before[0] + now[4] - before[4]))
}

nfs_bytes() { awk '$1 == "bytes:" { print $6 + $7 }' /proc/self/mountstats; }

@test "connections that were idle are listed, with their disks" {
	total_is 1 connection_info source=iser "conn=$ISER" peer=192.0.2.1:3260 device=rxe0 port=1 target=/dev/sda
	total_is 1 connection_info source=nvme "conn=$NVME" peer=192.0.2.1:4420 device=rxe0 port=1 target=/dev/nvme0n1
}

@test "one top shows all three busy, and each counts what the kernel does" {
	for disk in sda nvme0c0n1; do cp "/sys/block/$disk/stat" "/run/$disk.stat"; done
	nfs_before=$(nfs_bytes)
	fio --direct=1 --ioengine=libaio --iodepth=4 --rw=randrw --bsrange=4k-256k --size=8M --time_based --runtime=4 \
		--name=nfs --filename=/run/nfs/busy --size=1M --name=iser --filename=/dev/sda --name=nvme --filename=/dev/nvme0n1 >/dev/null
	fresh
	agrees "$ISER" sda
	agrees "$NVME" nvme0c0n1
	for op in read write; do
		same "$(gain payload_bytes_total source=isert direction=$op)" "$(gain payload_bytes_total source=iser direction=$op)"
		same "$(gain requests_total source=nvmet op=$op)" "$(gain requests_total source=nvme op=$op)"
	done
	same "$(gain payload_bytes_total "conn=$NFS")" $(($(nfs_bytes) - nfs_before))
	awk '/^rdmascope/ { busy = 0 } $3 == "client" && $7 > 0 && ++busy == 3 { found = 1 } END { exit !found }' "$SCREENS"
	total_is 0 requests_in_flight
	total_is 0 lost_events_total
	errors_are
}

@test "a controller on TCP stays out" {
	port=/sys/kernel/config/nvmet/ports/2
	modprobe -a nvmet-tcp nvme-tcp
	mkdir $port
	for setting in trtype=tcp adrfam=ipv4 traddr=127.0.0.1 trsvcid=4420; do
		echo "${setting#*=}" >"$port/addr_${setting%=*}"
	done
	ln -s /sys/kernel/config/nvmet/subsystems/* $port/subsystems/
	nvme connect -t tcp -a 127.0.0.1 -s 4420 -n nqn.2026-01.test:lab
	# Reading its state is how the tool finds a controller.
	same "$(cat /sys/class/nvme/nvme1/{transport,state} | xargs)" "tcp live"
	nvme id-ctrl /dev/nvme1 >/dev/null
	fresh
	nvme disconnect -d nvme1
	total_is 1 connection_info source=nvme
	errors_are
}

@test "iSER's lists are walked, and the block layer lets no gap through" {
	same "$(iser_scattered_read)" "read ok"
	fresh
	same "$(gain requests_total source=iser) $(gain scatter_entries_total)" "1 16"
	same "$(iser_sg_gap sg_io) $(iser_sg_gap readv)" "read ok read ok"
	fresh
	total_is 0 alignment_violations_total source=iser
}

@test "a gap that does reach iSER counts as one violation" {
	has "$(iser_short_entry)" '^read ok'
	fresh
	total_is 1 alignment_violations_total "conn=$ISER"
	total_is 0 bounced_bytes_total "conn=$ISER"
	errors_are "$ISER alignment_violation null" "$ISER maperr EINVAL"
}

@test "iSER's map errors show, though the commands are requeued and succeed" {
	for fault in iser_maperr iser_short_map iser_sgerr; do has "$($fault)" '^read ok'; done
	fresh
	same "$(gain map_errors_total kind=maperr) $(gain map_errors_total kind=sgerr)" "2 1"
	same "$(gain requests_total source=iser op=read) $(errors_gained)" "3 0"
	errors_are "$ISER maperr EINVAL" "$ISER maperr EINVAL" "$ISER sgerr EINVAL"
}

@test "NVMe's maperr fails the read, and is one event" {
	has "$(nvme_maperr)" '^read EIO'
	fresh
	same "$(gain map_errors_total "conn=$NVME" kind=maperr) $(errors_gained "conn=$NVME" errno=EIO)" "1 1"
	errors_are "$NVME maperr EIO"
	verdict_is "$NVME" 'registration fails'
}

@test "NVMe's sgerr and its refused post are told apart" {
	nvme_sgerr
	has "$(nvme_post_error)" '^read ok'
	fresh
	same "$(gain send_post_errors_total "conn=$NVME" errno=ENOMEM) $(gain reconnects_total)" "1 0"
	errors_are "$NVME sgerr EIO" "$NVME post_error ENOMEM"
}

client_errors() { errors | grep -vF '<-'; }

# broke CONN FAULT TARGET_PORT: one reconnect, and nothing on any other connection but the target's.
broke() {
	has "$($2)" '^read ok'
	fresh
	same "$(gain reconnects_total "conn=$1") $(gain reconnects_total)" "1 1"
	(($(gain completions_total "conn=$1" status=WR_FLUSH_ERR) > 10))
	await_trace
	same "$(errors | grep -vF -e "$1 " -e "$ADDR:$3<-")" ""
	soon_is 0 requests_in_flight "conn=$1"
}

# On 6.12 Soft-RoCE flushes a bad Send, and shows no cause.
cause_is_bad_lkey() {
	if [ "$SERIES" = 6.1 ]; then
		same "$(client_errors)" "$1 wc_error LOC_QP_OP_ERR"
	else
		same "$(client_errors | cut -d' ' -f2)" disconnect
	fi
}

@test "a bad lkey breaks NVMe's connection alone" {
	broke "$NVME" nvme_bad_lkey 4420
	cause_is_bad_lkey "$NVME"
}

@test "and iSER's" {
	broke "$ISER" iser_bad_lkey 3260
	cause_is_bad_lkey "$ISER"
}

@test "iSER's refused post comes before the reconnect that it causes" {
	broke "$ISER" iser_post_error 3260
	same "$(client_errors | head -n 1)" "$ISER post_error ENOMEM"
}

@test "an NFS fault stays on the NFS connection" {
	nfs_maperr
	fresh
	errors_are "$NFS maperr EIO"
}

@test "no check of events passes on a trace that lags" {
	kill -STOP "$(view_pid trace)"
	nvme_maperr
	fresh
	run trace_has_caught_up
	kill -CONT "$(view_pid trace)"
	same "$status" 1
	errors_are "$NVME maperr EIO"
}

@test "an attempt that is refused is an event, though no connection ever existed" {
	run ! nvme connect -t rdma -a 192.0.2.1 -s 4421 -n nqn.2026-01.test:none
	node=(iscsiadm -m node -T iqn.2026-01.test:none -p 192.0.2.1:3261)
	"${node[@]}" -o new
	"${node[@]}" -o update -n iface.transport_name -v iser -n node.session.initial_login_retry_max -v 1 \
		-n 'node.conn[0].timeo.login_timeout' -v 1
	run ! "${node[@]}" --login
	await_trace
	same "$(errors | sort -u | grep -v suppressed)" "192.0.2.1:3261 connect_error ECONNREFUSED
192.0.2.1:4421/nqn.2026-01.test:none connect_error ECONNREFUSED"
}

@test "an orderly end is no error, and leaves no stats entry" {
	await_trace
	mark_events
	run ! stats_left_are 0
	iscsiadm -m node -T iqn.2026-01.test:lab --logout
	nvme disconnect -d nvme0
	umount /run/nfs
	await 20 stats_left_are 0
	errors_are
	soon_is absent connection_up
}

@test "no check of events passes once trace has died" {
	kill "$(view_pid trace)"
	await 20 has_ended "$(view_pid trace)"
	run ! errors_are
	has "$output" 'trace has died'
}
