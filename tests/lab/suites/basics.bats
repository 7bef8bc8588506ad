#!/usr/bin/env bats
# Counts, a stall and an outage of NFS, iSER and NVMe-oF, at the level that the kernel allows. Beside
# that, an exporter without privilege is held to the same at level `counters`.
# kernels: -
# matrix: all
load common
load nvme
load counters
load ../kernels.sh

ISER=192.0.2.1/iqn.2026-01.test:lab

setup_file() {
	nvme_subsystem_up
	detached iser_up
	detached nfs_up
	nfs_slow_up
	start_counters
	start_views export
	await 120 test -s "$COUNTERS"
}

teardown_file() {
	stop_counters
	stop_views
}

setup() {
	nvme_setup
	mark_both
}

teardown() {
	nvme_teardown
	disk_release iser
	fsfreeze -u /run/export/slow 2>/dev/null || true
}

mark_both() { mark_metrics && mark_counters; }

connect_both() {
	connect "$@"
	counters_soon_are 1 connection_info "conn=$CONN_A" "target=$DISK"
	mark_counters
}

# Where the kernel allows no more, the two exporters are alike, and one check serves.
if_traced() { [ "$LEVEL" = counters ] || "$@"; }

level_of() { sed -n "s/^rdmascope_source_info{source=\"$1\",level=\"\(.*\)\"}.*/\1/p" "$METRICS"; }

@test "each source runs at the level that this kernel allows, and lacks nothing at it" {
	connect_both "$A"
	fresh
	for source in "${MATRIX_SOURCES[@]}"; do
		echo "$source $(level_of "$source")"
	done >"$OUT/levels"
	case $LEVEL in
	full) expected='xprtrdma full svcrdma full iser full nvme full mountstats diskstats' ;;
	outer) expected='xprtrdma outer svcrdma outer iser outer nvme outer mountstats diskstats' ;;
	counters) expected='xprtrdma svcrdma iser nvme mountstats counters diskstats counters' ;;
	esac
	same "$(tail -n +2 "$OUT/levels" | xargs)" "$expected"
	log_lacks "$OUT/export.log" ': no .*since the kernel has no field|; and no '
	# Some of these kernels no longer get fixes.
	if_full same "$(grep -v '^qp: .*CVE-2026-92512' "$OUT/export.log")" ""
	[ "$LEVEL" != outer ] || has "$(<"$OUT/export.log")" 'nvme.*, at level outer: no exact posts .*since '
	same "$(grep -c '^rdmascope_connection_info.*role="client"' "$METRICS")" 3
}

# fio_counts PATH: as `application` does, for a load that is deeper and less tidy.
fio_counts() {
	fio --name=judge "--filename=$1" --size=4M --direct=1 --ioengine=libaio --iodepth=8 --rw=randrw \
		--bsrange=4k-64k --number_ios=100 --allow_file_create=0 --output-format=json |
		jq -r '.jobs[0] | ("read", "write") as $op | .[$op] |
			"rdmascope_requests_total{op=\"\($op)\"} \(.total_ios)",
			"rdmascope_payload_bytes_total{direction=\"\($op)\"} \(.io_bytes)"' >>"$SEEN"
}

# Round trips are a sample, which is smaller on a faster machine: of fio's 100 Sends, the first 32
# at level `full`, and one of the eight in flight at level `outer`.
least_round_trips() { if [ "$LEVEL" = full ]; then echo 32; else echo 10; fi; }

# disk_counts_as_fio_does DISK QUEUE CONN. fio would not know of a merge.
disk_counts_as_fio_does() {
	echo 2 >"/sys/block/$2/queue/nomerges"
	fio_counts "$1"
	if_traced counts_are_the_applications "conn=$3"
	if_traced between "$(least_round_trips)" "$(gain fabric_round_trip_seconds_count "conn=$3")" \
		"$(gain send_posts_total "conn=$3") + 1"
	counters_are_the_applications "conn=$3"
}

@test "iSER's counts are fio's" { disk_counts_as_fio_does /dev/sda sda "$ISER"; }

@test "so are NVMe's" {
	connect_both "$A"
	disk_counts_as_fio_does "$DISK" "$(path_disk "$A")" "$CONN_A"
}

@test "so are those of NFS, at both ends" {
	head -c 4M /dev/zero >/run/export/judged
	fio_counts /run/nfs/judged
	if_traced counts_are_the_applications source=xprtrdma
	if_traced counts_are_the_applications source=svcrdma
	counters_are_the_applications source=mountstats
}

