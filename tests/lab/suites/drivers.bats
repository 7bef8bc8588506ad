#!/usr/bin/env bats
# The hooks in the drivers, for kernel users that have no source. The tests build on each other.
# kernels: 6.12-vendor
# matrix: 6.1 6.12 6.1-vendor
# modules: selfpoll rtrs
load common

PEER=192.0.2.2
CLIENT=selfpoll@rxe0:1-'>'$ADDR SERVER=selfpoll@rxe1:1'<-'$PEER RTRS_SERVER=rtrs_server@rxe1:1'<-'$PEER
SELFPOLL=/sys/module/selfpoll/parameters

setup_file() {
	wire_up
	modprobe -a ib_ipoib mlx5_ib irdma
	[[ $SERIES == 6.1 || $SERIES == 6.1-* ]] || modprobe bnxt_re
	start_views export top
}

teardown_file() { stop_views; }

setup() { mark_metrics; }

# The functions in drivers that the exporter has hooked, by fentry or by a kprobe.
hooked() {
	if [ "$LEVEL" = full ]; then cut -d' ' -f1 /sys/kernel/tracing/enabled_functions; else awk '{ sub(/\+.*/, "", $3); print $3 }' /sys/kernel/debug/kprobes/list; fi |
		grep -E '_(post_send|poll_cq)$' | sort -u | xargs
}

is_hooked() { has "$(hooked)" "\\b$1\\b"; }

# Two views each have a program for the posts, which is one of two functions in each driver.
views_have_hooked() { same "$(bpftool prog show name shared_posting | grep -c '^[0-9]')" "$(hooked | wc -w)" && is_hooked rxe_post_send; }

# selfpoll_up [PARAMETER]
selfpoll_up() {
	insmod "$KERNEL/extra/selfpoll.ko" "$@"
	soon_is 1 connection_up "conn=$CLIENT"
	await 60 views_have_hooked
	await_screens 2
}

# counts_are_the_modules: of its whole life.
counts_are_the_modules() {
	fresh
	same "$(gain send_posts_total "conn=$CLIENT")" "$(<$SELFPOLL/posts)"
	same "$(gain payload_bytes_total "conn=$CLIENT" direction=write)" "$(<$SELFPOLL/written)"
	same "$(gain sent_bytes_total "conn=$CLIENT")" "$(<$SELFPOLL/sent)"
	same "$(gain received_bytes_total "conn=$SERVER")" "$(<$SELFPOLL/received)"
}

@test "the management's queue pairs have no row, and switch nothing on" {
	soon_is 1 source_info source=qp "level=$LEVEL"
	total_is absent connection_up source=qp
	same "$(hooked)" ""
}

@test "a module that polls by itself gets its posts, bytes, completions and round trips" {
	selfpoll_up
	echo 200 >$SELFPOLL/rounds
	counts_are_the_modules
	same "$(<$SELFPOLL/posts)" 400
	total_is 200 completions_total "conn=$CLIENT" opcode=send status=SUCCESS
	total_is 200 completions_total "conn=$SERVER" opcode=recv status=SUCCESS
	total_is 200 fabric_round_trip_seconds_count "conn=$CLIENT"
	total_is absent requests_total source=qp
}

@test "the hooks attach to the adapters' drivers too, though no device is there" {
	for driver in mlx5_ib irdma $(lsmod | grep -o '^bnxt_re'); do
		is_hooked "${driver}_post_send"
		is_hooked "${driver}_poll_cq"
	done
	nothing_is_lost "$METRICS"
}

@test "a driver that is hooked can be unloaded at the first attempt" {
	rmmod irdma
	soon_is 1 connection_up "conn=$CLIENT"
}

@test "work that hangs is a stall, and then RETRY_EXC_ERR with its peer" {
	mark_screens
	wire_loss 1000
	echo 1 >$SELFPOLL/rounds
	await 40 grep -qx 12 $SELFPOLL/status
	wire_loss 0
	verdict_is "$CLIENT" 'broken; peer does not answer.*RETRY_EXC_ERR'
	has "$(verdicts_of "$CLIENT")" 'stalled'
	fresh
	total_is 1 completions_total "conn=$CLIENT" status=RETRY_EXC_ERR
	total_is 1 error_events_total "conn=$CLIENT"
	total_is 1 connection_info "conn=$CLIENT" "peer=$ADDR"
	rmmod selfpoll
}

@test "a module that reaps its Sends late has no stall, until it polls in vain" {
	soon_is absent connection_up "conn=$CLIENT"
	selfpoll_up late=1
	echo 5 >$SELFPOLL/rounds
	await 10 grep -qx 500 $SELFPOLL/received
	await_screens 2
	echo 5 >$SELFPOLL/rounds
	await_screens 5
	counts_are_the_modules
	total_is 0 oldest_request_age_seconds "conn=$CLIENT"
	echo 0 >$SELFPOLL/rounds
	wire_loss 1000
	echo 1 >$SELFPOLL/rounds
	sleep 2.2
	echo 0 >$SELFPOLL/rounds
	wire_loss 0
	await 10 metric_exceeds 2 /run/metrics.prom oldest_request_age_seconds "conn=$CLIENT"
	rmmod selfpoll
}

@test "a process's queue pair shows whether it moves" {
	local job=(ib_write_bw -x 1 -s 4096 -t 1 -D 60 -F) conn=ib_write_bw@rxe0:1-'>'$ADDR
	background /run/server.log "${job[@]}" -d rxe1
	server=$!
	await 20 sh -c 'ss -ltn | grep -q :18515'
	background /run/client.log "${job[@]}" -d rxe0 "$ADDR"
	await 40 metric_is 1 /run/metrics.prom queue_pairs_moving "conn=$conn"
	kill -STOP $!
	await 40 metric_is 0 /run/metrics.prom queue_pairs_moving "conn=$conn"
	kill -KILL $server $!
}

@test "the RTRS server gets its bytes" {
	rtrs_up
	: </dev/rnbd0
	application read /dev/rnbd0 count=1
	await 10 metric_exceeds 0 /run/metrics.prom payload_bytes_total "conn=$RTRS_SERVER" direction=write
	mark_metrics
	application read /dev/rnbd0 count=50 bytes=8192
	fresh
	same "$(gain payload_bytes_total "conn=$RTRS_SERVER" direction=write)" $((50 * 8192))
	total_is absent connection_up conn=rtrs_client@rxe0:1-'>'"$ADDR"
	lacks "$(dmesg)" 'WARNING: |BUG: |Call [Tt]race'
}
