#!/usr/bin/env bats
# Outages of iSER, and of NVMe-oF with multipath=N. In both, I/O waits and fails as a request that
# the driver may never see.
# kernels: -
# matrix: 6.1 6.12-vendor
load common
load nvme

ISER=192.0.2.1/iqn.2026-01.test:lab

setup_file() {
	modprobe nvme_core multipath=N
	nvme_subsystem_up
	detached iser_up
	start_views export top
}

teardown_file() { stop_views; }

setup() {
	nvme_setup
	mark_metrics
}

teardown() {
	nvme_teardown
	[ -d "$ISER_GROUP/np/$ADDR:3260" ] || iser_target_on
	await 60 iser_state_is running
}

block_session() {
	iser_target_off
	await 30 iser_state_is blocked
}

@test "iSER reads that the target fails are errors, until a read succeeds" {
	application read /dev/sda "from=$FAILING" threads=7
	metric_is 7 "$SEEN" request_errors_total errno=EIO
	counts_are_the_applications "conn=$ISER"
	application write /dev/sda
	verdict_is "$ISER" '` not seen to work since; requests fail: EIO'
	application read /dev/sda
	verdict_is "$ISER" '` recovered; requests fail: EIO'
}

@test "iSER's latency is a planted delay" { latency_is_the_planted_delay /dev/sda "$ISER"; }

merged_reads() { awk '{ print $2 }' /sys/block/sda/stat; }

@test "adjacent reads that are merged on a blocked session count one each, with their whole wait" {
	merged=$(merged_reads)
	block_session
	start_application read /dev/sda threads=8 stride=4096
	are_waiting 8 "$ISER"
	iser_target_on
	finish_application
	(($(merged_reads) > merged))
	metric_is absent "$SEEN" request_errors_total
	counts_are_the_applications "conn=$ISER"
	# A merged request has one start, which is that of its oldest part.
	between "$(seen request_duration_seconds_sum op=read) - 0.4 * 8" \
		"$(gain request_duration_seconds_sum "conn=$ISER" op=read)" "8 * $(seen longest_request_seconds)"
}

@test "reads that wait on a blocked session are in flight, and fail after recovery_tmo" {
	echo 8 | tee /sys/class/iscsi_session/*/recovery_tmo
	block_session
	start_application read /dev/sda threads=6
	are_waiting 6 "$ISER"
	verdict_is "$ISER" '` reconnecting: a request has waited'
	soon_is 0 connection_up "conn=$ISER"
	finish_application
	metric_is 6 "$SEEN" request_errors_total
	counts_are_the_applications "conn=$ISER"
	waits_are_the_applications "conn=$ISER"
	same "$(gain stage_seconds_total "conn=$ISER" stage=remote)" 0
	total_is 0 connection_up "conn=$ISER"
}

@test "without multipath, reads wait out an outage" {
	connect "$A"
	same "/dev/$(path_disk "$A")" "$DISK"
	wait_out_an_outage 5
}

@test "without multipath, reads count once across a reset, and fail after fast_io_fail_tmo" {
	connect "$A" fast_io_fail_tmo=3
	reset_under_reads 8
	counts_are_the_applications "conn=$CONN_A"
	fail_fast_under_reads 8
	counts_are_the_applications "conn=$CONN_A"
	waits_are_the_applications "conn=$CONN_A"
}

# null_disk NAME IRQMODE: with 0 it completes in the caller, and with 2 in a timer's interrupt.
null_disk() {
	mkdir "/sys/kernel/config/nullb/$1"
	echo "$2" >"/sys/kernel/config/nullb/$1/irqmode"
	echo 200000 >"/sys/kernel/config/nullb/$1/completion_nsec"
	echo 1 >"/sys/kernel/config/nullb/$1/power"
}

has_recursion_misses() { bpftool prog show | grep -q recursion_misses; }

@test "another disk's interrupt is no lost event" {
	modprobe null_blk nr_devices=0
	null_disk nullb0 0
	null_disk nullb1 2
	start_application read /dev/nullb0 threads=2 count=0
	start_application read /dev/nullb1 threads=4 count=0
	run await 60 has_recursion_misses
	stop_application
	same "$status" 0
	fresh
	total_is 0 lost_events_total
}

@test "a device that is renamed shows its new name" {
	needs_full
	connect "$A"
	rdma dev set rxe0 name rxe7
	soon_is 1 connection_info "conn=$ISER" device=rxe7
	soon_is 1 connection_info "conn=$CONN_A" device=rxe7
}
