#!/usr/bin/env bats
# Random I/O on NVMe-oF with two paths and on iSER, under random outages. SEED draws the I/O and the
# order of the faults; their timing against the I/O differs from run to run.
# kernels: -
# matrix: 6.1 6.12-vendor
load common
load nvme
# shellcheck source=random.bash
. "$BATS_TEST_DIRNAME/random.bash"

FAULTS=(reset_a_path fail_over lose_every_path lose_the_portal hold_a_disk fail_a_disk)

setup_file() {
	nvme_subsystem_up
	detached iser_up
	start_views export
}

teardown_file() { stop_views; }

# If none is live, that takes until the host tries again.
draw_live_path() {
	local path live=()
	await 40 has_live_path
	for path in "$A" "$B"; do ! nvme_state_is "$path" live || live+=("$path"); done
	draw "${live[@]}"
}

has_live_path() { nvme_state_is "$A" live || nvme_state_is "$B" live; }

# The target is back at once, but the host stays away until its next attempt.
bounce_path() {
	nvme_target_off "$1"
	nvme_target_on "$1"
	await 20 nvme_state_is "$1" connecting
}

reset_a_path() { draw_live_path && nvme_reset "$drawn"; }
fail_over() { draw_live_path && bounce_path "$drawn"; }

lose_every_path() {
	fail_over
	! has_live_path || fail_over
}

# LIO can hang for good if it closes a session in mid-transfer, so the load pauses for that moment.
lose_the_portal() {
	draw 1 120
	echo "$drawn" | tee /sys/class/iscsi_session/*/recovery_tmo >/dev/null
	kill -STOP "$iser_load"
	await 20 disks_hold 0 sda
	iser_target_off
	kill -CONT "$iser_load"
	await 30 iser_state_is '(blocked|transport-offline)'
	linger
	iser_target_on
	await 60 iser_state_is running
}

hold_a_disk() {
	draw nvme iser
	disk_hold "$drawn"
	linger
	disk_release "$drawn"
}

fail_a_disk() {
	local table
	draw nvme iser
	table=$(dmsetup table "$drawn")
	dmsetup reload "$drawn" --table '0 49152 error' && disk_release "$drawn"
	linger
	dmsetup reload "$drawn" <<<"$table" && disk_release "$drawn"
}

# start_load SOURCE DISK: one call in nine meets the failing zone.
start_load() {
	SEEN=/run/$1.seen start_application mixed "$2" span=$((FAILING * 9 / 8)) threads=4 count=0 bytes=0 \
		pause_ms=40 "seed=$SEED"
}

@test "through resets, outages, failovers and failing disks, the totals are the application's" {
	echo "# SEED=$SEED" >&3
	RANDOM=$SEED
	nvme_setup
	# The host tries again after 10 s, so with both paths lost, I/O fails after 3 s or waits it out.
	draw 3 30
	connect "$A" "fast_io_fail_tmo=$drawn"
	connect "$B" "fast_io_fail_tmo=$drawn"
	echo round-robin | tee /sys/class/nvme-subsystem/*/iopolicy
	start_load nvme "$DISK"
	start_load iser /dev/sda
	iser_load=$!
	plant_in_random_order
	stop_application
	cp /run/*.seen "$OUT"
	for source in nvme iser; do
		metric_exceeds 50 "/run/$source.seen" requests_total
		metric_exceeds 0 "/run/$source.seen" request_errors_total
		SEEN=/run/$source.seen counts_are_the_applications "source=$source"
	done
	total_is 0 lost_events_total
}
