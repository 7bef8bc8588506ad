#!/usr/bin/env bats
# An upgrade from the released package in the middle of trouble. `make released-deb` builds that.
# kernels: -
# matrix: 6.12
# init: systemd
load common
load service

RELEASED=("$BUILD"/released/rdmascope_*.deb)

setup_file() { start_storage_and_service "${RELEASED[0]}"; }
teardown() { keep_service_log; }

@test "a slowdown outlasts the upgrade, and the group can read the earlier recording" {
	slow_down info
	install_package "${PACKAGE[0]}"
	logs_in_and_sees 1 /dev/nvme0n1 'slower than usual: writes take .*, usually'
	sleep 12
	run -1 on_call rdmascope status
	has "$output" '^WARNING: 2 problems'
	mend_and_see_closed "$NVME" 'slower than usual'
	same "$(on_call rdmascope report --json | jq -r '.incidents[].records[].subject' | grep -c "^$NVME ")" 1
}

@test "so does the first cause of an outage" {
	install_package "${RELEASED[0]}"
	await 120 test /var/lib/prometheus/node-exporter/rdmascope.prom -nt /run/dpkg/status
	black_out info
	install_package "${PACKAGE[0]}"
	logs_in_and_sees 2 /run/nfs/late/1 RETRY_EXC_ERR
	mend_and_see_closed "$NFS" RETRY_EXC_ERR
}
