#!/usr/bin/env bats
# Random I/O on iSER, SRP and NVMe-oF under dm-multipath and multipathd, as in random.bats.
# kernels: -
# matrix: 6.1 6.12 6.12-vendor
# limit: 1200
load common
# shellcheck source=random.bash
. "$BATS_TEST_DIRNAME/random.bash"
load ../dm.sh

SOURCES=(iser srp nvme)
FAULTS=(lose_a_path lose_every_path fail_every_path hold_the_disks)

setup_file() {
	dm_modules_up
	nvme_paths_up
	for name in iser srp; do
		disk_up $name
		lio_disk $name /dev/mapper/$name
	done
	detached iser_paths_up iser
	srp_paths_up srp
	await_disk /dev/sdd
	detached multipathd_up
	start_views export
}

teardown_file() { stop_views; }

nvme_path_on() { nvme_target_on "$1"; }
nvme_path_off() { nvme_target_off "$1"; }

# LIO can hang for good if it closes an iSER session in mid-transfer, so that load pauses for the moment.
pause_iser() {
	kill -STOP "$(first_application)"
	# shellcheck disable=SC2046
	await 30 disks_hold 0 $(paths_of iser-mp)
}

# switch on|off N...: those paths of every source.
switch() {
	local source path
	[ "$1" = on ] || pause_iser
	for source in "${SOURCES[@]}"; do
		for path in "${@:2}"; do "${source}_path_$1" "$path"; done
	done
	kill -CONT "$(first_application)"
}

all_have_active() {
	local source
	for source in "${SOURCES[@]}"; do await 90 paths_active_are "$source-mp" "$1"; done
}

# With a number for no_path_retry, I/O waits for that many checks and then fails.
has_stopped_queueing() { ! dmsetup table "$1" | grep -q queue_if_no_path; }

wait_without_paths() {
	local source
	all_have_active 0
	for source in "${SOURCES[@]}"; do
		[ "$NO_PATH_RETRY" = queue ] || await 60 has_stopped_queueing "$source-mp"
	done
	sleep 3
}

lose_a_path() {
	draw 1 2
	local path=$drawn
	switch off "$path"
	all_have_active 1
	linger
	switch on "$path"
	all_have_active 2
}

lose_every_path() {
	switch off 1 2
	wait_without_paths
	switch on 1 2
	all_have_active 2
}

tell_every_path() {
	local source disk
	for source in "${SOURCES[@]}"; do
		for disk in $(paths_of "$source-mp"); do multipathd "$1" path "$disk"; done
	done
}

fail_every_path() {
	tell_every_path fail
	wait_without_paths
	tell_every_path reinstate
	all_have_active 2
}

hold_the_disks() {
	local source
	for source in "${SOURCES[@]}"; do disk_hold "$source"; done
	linger
	for source in "${SOURCES[@]}"; do disk_release "$source"; done
}

# The application's clock also runs while its thread waits for a CPU, or is stopped.
all_waits_are_the_applications() {
	local seconds
	seconds=$(seen request_duration_seconds_sum)
	echo "# $1: $(seen requests_total) requests, $(seen request_errors_total) errors, $(gain failovers_total "source=$1") failovers;" \
		"waits $seconds s by the application, $(waits_of "$1") s by us" >&3
	between "$seconds * 0.9 - 0.01 * $(seen requests_total)" "$(waits_of "$1")" "$seconds + 0.05"
}

waits_of() {
	awk "BEGIN { print $(gain request_duration_seconds_sum "source=$1" op=read) + $(gain request_duration_seconds_sum "source=$1" op=write) }"
}

# dm-multipath takes the errors of the failing zone for the path's, so the load stays out of it.
run_faults() {
	echo "# SEED=$SEED" >&3
	RANDOM=$SEED
	sed -i "s/no_path_retry .*/no_path_retry $NO_PATH_RETRY/" /etc/multipath.conf
	multipathd reconfigure all
	await 30 sh -c 'multipathd show daemon | grep -q idle'
	mark_metrics
	for source in "${SOURCES[@]}"; do
		: >"/run/$source.seen"
		SEEN=/run/$source.seen start_application mixed "/dev/mapper/$source-mp" threads=4 count=0 bytes=0 \
			pause_ms=150 "seed=$SEED"
	done
	linger
	plant_in_random_order
	stop_application
	for source in "${SOURCES[@]}"; do
		metric_exceeds 50 "/run/$source.seen" requests_total
		SEEN=/run/$source.seen counts_are_the_applications "source=$source"
		SEEN=/run/$source.seen all_waits_are_the_applications "$source"
		between 1 "$(gain failovers_total "source=$source")" 10000
	done
	total_is 0 lost_events_total
}

@test "with queue_if_no_path, the totals and waits are the application's, and nothing fails" {
	NO_PATH_RETRY=queue run_faults
	for source in "${SOURCES[@]}"; do metric_is absent "/run/$source.seen" request_errors_total; done
}

@test "so they are when no_path_retry runs out" {
	NO_PATH_RETRY=2 run_faults
	for source in "${SOURCES[@]}"; do metric_exceeds 0 "/run/$source.seen" request_errors_total; done
}
