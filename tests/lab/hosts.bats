#!/usr/bin/env bats
# A server and two clients meet one fault after another. `report` must then find each suspect.
bats_require_minimum_version 1.5.0
# shellcheck source=../checks.bash
. "$BATS_TEST_DIRNAME/../checks.bash"
# shellcheck source=hosts.sh
. "$BATS_TEST_DIRNAME/hosts.sh"
BUILD=$(realpath "${BUILD:-$BATS_TEST_DIRNAME/../../build}")

on_clients() {
	on node11 "$@" &
	on node12 "$@" && wait $!
}

# fault NAME SECONDS PLANT MEND: the last two are commands. The next fault finds the latency learned.
fault() {
	echo "$1 $EPOCHSECONDS" >>"$OUT/faults"
	eval "$3"
	sleep "$2"
	eval "$4"
	on_clients await 120 is_well
	sleep 15
}

set_up_hosts() {
	"$lab/modules" 6.12
	"$lab/modules" 6.12-vendor
	switch_up 1 11 12
	host_up filer 1 6.12
	host_up node11 11 6.12
	host_up node12 12 6.12-vendor
	on filer serve
	on_clients mount_exports
	on filer record &
	on_clients record && wait $!
	on_clients start database.service write late
	on_clients start web.service read fast
	sleep 30
}

setup_file() {
	export BUILD OUT=$BUILD/lab/hosts
	rm -rf "$OUT" && mkdir -p "$OUT"
	set_up_hosts
	fault slow_export 20 'on filer disk_delay 80' 'on filer disk_delay 5'
	fault greedy_tenant 20 'on node12 start backup.service read fast threads=4 bytes=65536 pause_ms=0' 'on node12 stop backup.service'
	fault lossy_link 20 'on filer wire_loss 250' 'on filer wire_loss 0'
	fault client_cut_off 12 'forwarding 11 off' 'forwarding 11 on'
	fault cable_pulled 12 'cable 12 off' 'cable 12 on'
	fault switch_without_power 12 'switch_power off' 'switch_power on'
	echo "server_without_power $EPOCHSECONDS" >>"$OUT/faults"
	power_off 1
	sleep 20
	on_clients stop_recording
}

teardown_file() { hosts_down; }

@test "each fault is one incident, with the right suspect" {
	HOSTS_RECORDED=$OUT "$BATS_TEST_DIRNAME/../run-bats" "$BATS_TEST_DIRNAME/../commands/suspects.bats"
}
