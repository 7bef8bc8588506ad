#!/usr/bin/env bats
# The `qp` source: programs that were running before the tool, and the RTRS server, which has no source.
# kernels: -
# matrix: 6.1 6.12
# modules: kfault rtrs
load common
load counters

PEER=192.0.2.2
CLIENT=rping@rxe0:1-'>'$ADDR SERVER=rping@rxe1:1'<-'$PEER RTRS_SERVER=rtrs_server@rxe1:1'<-'$PEER

listens() { rdma res show cm_id | grep -q 'LISTEN.*rping'; }
has_pairs() { same "$(rdma res show qp | grep -c "RTS.*$1")" "$2"; }

# The two ends are stopped, as idle as most queue pairs are. That also spares the emulator.
setup_file() {
	rtrs_up
	wire_nvme_up
	background /run/server.log rping -s -a "$ADDR"
	echo $! >/run/server.pid
	await 20 listens
	background /run/client.log rping -c -a "$ADDR"
	echo $! >/run/client.pid
	await 20 has_pairs rping 2
	kill -STOP "$(</run/server.pid)" "$(</run/client.pid)"
	start_counters
	start_views
	await 120 test -s "$COUNTERS"
}

teardown_file() {
	stop_counters
	stop_views
}

setup() { mark_metrics && mark_events; }

@test "an rping that was running is listed, and so is the RTRS server; what has a source is not" {
	same "$(sed -n 's/^rdmascope_connection_up{source="qp",role="\(.*\)",conn="\(.*\)"}/\1 \2/p' "$METRICS")" \
		"client $CLIENT 1"$'\n'"server $SERVER 1"$'\n'"server $RTRS_SERVER 1"
	total_is 1 connection_info "conn=$SERVER" "peer=$PEER" device=rxe1 port=1
	has "$(<"$SCREENS")" "^$CLIENT +qp "
	total_is absent requests_total source=qp
	same "$(<"$OUT/export.log")" ""
}

@test "without privilege they are listed too, with no role" {
	counters_soon_are 1 source_info source=qp level=counters
	counters_soon_are 3 connection_up source=qp
	counters_soon_are 1 connection_info "conn=${SERVER/<-/->}"
}

@test "a kernel user's completions are counted, and a process's are unknown" {
	application read /dev/rnbd0 count=50
	fresh
	between 50 "$(gain completions_total "conn=$RTRS_SERVER" opcode=recv status=SUCCESS)" 60
	total_is absent completions_total "conn=$CLIENT"
}

@test "the death of an rping's peer is one event, and its connection is broken until it has gone too" {
	kill -KILL "$(</run/server.pid)"
	await 10 errors_are "$CLIENT disconnect ECONNRESET"
	verdict_is "$CLIENT" '` broken; disconnected: ECONNRESET at .* \(the peer hung up, or died\)'
	soon_is 0 connection_up "conn=$CLIENT"
	soon_is absent connection_up "conn=$SERVER"
	kill -KILL "$(</run/client.pid)"
	verdict_is "$CLIENT" '` closed; disconnected'
	counters_soon_are 1 connection_up source=qp
}

@test "a reject is told in words" {
	run ! rping -c -a "$ADDR" -C 1
	errors_are "$CLIENT connect_error ECONNREFUSED"
	has "$(tail -n 1 "$EVENTS")" '"note":"nobody listens on that port"'
}

@test "a queue pair that the adapter has put in the error state shows, though nothing tells of it" {
	background /run/user.log "$BUILD/tests/aids/verbs_user" bad_key=1 count=1 after_ms=60000
	soon_is 0 connection_up "conn=verbs_user@rxe0:1->$ADDR"
	counters_soon_are 0 connection_up conn=verbs_user@rxe0:1
	await_trace # which has a roll call of its own
	kill $!
}

@test "a service that preloads the library has that one connection" {
	background /run/service.log env "LD_PRELOAD=$BUILD/librdmascope-verbs.so" rping -s -a "$ADDR"
	server=$!
	await 20 listens
	background /run/client.log rping -c -a "$ADDR"
	await 30 metric_exceeds 10 /run/metrics.prom requests_total source=verbs op=write
	soon_is 1 connection_up "conn=$CLIENT" source=qp
	soon_is absent connection_up "conn=$SERVER"
	kill $server $!
}

# Since 6.12 Soft-RoCE shows nothing but flushes.
@test "a Write that fails at the NVMe-oF target has no handler, and its connection gains the cause" {
	[ "$SERIES" = 6.1 ] || skip "this kernel's Soft-RoCE does not show the cause"
	has "$(BYTES=4096 strike read /dev/nvme0n1 sym=rxe_post_send caller=nvmet_rdma mode=3)" '^read ok'
	await_trace
	has "$(errors)" "^$ADDR:4420<-$PEER/.* wc_error REM_ACCESS_ERR"
	metric_is 1 "$METRICS" error_events_total source=nvmet
}

@test "it is an event at the RTRS server when its client goes" {
	echo 1 | tee /sys/class/rtrs-client/lab/paths/*/disconnect
	await 20 metric_exceeds 0 /run/metrics.prom error_events_total "conn=$RTRS_SERVER" event=disconnect
	await_trace
	has "$(errors)" "^$RTRS_SERVER disconnect ECONNRESET"
	total_is 0 lost_events_total
	lacks "$(dmesg)" 'WARNING: |BUG: |Call [Tt]race'
}
