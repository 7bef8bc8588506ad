#!/usr/bin/env bats
# The data path on Soft-RoCE: against itself, and against the kernel's NFS server.
# modules: kfault
# kernels: 6.1
# matrix: 6.12
load common

SERVICE=$ADDR:20100
EXPORT=$ADDR:/run/export

setup_file() { detached nfsd_up; }

setup() { metrics=$BATS_TEST_TMPDIR/metrics.prom log=$BATS_TEST_TMPDIR/log job=; }

teardown() { [ -z "$job" ] || kill -KILL "$job" 2>/dev/null || true; }

# start COMMAND...: in the background. `stop` returns its status.
start() {
	background "$log" "$@"
	job=$!
}

# stop SIGNAL
stop() {
	local pid=$job
	job=
	kill "-$1" "$pid"
	wait "$pid"
}

traced() { rdmascope run --textfile "$metrics" -- rdmascope-load "$@"; }

# refused PATTERN COMMAND...: COMMAND fails, and says one line.
refused() {
	run -1 "${@:2}"
	same "${#lines[@]}" 1
	# shellcheck disable=SC2053 # a pattern
	[[ $output == $1 ]]
}

# The server's NFSv3 READs, WRITEs and other calls, then the bytes that it read and wrote.
nfsd_counters() {
	awk '$1 == "io" { bytes = $2 " " $3 }
	     $1 == "proc3" { for (i = 3; i <= NF; i++) all += $i; print $9, $10, all - $9 - $10, bytes }
	' /proc/net/rpc/nfsd
}

# nfsd_counters_since COUNTERS
nfsd_counters_since() {
	local earlier after i
	read -ra earlier <<<"$1"
	read -ra after < <(nfsd_counters)
	for i in "${!after[@]}"; do after[i]=$((after[i] - earlier[i])); done
	echo "${after[*]}"
}

