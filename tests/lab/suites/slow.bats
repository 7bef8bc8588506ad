#!/usr/bin/env bats
# Slowdowns, and whose fault they are, from the client's connection alone. How slow is slow depends on this
# machine, so only the matrix runs these.
# kernels: -
# matrix: 6.12
# limit: 1200
load common
load blame

NFS=192.0.2.1/v4#0 SERVER='192.0.2.1:20049<-192.0.2.2' NVME=192.0.2.1/nqn.2026-01.test:lab

setup_file() {
	detached wire_nfs_up
	wire_delay 0
	nfs_late_up
	wire_nvme_up
	start_json
}

teardown_file() { stop_json; }

teardown() {
	wire_delay 0
	wire_loss 0
	disk_delay 0
	disk_delay 0 nvme
	stop_application
}

# settle_on PATH...: one writer for each, until their usual latency is known.
settle_on() {
	local path
	for path; do start_application write "$path" span=131072 count=0; done
	sleep 25
}

# is_found CONN BLAME WORDS FAULT AMOUNT [DISK]: within 15 s, and it clears when the fault ends.
is_found() {
	conn_says "$1" '.trouble == false'
	"${@:4}"
	await 15 conn_says "$1" ".blame == \"$2\" and (.verdict | test(\"^slower than usual: writes take .*$3\"))"
	jq -r .verdict /run/conn.json >>"$OUT/verdicts"
	"$4" 0 "${@:6}"
	await 30 conn_says "$1" '.trouble == false and .blame == null and (.verdict | test("^recovered"))'
}

@test "on NFS a slow disk is the peer's, and a slow or lossy wire the fabric's" {
	settle_on /run/nfs/late/1
	is_found "$NFS" peer 'the peer is slow' disk_delay 70
	is_found "$NFS" fabric 'the fabric is slow' wire_delay 30
	is_found "$NFS" fabric 'the fabric loses packets .*(_err|duplicate_request) [+][0-9]+ on rxe0:1' wire_loss 30
}

@test "so they are on NVMe-oF" {
	settle_on /dev/nvme0n1
	is_found "$NVME" peer 'the peer is slow' disk_delay 70 nvme
	is_found "$NVME" fabric 'the fabric is slow' wire_delay 30
}

@test "one server thread under eight writers is the peer's, and the server says so" {
	disk_delay 70
	rpc.nfsd 16
	sleep 1
	restart_json
	settle_on /run/nfs/late/{1..8}
	conn_says "$NFS" '.trouble == false'
	rpc.nfsd 1
	await 15 conn_says "$NFS" '.blame == "peer"'
	jq -r .verdict /run/conn.json >>"$OUT/verdicts"
	conn_says "$SERVER" '.blame == "host" and (.verdict | test("calls wait for a free thread"))'
	rpc.nfsd 16
	await 30 conn_says "$NFS" '.trouble == false'
}
