#!/usr/bin/env bats
# One guest that loads every BPF object, and counts requests of every stack with it.
# `make test` runs it on 6.12.
# kernels: -
# matrix: 6.1 6.12
# modules: rtrs
load common

# The device that each client source sees.
declare -gA PATH_OF=([xprtrdma]=/run/nfs/file [iser]=/dev/sda [srp]=/dev/sdb [nvme]=/dev/nvme0n1 [rtrs]=/dev/rnbd0)

setup_file() {
	detached iser_up
	srp_target_up
	srp_connect
	await_disk /dev/sdb
	nvme_up
	detached nfs_up
	head -c 1M /dev/zero >/run/export/file
	ip addr add 192.0.2.2/24 dev d0
	rtrs_up
	for path in "${PATH_OF[@]}"; do : <"$path"; done # an open waits for the partition scan
}

# read_each SOURCE...: prints a script that reads 7 times 8 KiB through each.
read_each() {
	for source; do echo "dd if=${PATH_OF[$source]} of=/dev/null iflag=direct bs=8k count=7 status=none"; done
}

# counts_the_reads LEVEL SOURCE...
counts_the_reads() {
	for source in "${@:2}"; do
		total_is 1 source_info "source=$source" "level=$1"
		total_is 7 requests_total "source=$source" op=read
		total_is $((7 * 8192)) payload_bytes_total "source=$source" direction=read
	done
}

@test "at level full, each client and each server counts its reads, and a client knows their tenant" {
	rdmascope run --cgroups --textfile "$METRICS" -- sh -ec "$(read_each "${!PATH_OF[@]}")
		rdmascope-load --op read --size 8k --count 7 --conns 1"
	counts_the_reads full "${!PATH_OF[@]}" svcrdma isert srpt nvmet
	for source in "${!PATH_OF[@]}"; do
		total_is 7 cgroup_requests_total "source=$source" op=read
	done
	total_is 7 requests_total source=ref role=client op=read
	total_is 1 source_info source=qp level=full
	metric_exceeds 6 "$METRICS" completions_total source=qp opcode=recv status=SUCCESS # of the RTRS server
	nothing_is_lost "$METRICS"
}

@test "so does each client at level outer, if its driver has no BTF" {
	cp -r /sys/kernel/btf /run/btf
	rm /run/btf/{rpcrdma,ib_iser,ib_srp,nvme_rdma}
	unshare --mount sh -c 'mount --bind /run/btf /sys/kernel/btf && exec "$@"' - \
		rdmascope run --textfile "$METRICS" -- sh -ec "$(read_each xprtrdma iser srp nvme)"
	counts_the_reads outer xprtrdma iser srp nvme
	nothing_is_lost "$METRICS"
}

@test "signals that come while the verifier runs cost no source" {
	run -0 env LD_PRELOAD="$BUILD/tests/aids/preloads/many_signals.so" rdmascope check
	has "$output" '^  ok +nvme .* at level full'
	lacks "$output" 'cannot load'
}