# From 6.14 on, such a command keeps the start time of its tag's last user.
@test "TEST UNIT READY takes no longer than its sender waited" {
	[ "$LEVEL" != counters ] || skip "sysfs does not count it"
	application read /dev/sda threads=32 count=8 # stamps the tags
	sleep 2                                      # and lets the stamps grow stale
	mark_metrics
	start=$EPOCHREALTIME
	iser_unit_ready 3
	waited="$EPOCHREALTIME - $start"
	fresh
	same "$(gain requests_total "conn=$ISER" op=other) $(errors_gained)" "3 0"
	between 0.00001 "$(gain request_duration_seconds_sum "conn=$ISER" op=other)" "$waited"
}

# stalls_and_fails DISK TARGET_DISK CONN
stalls_and_fails() {
	disk_hold "$2"
	start_application read "$1" threads=3
	if_traced are_waiting 3 "$3"
	counters_are_waiting 3 "$3"
	disk_release "$2"
	finish_application
	counters_are_the_applications "conn=$3"
	application mixed "$1" "span=$SLOW" threads=4 count=25 bytes=0 seed=1
	metric_exceeds 0 "$SEEN" request_errors_total
	if_traced counts_are_the_applications "conn=$3"
}

@test "an iSER disk stalls, and fails" { stalls_and_fails /dev/sda iser "$ISER"; }

@test "so does an NVMe disk, and then its target goes away under reads" {
	connect_both "$A" "$(if_traced echo fast_io_fail_tmo=8)" # 5.10 lacks it
	stalls_and_fails "$DISK" nvme "$CONN_A"
	pull "$A"
	start_application read "$DISK" threads=5
	if_traced are_waiting 5 "$CONN_A"
	soon_is 0 connection_up "conn=$CONN_A"
	counters_soon_are 0 connection_up "conn=$CONN_A"
	if_traced finish_application
	if_traced counts_are_the_applications "conn=$CONN_A"
	restore "$A"
	finish_application
	soon_is 1 reconnects_total "conn=$CONN_A"
	counters_soon_are 1 reconnects_total "conn=$CONN_A"
	counters_soon_are 1 connection_up "conn=$CONN_A"
	fresh
	total_is 1 reconnects_total "conn=$CONN_A"
}

@test "an NFS write that hangs shows at both ends" {
	background /run/stall.log direct_io write /run/nfs/slow/victim 65536 0 'fsfreeze -f /run/export/slow'
	if_traced are_waiting 1 "$ADDR/v4#0"
	if_traced are_waiting 1 "$ADDR:20049<-$ADDR"
	counters_are_waiting 1 "$ADDR/v4.2#0"
	fsfreeze -u /run/export/slow
	soon_is 0 requests_in_flight
	counters_soon_are 0 requests_in_flight source=mountstats
}

# A read would also wait out the server's grace period, which a new kernel cannot end early.
@test "an NFS server goes away under a request, and comes back" {
	rpc.nfsd 0
	background /run/outage.log stat -f /run/nfs
	asker=$!
	if_traced soon_is 0 connection_up source=xprtrdma
	counters_soon_are 0 connection_up source=mountstats
	detached nfsd_start
	await 90 has_ended $asker
	wait $asker
	if_traced soon_is 1 reconnects_total source=xprtrdma
	counters_soon_are 1 reconnects_total source=mountstats
	counters_soon_are 1 connection_up source=mountstats
	counters_soon_are 0 requests_in_flight source=mountstats
	fresh
	if_traced total_is 1 reconnects_total source=xprtrdma
}

@test "nothing else was lost, and the kernel's log is clean" {
	fresh
	nothing_is_lost "$METRICS"
	lacks "$(dmesg)" 'WARNING: |BUG: |Call [Tt]race'
}

# A kernel that preempts a uprobe's program may give its next run the same stack. This can
# crash it, so it is no test for the host. It comes last, since the exporter sees these processes too.
@test "processes that keep preempting each other on one CPU are counted exactly" {
	[ "$LEVEL" != counters ] || skip "this kernel cannot trace the reference data path"
	file=$BATS_TEST_TMPDIR/out.prom
	# shellcheck disable=SC2016
	taskset -c 0 rdmascope run --textfile "$file" -- sh -c '
		for name in a b c; do nice rdmascope-load --name $name --op null --count 200000 & done
		rdmascope-load --name waker --op null --count 4000 --rate 2000; wait'
	metric_is 604000 "$file" requests_total source=ref role=client
	metric_is 604000 "$file" requests_total source=ref role=server
	nothing_is_lost "$file"
}
