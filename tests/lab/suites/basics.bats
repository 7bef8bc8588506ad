#!/usr/bin/env bats
# NFS, iSER and NVMe-oF on Debian's newest kernel. From 6.14 on, the block layer no longer stamps a
# command that is passed through, which keeps the start time of its tag's last user.
# kernels: newest
load common
load nvme

ISER=192.0.2.1/iqn.2026-01.test:lab

setup_file() {
	nvme_subsystem_up
	detached iser_up
	detached nfs_up
	start_views export
}

teardown_file() { stop_views; }

setup() {
	nvme_setup
	mark_metrics
}

teardown() {
	nvme_teardown
	disk_release iser
}

@test "TEST UNIT READY takes no longer than its sender waited" {
	application read /dev/sda threads=32 count=8 # stamps the tags
	sleep 2                                      # and lets the stamps grow stale
	mark_metrics
	start=$EPOCHREALTIME
	iser_unit_ready 3
	waited="$EPOCHREALTIME - $start"
	fresh
	same "$(gain requests_total "conn=$ISER" op=other) $(gain request_errors_total)" "3 0"
	between 0.00001 "$(gain request_duration_seconds_sum "conn=$ISER" op=other)" "$waited"
}

# counts_and_gauges_hold DISK TARGET_DISK CONN
counts_and_gauges_hold() {
	disk_hold "$2"
	start_application read "$1" threads=3
	are_waiting 3 "$3"
	disk_release "$2"
	finish_application
	application mixed "$1" "span=$SLOW" threads=4 count=25 bytes=0 seed=1
	metric_exceeds 0 "$SEEN" request_errors_total
	counts_are_the_applications "conn=$3"
}

@test "iSER counts what the application does" { counts_and_gauges_hold /dev/sda iser "$ISER"; }

@test "so does NVMe, also while reads wait for a path" {
	connect "$A" fast_io_fail_tmo=6
	counts_and_gauges_hold "$DISK" nvme "$CONN_A"
	pull "$A"
	start_application read "$DISK" threads=5
	are_waiting 5 "$CONN_A"
	finish_application
	counts_are_the_applications "conn=$CONN_A"
}

@test "so do both ends of NFS, and each sees a write that hangs" {
	nfs_slow_up
	application mixed /run/nfs/slow/victim span=$((1 << 20)) threads=2 count=10 bytes=0 seed=1
	counts_are_the_applications source=xprtrdma
	counts_are_the_applications source=svcrdma
	background /run/stall.log direct_io write /run/nfs/slow/victim 65536 0 'fsfreeze -f /run/export/slow'
	are_waiting 1 "$ADDR/v4#0"
	are_waiting 1 "$ADDR:20049<-$ADDR"
	fsfreeze -u /run/export/slow
	soon_is 0 requests_in_flight
}
