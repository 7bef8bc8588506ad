#!/usr/bin/env bats
# A host that lacks something. The tests build on each other: NVMe's modules gain BTF in the fourth.
# kernels: 6.12-vendor
load common

NVME=192.0.2.1/nqn.2026-01.test:lab

setup_file() {
	detached nfs_up
	nfs_file
	modprobe nvme_rdma
	start_views export
}

teardown_file() { stop_views; }

# on_edited_btf 'EDIT' PATH: `run` sees the kernel's types as btf_edit leaves them, while PATH is read 8 times.
# Its metrics are left in $METRICS.
on_edited_btf() {
	local edit
	read -ra edit <<<"$1"
	rm -rf /run/btf
	mkdir /run/btf
	cp /sys/kernel/btf/{vmlinux,nfs,sunrpc} /run/btf
	[ ! -e /sys/kernel/btf/nvme_core ] || cp /sys/kernel/btf/nvme_{core,rdma} /run/btf
	"$BUILD/tests/aids/btf_edit" /run/btf "${edit[@]}"
	# shellcheck disable=SC2016 # that shell expands it
	unshare --mount sh -c 'mount --bind /run/btf /sys/kernel/btf && exec "$@"' - \
		rdmascope run --textfile "$METRICS" -- "$BUILD/tests/aids/application" read "$2" span=$((1 << 20)) count=8 2>&1
}

# names_in FILE SOURCE: of its gauges and counters, but for those that appear with their first count.
names_in() { sed -n "/_duration_\|completions\|send_\|round_trip/d; s/{source=\"$2\".*//p" "$1" | sort -u; }

# only_goes SOURCE METRIC...: $METRICS has what the exporter has, but these.
only_goes() {
	same "$(comm -3 <(names_in /run/metrics.prom "$1") <(names_in "$METRICS" "$1") | xargs)" "$(printf 'rdmascope_%s\n' "${@:2}" | xargs)"
}

@test "at level outer, a field that is missing costs its own figure" {
	run -0 on_edited_btf 'hide sunrpc rpc_xprt cwnd' /run/nfs/victim
	has "$output" '^xprtrdma, at level outer: .*; and no credits, since the kernel has no field rpc_xprt.cwnd'
	total_is 8 requests_total source=xprtrdma op=read
	only_goes xprtrdma credits
}

@test "with padding in the middle of ib_qp, as from 6.1 to 6.12, the transport is still right" {
	run -0 on_edited_btf 'shrink sunrpc ib_qp qp_context' /run/nfs/victim
	total_is 1 connection_info source=xprtrdma device=rxe0 port=1
	total_is "$(total requests_total source=xprtrdma)" send_posts_total source=xprtrdma
}

@test "with padding where no check can find it, the transport is unknown and the requests stay" {
	run -0 on_edited_btf 'shrink sunrpc ib_qp port' /run/nfs/victim
	has "$output" '^qp, at level counters: .*its struct ib_qp is laid out in a way that we do not know'
	total_is 8 requests_total source=xprtrdma op=read
	total_is 1 connection_info source=xprtrdma device= port=
	for unknown in send_posts_total completions_total fabric_round_trip_seconds_count; do total_is absent $unknown; done
}

@test "a source goes to level full by itself, once its modules have BTF" {
	soon_is 1 source_info source=nvme level=outer
	rmmod nvme_rdma nvme_fabrics nvme_core
	for module in nvme-core nvme-fabrics nvme-rdma; do
		insmod "${KERNEL%-vendor}"/lib/modules/*/kernel/drivers/nvme/host/"$module".ko*
	done
	await 60 metric_is 1 /run/metrics.prom source_info source=nvme level=full
	nvme_up
	: </dev/nvme0n1
	soon_is 1 connection_info "conn=$NVME" device=rxe0 target=/dev/nvme0n1
}

@test "at level full too, a field that is missing costs its own figure" {
	run -0 on_edited_btf 'hide nvme_rdma nvme_rdma_ctrl err_work' /dev/nvme0n1
	has "$output" '^nvme: no causes, since the kernel has no field nvme_rdma_ctrl.err_work'
	total_is 8 requests_total source=nvme op=read
	total_is 1 source_info source=nvme level=full
	total_is 0 map_errors_total source=nvme
	metric_exceeds 7 "$METRICS" fabric_round_trip_seconds_count source=nvme
}

@test "at level full, the length of a scatter list is needed for no figure" {
	run -0 on_edited_btf 'hide nvme_rdma nvme_rdma_request data_sgl' /dev/nvme0n1
	lacks "$output" '^nvme[:,]'
	total_is 0 map_errors_total source=nvme
	metric_exceeds 7 "$METRICS" fabric_round_trip_seconds_count source=nvme
}

@test "modules with an ib_device of their own are traced by that one" {
	run -0 on_edited_btf 'replace nvme_rdma ib_device name' /dev/nvme0n1
	lacks "$output" '^nvme[:,]'
	total_is 1 source_info source=nvme level=full
	total_is 1 connection_info "conn=$NVME" device=rxe0 port=1
	total_is 8 requests_total source=nvme op=read
	metric_exceeds 7 "$METRICS" completions_total source=nvme opcode=recv
}

# It cannot be undone.
@test "lockdown is named as the cause, and the counters step in" {
	mount -t securityfs none /sys/kernel/security
	echo confidentiality >/sys/kernel/security/lockdown
	run -1 rdmascope check
	has "$output" 'FAILED nvme +the kernel is in lockdown, for confidentiality; fix: boot with lockdown=integrity'
	has "$output" 'ok +diskstats .*at level counters: 1 connection'
	has "$output" 'ok +mountstats .*at level counters: 1 connection'
}