our_counters() {
	local series sums=()
	for series in requests_total\ op={read,write,other} payload_bytes_total\ direction={read,write}; do
		sums+=("$(metric "$metrics" "${series% *}" "${series#* }" source=ref role=client)")
	done
	echo "${sums[*]/absent/0}"
}

# scratch_file BYTES: prints its path, if it is at least that long.
scratch_file() { find /run/export -name 'rdmascope-load.*' -size "+$(($1 - 1))c" | grep .; }

export_is_empty() { same "$(ls -A /run/export)" ""; }

@test "the verbs fabric conforms, with memory windows and without" {
	"$BUILD/tests/unit/datapath/conformance_test" "$ADDR"
	RDMASCOPE_NO_WINDOWS=1 "$BUILD/tests/unit/datapath/conformance_test" "$ADDR"
}

@test "a device that claims memory windows, and refuses to make one, does without" {
	insmod "$KERNEL/extra/kfault.ko" sym=rxe_alloc_mw caller=ib_uverbs ret=-95 count=1000
	run rdmascope-load --nfs "$EXPORT" --size 64k --count 8
	hits=$(<"$KFAULT/hits")
	rmmod kfault
	((hits > 0))
	same "$status" 0
}

@test "--listen and --connect move every size as two processes" {
	start rdmascope-load --listen "$SERVICE"
	await 30 grep -q listening "$log"
	rdmascope-load --connect "$SERVICE" --op null --conns 40 --count 200
	for size in 0 1 4097 1M; do
		rdmascope-load --connect "$SERVICE" --size $size --depth 4 --count 10
	done
	RDMASCOPE_NO_WINDOWS=1 rdmascope-load --connect "$SERVICE" --count 60
	stop TERM
	grep -E '^requests +300\b' "$log"
}

@test "each fault has its effect between two processes" {
	start rdmascope run --textfile "$metrics.server" -- rdmascope-load --listen "$SERVICE"
	await 60 grep -q listening "$log"
	traced --connect "$SERVICE" --size 4000 --depth 4 --count 100 --fault p2p:23 --fault dma:29 \
		--fault short-map:31 --fault unaligned:37 --fault post:41 --fault rkey:43 --fault stall:97
	stop TERM
	same "$(metric "$metrics" requests_total source=ref)" 100
	same "$(metric "$metrics" map_errors_total kind=sgerr errno=EREMOTEIO)" 4
	same "$(metric "$metrics" map_errors_total kind=sgerr errno=EIO)" 3
	same "$(metric "$metrics" map_errors_total kind=maperr)" 3
	same "$(metric "$metrics" alignment_violations_total)" 2
	same "$(metric "$metrics" send_post_errors_total errno=ENOMEM)" 2
	same "$(metric "$metrics" reconnects_total source=ref)" 4
	same "$(metric "$metrics" connection_info source=ref device=rxe0 port=1)" 1
	same "$(metric "$metrics.server" completions_total source=ref status=REM_ACCESS_ERR)" 2
}

@test "NFS: 1 byte to 1 MiB is written and read back, and the server's counters agree" {
	before=$(nfsd_counters)
	# shellcheck disable=SC2016 # the traced shell expands these
	rdmascope run --textfile "$metrics" -- sh -ec '
		rdmascope-load --nfs $0 --name null --op null --count 20
		rdmascope-load --nfs $0 --name write --op write --size 1001 --conns 2 --count 20
		for size in 1 4096 4097 65536 1048576; do
			rdmascope-load --nfs $0 --name $size --size $size --depth 4 --count 8
		done' "$EXPORT"
	same "$(our_counters)" "$(nfsd_counters_since "$before")"
	same "$(metric "$metrics" requests_total "conn=null/$ADDR#0")" 20
	for size in 1 4096 4097 65536 1048576; do
		same "$(metric "$metrics" payload_bytes_total "conn=$size/$ADDR#0")" $((8 * size))
	done
	same "$(metric "$metrics" lost_events_total source=ref | sed s/absent/0/)" 0
	export_is_empty
}

@test "NFS: requests survive a refused post, a wrong key and a gap" {
	rdmascope-load --nfs "$EXPORT" --size 8k --depth 4 --count 40 --fault post:13 --fault rkey:15 \
		--fault unaligned:7
	export_is_empty
}

@test "NFS: a signal ends the run and removes the scratch file" {
	for signal in INT TERM HUP; do
		start env --default-signal rdmascope-load --nfs "$EXPORT" --rate 20 --duration 300
		await 60 scratch_file 4096
		stop $signal
		export_is_empty
	done
}

@test "NFS: a byte that changes on the server fails the run" {
	# Each offset is written once in 31 s, and the first is 4096.
	start rdmascope-load --nfs "$EXPORT" --op write --size 4k --depth 1 --rate 1 --duration 300
	await 60 scratch_file 8192
	dd if=/dev/zero of="$(scratch_file 8192)" bs=4k seek=1 count=1 conv=notrunc
	status=0
	stop TERM || status=$?
	same $status 1
	grep 'differs from what was written' "$log"
	export_is_empty
}

@test "NFS: a wrong, read-only or full export is named, with its cure" {
	mkdir -p /run/{readonly,full}
	mount -t tmpfs none /run/readonly
	mount -t tmpfs -o size=8k none /run/full
	exportfs -i -o rw,fsid=3 "$ADDR:/run/full"
	exportfs -i -o ro,fsid=2 "$ADDR:/run/readonly"
	refused '*cannot mount /etc*showmount*' rdmascope-load --nfs "$ADDR:/etc"
	refused '*cannot create*Read-only file system; export it rw*' rdmascope-load --nfs "$ADDR:/run/readonly"
	refused '*cannot fill*No space left on device; make room*' rdmascope-load --nfs "$ADDR:/run/full"
	same "$(ls -A /run/full)" ""
}

@test "a server listens only on an address of an RDMA device" {
	refused '*cannot listen on 127.0.0.1:20100*rdma link*' rdmascope-load --listen 127.0.0.1:20100 --duration 1
	refused '*Address already in use*another port*' rdmascope-load --listen "$ADDR:20049" --duration 1
}

# These take the NFS server and the device away, so they come last.

@test "NFS: a size beyond the server's limit is refused" {
	rpc.nfsd 0
	echo 32768 >/proc/fs/nfsd/max_block_size
	detached nfsd_start
	refused '*at most 32768 bytes*lower --size*' rdmascope-load --nfs "$EXPORT" --size 32769
	export_is_empty
}

@test "a refused connection gets one line with the cause and the cure" {
	refused '*Connection refused*--listen*' rdmascope-load --connect "$SERVICE"
	rpc.nfsd 0
	refused '*Connection refused*/proc/fs/nfsd/portlist*' rdmascope-load --nfs "$EXPORT"
}

@test "a missing device gets one line with the cause and the cure" {
	rpc.nfsd 0
	rdma link delete rxe0
	for flag in "--connect=$SERVICE" "--listen=$SERVICE" "--nfs=$EXPORT"; do
		refused '*no RDMA device*rdma link add*' rdmascope-load "$flag"
	done
}
