# shellcheck shell=bash
# For tests that each have an NVMe subsystem of their own, and so connections of their own.

# Names the subsystem, and its paths $A and $B, whose connections are $CONN_A and $CONN_B.
# shellcheck disable=SC2034 # for the suites
nvme_setup() {
	NQN=nqn.2026-01.test:t$BATS_TEST_NUMBER A=$((10 + 2 * BATS_TEST_NUMBER)) B=$((A + 1))
	CONN_A=192.0.2.$A/$NQN CONN_B=192.0.2.$B/$NQN
	nvme_subsystem_up
}

nvme_teardown() {
	local folder
	disk_release nvme
	for folder in /sys/class/nvme/*; do
		[ ! -e "$folder" ] || echo 1 >"$folder/delete_controller"
	done
}

# path_disk N: the name of that path's own disk. With native multipath it is hidden, as nvme0c1n1 is.
path_disk() {
	local disks=("$(nvme_controller "$1")"/nvme*n1)
	[ -e "${disks[0]}" ] && echo "${disks[0]##*/}"
}

# connect N [OPTION]: leaves the application's disk in $DISK. The counts start after its partition scan.
connect() {
	nvme_path_up "$@"
	await 20 path_disk "$1" >/dev/null
	DISK=/dev/$(path_disk "$1" | sed 's/c[0-9]*//')
	await_disk "$DISK"
	: <"$DISK" # an open waits for the scan, or does it
	soon_is 1 connection_info "conn=192.0.2.$1/$NQN" "target=$DISK"
	mark_metrics
}

# pull N: the target goes away, and the host has noticed. A target that holds I/O takes its time to
# go, so that happens in the background.
pull() {
	background /run/pull.log nvme_target_off "$1"
	await 20 nvme_state_is "$1" connecting
}

# restore N: returns at the host's next attempt, which comes within 10 s.
restore() {
	await 20 nvme_target_on "$1"
	await 40 nvme_state_is "$1" live
}

# send_and_hold COUNT N...: that many reads reach the target through those paths, and hang there.
send_and_hold() {
	local path disks=()
	for path in "${@:2}"; do disks+=("$(path_disk "$path")"); done
	disk_hold nvme
	start_application read "$DISK" "threads=$1"
	await 20 disks_hold "$1" "${disks[@]}"
}

# A controller cancels its requests before it connects again, which some targets put off while they hold I/O.
has_cancelled() { has_ended "$2" || nvme_state_is "$1" connecting; }

# reset_under_reads COUNT: on path $A.
reset_under_reads() {
	send_and_hold "$1" "$A"
	background /run/reset.log nvme_reset "$A"
	await 20 has_cancelled "$A" $!
	disk_release nvme
	finish_application
	metric_is absent "$SEEN" request_errors_total
}

# fail_fast_under_reads COUNT: on path $A, which was connected with a fast_io_fail_tmo.
fail_fast_under_reads() {
	send_and_hold "$1" "$A"
	pull "$A"
	disk_release nvme
	finish_application
	metric_is "$1" "$SEEN" request_errors_total
}

# wait_out_an_outage COUNT: that many reads start while path $A is down, and succeed once it is back.
wait_out_an_outage() {
	pull "$A"
	start_application read "$DISK" "threads=$1"
	are_waiting "$1" "$CONN_A"
	verdict_is "$CONN_A" '` reconnecting: a request has waited [0-9.]+s; disconnected'
	restore "$A"
	finish_application
	counts_are_the_applications "conn=$CONN_A"
	waits_are_the_applications "conn=$CONN_A"
	between "$(seen request_duration_seconds_sum op=read) / 2" "$(gain stage_seconds_total "conn=$CONN_A" stage=queue)" 1000
}
