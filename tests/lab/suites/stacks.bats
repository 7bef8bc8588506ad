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
	head -c 4M /dev/zero >/run/export/file
	ip addr add 192.0.2.2/24 dev d0
	rtrs_up
	for path in "${PATH_OF[@]}"; do : <"$path"; done # an open waits for the partition scan
}

READS=500 OUTER=/run/outer.prom

teardown_file() { cp /run/*.prom /run/outer.txt "$OUT"; }

# read_each SOURCE...: prints a script that reads 8 KiB through each, $READS times.
read_each() {
	for source; do echo "dd if=${PATH_OF[$source]} of=/dev/null iflag=direct bs=8k count=$READS status=none"; done
}

# counts_the_reads LEVEL SOURCE...
counts_the_reads() {
	for source in "${@:2}"; do
		total_is 1 source_info "source=$source" "level=$1"
		total_is $READS requests_total "source=$source" op=read
		total_is $((READS * 8192)) payload_bytes_total "source=$source" direction=read
	done
}

# Both levels watch one load. To the inner tool, the modules that a vendor replaces have no BTF.
watch_at_both_levels() {
	cp -r /sys/kernel/btf /run/btf
	rm /run/btf/{rpcrdma,ib_*,rdma_*,nvme*}
	read_each "${!PATH_OF[@]}" >/run/load
	rdmascope run --cgroups --textfile "$METRICS" -- sh -ec "rdmascope-load --op read --size 8k --count 7 --conns 1
		unshare --mount sh -ec 'mount --bind /run/btf /sys/kernel/btf
			rdmascope run --textfile $OUTER -- sh -e /run/load >/run/outer.txt'"
}

@test "at level full, each client and each server counts its reads, and a client knows their tenant" {
	watch_at_both_levels
	counts_the_reads full "${!PATH_OF[@]}" svcrdma isert srpt nvmet
	for source in "${!PATH_OF[@]}"; do
		total_is $READS cgroup_requests_total "source=$source" op=read
	done
	total_is 7 requests_total source=ref role=client op=read
	total_is 1 source_info source=qp level=full
	total_is $((READS * 8192)) payload_bytes_total source=qp direction=write # of the RTRS server
	nothing_is_lost "$METRICS"
}

@test "so does each at level outer, if its driver has no BTF" {
	METRICS=$OUTER counts_the_reads outer xprtrdma iser srp nvme svcrdma isert srpt nvmet
	metric_is 1 $OUTER source_info source=qp level=outer
	log_lacks /run/outer.txt '; and no '
	nothing_is_lost $OUTER
}

# is_within_2_percent NAME LABEL=VALUE...: the keep-alives before and after the load are left out.
is_within_2_percent() {
	local full margin
	full=$(total "$@") margin=$((2 * $(total requests_total "$2" op=other)))
	between "0.98 * ($full - $margin)" "$(metric $OUTER "$@")" "1.02 * $full"
}

# mean_round_trip FILE SOURCE
mean_round_trip() { awk "BEGIN { print $(metric "$1" fabric_round_trip_seconds_sum "source=$2") / $(metric "$1" fabric_round_trip_seconds_count "source=$2") }"; }

@test "the two levels agree on ports, posts, completions and round trips" {
	for source in xprtrdma iser srp nvme svcrdma; do is_within_2_percent send_posts_total source=$source; done
	for source in xprtrdma iser srp nvme svcrdma isert srpt nvmet; do
		is_within_2_percent completions_total source=$source
		metric_is 1 $OUTER connection_info source=$source device=rxe0 port=1
	done
	for source in xprtrdma iser nvme; do
		full=$(mean_round_trip "$METRICS" $source)
		between "$full / 2" "$(mean_round_trip $OUTER $source)" "$full * 2"
	done
}

@test "check --verify finds the kernel's totals, and signals that come while the verifier runs cost no source" {
	background /run/load.log sh -c "while sleep .2; do $(READS=5 read_each xprtrdma iser srp nvme | tr '\n' ';') done"
	run -0 env LD_PRELOAD="$BUILD/tests/aids/preloads/many_signals.so" rdmascope check --verify --duration 3
	kill $!
	echo "$output" >"$OUT/verify.txt"
	has "$output" '^  ok +nvme .* at level full'
	for source in xprtrdma iser srp nvme; do
		for figure in requests bytes posts; do has "$output" "^  ok +$source +[1-9][0-9]* $figure, and the kernel counted"; done
	done
	lacks "$output" 'cannot load|192\.0\.2|rxe0|test:lab|/run/nfs'
}
