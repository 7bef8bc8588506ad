#!/usr/bin/env bats
# The SRP initiator against the application: counts, faults and outages. Beside that, an exporter
# without privilege.
# kernels: 6.12
# matrix: 6.1 6.12-vendor
# modules: kfault
load common
load counters
load scsi

setup_file() {
	srp_target_up
	srp_connect
	await_disk /dev/sda
	: </dev/sda # an open waits for the partition scan
	echo 2 >/sys/block/sda/queue/nomerges
	start_counters
	start_views
	await 120 test -s "$COUNTERS"
}

teardown_file() {
	stop_counters
	stop_views
}

# sysfs does not show the address of a peer that was reached by IP.
setup() {
	SRP=rxe0:1$(if_full echo "@$ADDR:5555")/0x$(srp_guid)
	mark_metrics
	mark_events
}

teardown() { disk_release srp; }

@test "an idle port is listed with its disk, and then counts as the application does" {
	soon_is 1 connection_info source=srp "conn=$SRP" target=/dev/sda
	soon_is 1 source_info source=srp "level=$LEVEL"
	mark_counters
	application mixed /dev/sda threads=4 count=50 bytes=0 seed=1
	counts_are_the_applications "conn=$SRP"
	counters_are_the_applications "conn=rxe0:1/0x$(srp_guid)"
	if_full same "$(gain send_posts_total source=srp) $(gain completions_total source=srp opcode=recv)" "200 200"
	total_is absent fabric_round_trip_seconds_count source=srp
}

@test "its latency is a planted delay" { latency_is_the_planted_delay /dev/sda "$SRP"; }

@test "a refused post shows, though the read is tried again and succeeds" {
	needs_full
	has "$(strike read /dev/sda sym=rxe_post_send caller=srp_post_send ret=-12)" '^read ok'
	errors_are "$SRP post_error ENOMEM"
}

@test "reads wait out an outage, which keeps its first cause, and count once" {
	srp_target_off
	await 20 srp_state_is sda blocked
	start_application read /dev/sda threads=5
	srp_target_on
	are_waiting 5 "$SRP"
	soon_is 0 connection_up "conn=$SRP"
	counters_soon_are 0 connection_up source=diskstats
	verdict_is "$SRP" '` reconnecting: a request has waited [0-9.]+s; disconnected'
	finish_application
	metric_is absent "$SEEN" request_errors_total
	counts_are_the_applications "conn=$SRP"
	waits_are_the_applications "conn=$SRP"
	same "$(gain reconnects_total "conn=$SRP")" 1
	verdict_is "$SRP" '` recovered; '
}

@test "they fail after fast_io_fail_tmo, and the port stays down" {
	srp_target_off
	await 20 srp_state_is sda blocked
	mark_screens
	application read /dev/sda threads=6
	metric_is 6 "$SEEN" request_errors_total
	counts_are_the_applications "conn=$SRP"
	await_quiet_period
	total_is 0 connection_up "conn=$SRP"
	lacks "$(verdicts_of "$SRP" | tail -n 10)" recovered
	if_full has "$(errors)" "^$SRP connect_error ECONNREFUSED"
	srp_target_on
	await 90 srp_state_is sda running
	soon_is 1 connection_up "conn=$SRP"
}

@test "a port that is given up after dev_loss_tmo stays in trouble" {
	echo 1 >"$(srp_port_of sda)/fast_io_fail_tmo"
	echo 5 >"$(srp_port_of sda)/dev_loss_tmo"
	srp_target_off
	await 30 test ! -e /sys/block/sda
	verdict_is "$SRP" '` given up; '
	soon_is 0 connection_up "conn=$SRP"
}

@test "one that is deleted on purpose is closed, and no error" {
	srp_target_on
	srp_connect
	soon_is 1 connection_up "conn=$SRP"
	before=$(metric /run/metrics.prom error_events_total source=srp)
	echo 1 | tee /sys/class/srp_remote_ports/*/delete
	soon_is absent connection_up "conn=$SRP"
	soon_is "$before" error_events_total source=srp
}

@test "a first connect that is refused is an event" {
	needs_full
	run ! srp_connect "" 5556
	await_trace
	has "$(errors)" "^${SRP/5555/5556} connect_error ECONNREFUSED"
	lacks "$(dmesg)" 'WARNING: |BUG: |Call [Tt]race'
}
