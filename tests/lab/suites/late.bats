#!/usr/bin/env bats
# Trouble that began before the tool did. All of it is planted first, and then the views start.
# kernels: -
# matrix: 6.12 6.12-vendor
load common
load nvme
load blame

ISER=192.0.2.1/iqn.2026-01.test:lab
HUNG=192.0.2.1/nqn.2026-01.test:lab DOWN=192.0.2.2/nqn.2026-01.test:down DOWN_NQN=nqn.2026-01.test:down

# A request that hangs at its target times out after 30 s, which a slow start could take.
setup_file() {
	modprobe nvme_core io_timeout=600
	nvme_up
	NQN=$DOWN_NQN nvme_subsystem_up
	NQN=$DOWN_NQN nvme_path_up 2
	detached iser_up
	echo 600 >/sys/block/sda/device/timeout
	: </dev/nvme1n1 # an open waits for the partition scan
	NQN=$DOWN_NQN pull 2
	disk_hold nvme
	disk_hold iser
	start_application read /dev/nvme1n1 threads=5
	start_application write /dev/nvme0n1
	start_application read /dev/sda threads=2
	await 20 disks_hold 3 nvme0c0n1 sda
	echo "$EPOCHREALTIME" >/run/planted
	background /run/other.log rdmascope export --textfile /run/other.prom --interval 0.5 --device 'mlx*'
	background /run/top.json rdmascope top --json --interval 0.7
	start_views export
	await 120 test -s /run/other.prom
}

teardown_file() {
	cp /run/top.json /run/other.prom "$OUT"
	stop_views
}

# hang_shows COUNT CONN: with an age that goes back to before the tool.
hang_shows() {
	local age
	age="$EPOCHREALTIME - $(</run/planted)"
	fresh
	total_is "$1" requests_in_flight "conn=$2"
	between "$age - 1" "$(total oldest_request_age_seconds "conn=$2")" "$age + 30"
	await 30 conn_says "$2" ".up and .trouble and .in_flight == $1 and (.verdict | test(\"^stalled\"))"
}

@test "an NVMe write that hung before the tool started is in flight, with its age" { hang_shows 1 "$HUNG"; }
@test "so are iSER's reads" { hang_shows 2 "$ISER"; }

@test "a connection that was down before the tool started is down, and its reads wait" {
	are_waiting 5 "$DOWN"
	soon_is 0 connection_up "conn=$DOWN"
	await 30 conn_says "$DOWN" '.up == false and .state == "down" and .trouble and (.verdict | test("^reconnecting"))'
}

# A connection that is down has no device until its next attempt, and so is listed at first.
@test "--device drops a connection once its device turns out not to match" {
	needs_full
	disk_release nvme
	NQN=$DOWN_NQN restore 2
	await 10 metric_is absent /run/other.prom connection_info
	metric_is 1 /run/other.prom source_up source=nvme
	soon_is 1 connection_info "conn=$DOWN" device=rxe0
}

@test "when the trouble ends, nothing stays in flight" {
	disk_release nvme
	disk_release iser
	nvme_state_is 2 live || NQN=$DOWN_NQN restore 2
	await 30 metric_is 8 "$SEEN" requests_total
	soon_is 0 requests_in_flight
	soon_is 0 oldest_request_age_seconds
	soon_is 3 connection_up role=client
}

@test "an NFS transport with more slots than are walked says so" {
	needs_full
	fresh
	total_is 0 lost_events_total
	modprobe rpcrdma
	echo 1100 >/proc/sys/sunrpc/rdma_slot_table_entries
	detached nfs_up
	await 120 metric_exceeds 0 /run/metrics.prom lost_events_total source=xprtrdma reason=walk_cut
}
