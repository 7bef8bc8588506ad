# shellcheck shell=bash
# NVMe-oF on one device, with two paths.
# shellcheck source=../harness.sh
. "$LAB/../score/harness.sh"
DISK=/dev/nvme0n1 FIRST='^192.0.2.1/nqn' SECOND='^192.0.2.2/nqn' BOTH='^192.0.2.[12]/nqn'

nvme_unsupported_commands() {
	for _ in 1 2 3; do
		nvme resv-report $DISK
		nvme get-log $DISK --log-id 0xca --log-len 512
		blkpr --command register --key 1 $DISK
	done &>/dev/null
}

nvme_discovery_and_health_checks() {
	for _ in 1 2; do
		call nvme discover -t rdma -a "$ADDR" -s 4420
		call nvme smart-log $DISK
	done
}

nvme_second_path_comes_and_goes() {
	start read $DISK
	nvme_connect 2
	sleep 3
	echo 1 >"$(nvme_controller 2)/delete_controller"
	sleep 2
	nvme_connect 2
}

nvme_standby_path_takes_over() {
	start read $DISK
	nvme_ana 2 inaccessible
	sleep 4
	nvme_ana 2 optimized
	sleep 1
	nvme_ana 1 inaccessible
	sleep 4
	nvme_ana 1 optimized
}

connect_as() { nvme connect -t rdma -a "$ADDR" -s "$1" -n "$2" -q nqn.2026-01.test:stranger; }
nvme_wrong_subsystem_name() { refused test:wrong peer 'no target of that name' connect_as 4420 nqn.2026-01.test:wrong; }
nvme_nobody_listens() { refused :4421/ peer 'nobody listens' connect_as 4421 "$NQN"; }
nvme_route_without_device() { route_without_device && refused 192.0.2.201 host ENODEV nvme connect -t rdma -a 192.0.2.201 -s 4420 -n "$NQN"; }

nvme_host_not_allowed() {
	local NQN=nqn.2026-01.test:private
	mkdir "$NVMET/subsystems/$NQN"
	nvme_target_on 1
	refused test:private peer 'not allowed' connect_as 4420 $NQN
}

nvme_one_of_two_paths_lost() { under_load 3 read $DISK "$SECOND" peer disconnected 'nvme_target_off 2' 'nvme_target_on 2'; }
nvme_both_paths_lost() { under_load 3 read $DISK "$BOTH" peer disconnected 'nvme_target_off 1; nvme_target_off 2' 'nvme_target_on 1; nvme_target_on 2'; }
nvme_no_path_is_accessible() { under_load 6 read $DISK "$BOTH" peer 'no accessible path' 'nvme_ana 1 inaccessible; nvme_ana 2 inaccessible' 'nvme_ana 1 optimized; nvme_ana 2 optimized'; }
nvme_target_disk_hangs() { under_load 9 write $DISK "$BOTH" peer stalled 'disk_hold nvme' 'disk_release nvme'; }
nvme_registration_fails() { struck "$BOTH" 'registration fails' nvme_maperr $DISK; }
nvme_adapter_fails() { struck "$BOTH" 'DEVICE_FATAL' nvme_adapter_dies $DISK; }

nvme_media_errors() {
	plant "$BOTH" peer 'requests fail'
	run_for 3 read $DISK "from=$FAILING" pause_ms=100
	start read $DISK
}

nvme_bond_fails_over() {
	local NQN=nqn.2026-01.test:bond
	modprobe bonding max_bonds=0
	ip link add b0 type bond mode active-backup
	for link in s0 s1; do ip link add $link type dummy && ip link set $link master b0; done
	ip addr add 192.0.2.24/32 dev b0
	ip link set b0 up
	rdma link add rxe9 type rxe netdev b0
	nvme_subsystem_up
	nvme_port_up 24
	nvme_connect 24
	sleep 2
	plant '^192.0.2.24/' host 'address has moved'
	ip link set b0 type bond active_slave s1
	sleep 3
	echo 1 >"$(nvme_controller 24)/delete_controller"
}

nvme_path_given_up() {
	echo 1 >"$(nvme_controller 2)/delete_controller"
	echo 1 >"$(nvme_controller 1)/reconnect_delay"
	echo 3 >"$(nvme_controller 1)/ctrl_loss_tmo"
	under_load 8 read $DISK "$FIRST" peer 'given up' 'nvme_target_off 1' stop
	nvme_target_on 1
	nvme_connect 1
}

nvme_adapter_removed() {
	local disks=(/dev/nvme*n1)
	plant "$FIRST" host "ENODEV|adapter is gone"
	rdma link delete rxe0 &
	sleep 1
	call timeout -s KILL 6 dd "if=${disks[0]}" of=/dev/null iflag=direct bs=4k count=1 &
	sleep 7
	echo 1 >"$(nvme_controller 1)/delete_controller"
	wait $!
}

nvme_up
ip addr add 192.0.2.2/24 dev d0
nvme_port_up 2
start_recording

scenario healthy nvme_unsupported_commands
scenario healthy nvme_discovery_and_health_checks
scenario healthy nvme_second_path_comes_and_goes
scenario healthy nvme_standby_path_takes_over
scenario healthy bursts mixed $DISK bytes=0 stride=131072 span=4194304
scenario failure nvme_wrong_subsystem_name
scenario failure nvme_host_not_allowed
scenario failure nvme_nobody_listens
scenario failure nvme_route_without_device
scenario failure nvme_media_errors
scenario failure nvme_target_disk_hangs
scenario failure nvme_no_path_is_accessible
scenario failure nvme_one_of_two_paths_lost
scenario failure nvme_both_paths_lost
scenario failure nvme_registration_fails
scenario failure nvme_adapter_fails
scenario failure nvme_bond_fails_over
scenario failure nvme_path_given_up
LASTING=. scenario failure nvme_adapter_removed
