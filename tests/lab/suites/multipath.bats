#!/usr/bin/env bats
# Outages of NVMe-oF with native multipath, the default. While no path works, I/O waits above the
# paths, where no request exists.
# kernels: 6.12
# matrix: 6.1 6.12-vendor
load common
load nvme

setup_file() {
	nvme_subsystem_up
	start_views export top
}

teardown_file() { stop_views; }
setup() { nvme_setup; }
teardown() { nvme_teardown; }

# paths_are UP DOWN
paths_are() {
	soon_is "$1" target_paths source=nvme "target=$DISK" state=up
	soon_is "$2" target_paths source=nvme "target=$DISK" state=down
}

is_gone() { ! nvme_controller "$1"; }

@test "a target that stays away is never called recovered, and keeps its first cause through the retries" {
	connect "$A"
	mark_screens
	pull "$A"
	await 30 metric_exceeds 0 /run/metrics.prom error_events_total "conn=$CONN_A" event=connect_error
	await_screens 2
	nvme_state_is "$A" connecting
	lacks "$(verdicts_of "$CONN_A")" recovered
	causes=$(verdicts_of "$CONN_A" | sed -E 's/( at [0-9:]{8}).*/\1/' | sort -u)
	has "$causes" '` reconnecting; disconnected: E[A-Z]+ at '
	same "$(wc -l <<<"$causes")" 1
	in_trouble_are 1
	soon_is 0 connection_up "conn=$CONN_A"
	paths_are 0 1
}

@test "reads that wait for the only path are in flight, and their whole wait counts" {
	connect "$A"
	wait_out_an_outage 5
	total_is 1 connection_up "conn=$CONN_A"
	total_is 0 failovers_total "conn=$CONN_A"
	verdict_is "$CONN_A" '` recovered; .*disconnected'
}

@test "reads that fail after fast_io_fail_tmo are errors, whether or not they were ever sent" {
	connect "$A" fast_io_fail_tmo=2
	fail_fast_under_reads 8
	counts_are_the_applications "conn=$CONN_A"
	waits_are_the_applications "conn=$CONN_A"
	application write "$DISK" threads=3
	metric_is 11 "$SEEN" request_errors_total
	counts_are_the_applications "conn=$CONN_A"
}

@test "reads that are in flight across a reset count once, and are no failover" {
	connect "$A"
	reset_under_reads 8
	counts_are_the_applications "conn=$CONN_A"
	waits_are_the_applications "conn=$CONN_A"
	total_is 0 failovers_total "conn=$CONN_A"
}

@test "a path that is given up after ctrl_loss_tmo stays in trouble, and its reads fail there" {
	connect "$A" ctrl_loss_tmo=10
	pull "$A"
	start_application read "$DISK" threads=4
	finish_application
	metric_is 4 "$SEEN" request_errors_total
	await 20 is_gone "$A"
	await_quiet_period
	in_trouble_are 1
	verdict_is "$CONN_A" '` given up; disconnected'
	counts_are_the_applications "conn=$CONN_A"
	waits_are_the_applications "conn=$CONN_A"
	total_is 0 connection_up "conn=$CONN_A"
}

# Leaves the path that has the reads in $A, and the spare one in $B.
name_the_busy_path_a() {
	disks_hold 0 "$(path_disk "$A")" || return 0
	read -r A B CONN_A CONN_B <<<"$B $A $CONN_B $CONN_A"
}

@test "a failover counts each read once, and then reads wait on the path that went down last" {
	connect "$A"
	connect "$B"
	send_and_hold 8 "$A" "$B"
	name_the_busy_path_a
	pull "$A"
	disk_release nvme
	finish_application
	counts_are_the_applications source=nvme
	counts_are_the_applications "conn=$CONN_B"
	waits_are_the_applications "conn=$CONN_B"
	total_is 8 failovers_total "conn=$CONN_A"
	total_is 0 failovers_total "conn=$CONN_B"
	paths_are 1 1
	pull "$B"
	start_application read "$DISK" threads=3
	are_waiting 3 "$CONN_B"
	soon_is 3 requests_in_flight source=nvme
	paths_are 0 2
}

@test "they wait there, and fail there, also if that is the path that was connected first" {
	connect "$A" fast_io_fail_tmo=6
	connect "$B" fast_io_fail_tmo=6
	pull "$B"
	pull "$A"
	start_application read "$DISK" threads=3
	are_waiting 3 "$CONN_A"
	finish_application
	metric_is 3 "$SEEN" request_errors_total
	counts_are_the_applications source=nvme
	counts_are_the_applications "conn=$CONN_A"
}

ana_state_is() { [ "$(<"/sys/block/$(path_disk "$1")/ana_state")" = "$2" ]; }

@test "reads wait while ANA says inaccessible, though the connection is up" {
	connect "$A"
	nvme_ana "$A" inaccessible
	await 20 ana_state_is "$A" inaccessible
	start_application read "$DISK" threads=4
	are_waiting 4 "$CONN_A"
	verdict_is "$CONN_A" '` no accessible path'
	paths_are 0 1
	soon_is 1 connection_up "conn=$CONN_A"
	nvme_ana "$A" optimized
	finish_application
	counts_are_the_applications "conn=$CONN_A"
	waits_are_the_applications "conn=$CONN_A"
	paths_are 1 0
}

@test "NVMe's latency is a planted delay" {
	connect "$A"
	latency_is_the_planted_delay "$DISK" "$CONN_A"
}

@test "a namespace that the target removes is an event, and critical for as long as it is open" {
	connect "$A"
	background /run/holder.log sh -c "exec sleep 600 <$DISK"
	await_screens 2
	echo 0 >"$NVMET/subsystems/$NQN/namespaces/1/enable"
	verdict_is "$CONN_A" '` disk is gone, and still in use; target has withdrawn a disk'
	soon_is 2 connection_severity "conn=$CONN_A"
	soon_is 1 error_events_total "conn=$CONN_A" event=disk_removed
	paths_are 0 1
	kill $!
	await 20 metric_is 0 /run/metrics.prom connection_severity "conn=$CONN_A"
	soon_is 1 connection_info "conn=$CONN_A" target=
}
