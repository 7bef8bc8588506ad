#!/usr/bin/env bats
# The preloaded library, over a mock of libibverbs. The lab's suite of this name has the real one.
# shellcheck disable=SC2154,SC2016 # bats sets $stderr; the commands expand their own variables
load common

CONN=verbs_user@mock0:1-'>'192.0.2.1
LIBRARY=$(realpath "$BUILD/librdmascope-verbs.so")

setup() {
	enter_test
	needs_root
	export LD_LIBRARY_PATH=$BUILD/tests/aids/mock_verbs
}

# counts_as_it_does SETTING...
counts_as_it_does() {
	local series
	rdmascope run --textfile m.prom -- sh -c 'verbs_user "$@" >seen.prom' - "$@"
	for series in requests_total\ op={read,write} payload_bytes_total\ direction={read,write} \
		send_posts_total send_queue_full_total completions_total; do
		read -ra series <<<"$series"
		metric_is "$(metric seen.prom "${series[@]}")" m.prom "${series[@]}" source=verbs "conn=$CONN"
	done
	metric_is 0 m.prom lost_events_total
	metric_is 0 m.prom error_events_total
}

@test "classic and extended verbs are counted exactly, signalled or not, through a queue that fills" {
	for extended in 0 1; do
		for signal in 1 7; do
			counts_as_it_does count=5001 bytes=3000 signal=$signal extended=$extended
			metric_exceeds 0 m.prom send_queue_full_total
		done
	done
	metric_is 1 m.prom connection_info peer=192.0.2.1 device=mock0 port=1
	for unknown in credits map_errors_total stage_seconds_total reconnects_total; do
		metric_is absent m.prom $unknown
	done
}

@test "so are threads that share a queue pair" {
	counts_as_it_does threads=4 count=50000 signal=3
	counts_as_it_does threads=4 count=50000 signal=3 extended=1
}

@test "and a child, which does not count its parent's work again" {
	counts_as_it_does fork=1
	metric_is 200 m.prom requests_total
}

@test "work that the program waits for in vain is a stall, and work that it does not look for is none" {
	start stuck.log env MOCK_VERBS_SILENT=1 "LD_PRELOAD=$LIBRARY" verbs_user before_ms=3000 count=3
	start export.log rdmascope export --textfile m.prom --interval 0.2
	await 15 metric_exceeds 2 m.prom oldest_request_age_seconds "conn=$CONN"
	metric_is 3 m.prom requests_in_flight "conn=$CONN"
	run -0 rdmascope run -- verbs_user count=3 away_ms=2500
	has "$output" 'Nothing was seen to fail'
}

@test "a service that preloads it is seen by export" {
	start service.log env "LD_PRELOAD=$LIBRARY" verbs_user count=2000000000
	start export.log rdmascope export --textfile m.prom --interval 0.2
	await 10 metric_exceeds 1000 m.prom requests_total source=verbs op=read
}

@test "--no-preload leaves the environment alone, and run says that it saw nothing" {
	run -0 rdmascope run --no-preload -- sh -c 'echo "[$LD_PRELOAD]"; verbs_user'
	has "$output" '^\[\]$'
	has "$output" '^The command used no RDMA that could be seen'
}

@test "it comes after the user's own preload, and does not change where RTLD_NEXT looks" {
	run -0 env LD_PRELOAD=libm.so.6 rdmascope run -- sh -c 'echo "$LD_PRELOAD"; next_symbol'
	same "${lines[0]} ${lines[1]}" "libm.so.6:$LIBRARY $LIBRARY"
}

@test "a program with bundled copies of libibverbs works as it does untraced" {
	for copies in a 'a b' 'b a'; do
		read -ra extensions <<<"$copies"
		extensions=("${extensions[@]/#/$BUILD/tests/aids/bundled/extension-}")
		interpreter "${extensions[@]/%/.so}"
		LD_PRELOAD=$LIBRARY interpreter "${extensions[@]/%/.so}"
	done
}

@test "its thread takes neither the real-time policy nor the CPU of the thread that made it" {
	start user.log chrt --fifo 1 taskset -c 0 env "LD_PRELOAD=$LIBRARY" verbs_user before_ms=30000
	ticker_is_ordinary() {
		local ticker
		ticker=$(ps -Lo tid=,cls=,comm= -p "$1" | awk '$2 == "TS" && $3 == "rdmascope" { print $1 }')
		same "$(taskset -p "$ticker" | cut -d: -f2)" "$(taskset -p 1 | cut -d: -f2)"
	}
	await 10 ticker_is_ordinary $!
	same "$(ps -o cls= -p $! | xargs)" FF
}

@test "it exports only what it stands in for, and needs only libc" {
	same "$(nm -D --defined-only "$LIBRARY" | awk '$2 != "A" { print $3 }' | LC_ALL=C sort | xargs)" \
		"dlvsym $(printf 'ibv_%s@@IBVERBS_1.1\n' create_cq create_qp destroy_cq destroy_qp get_cq_event modify_qp open_device | xargs)"
	lacks "$(objdump -p "$LIBRARY" | grep NEEDED)" ibverbs
}

@test "without the library, or from a folder that LD_PRELOAD cannot name, run says so and goes on" {
	mkdir alone "a b"
	cp "$BUILD/rdmascope" alone
	cp "$BUILD/rdmascope" "$LIBRARY" "a b"
	run -0 --separate-stderr alone/rdmascope run -- true
	has "$stderr" 'verbs will not be traced: librdmascope-verbs.so is neither beside'
	run -0 --separate-stderr "a b/rdmascope" run -- true
	has "$stderr" 'verbs will not be traced: LD_PRELOAD cannot hold'
}

@test "what an emitter has not declared is unknown, and not 0" {
	rdmascope run --textfile m.prom -- declared
	metric_is 1 m.prom requests_total source=ref
	metric_is 1 m.prom completions_total
	for unknown in send_posts_total credits map_errors_total stage_seconds_total reconnects_total \
		alignment_violations_total bounced_bytes_total; do
		metric_is absent m.prom $unknown
	done
}

@test "an excluded source attaches nothing" {
	run -0 rdmascope run --exclude-source verbs --textfile m.prom -- sh -c 'echo "[$LD_PRELOAD]"; LD_PRELOAD=$0 verbs_user' "$LIBRARY"
	has "$output" '^\[\]$'
	metric_is absent m.prom requests_total
	metric_is 0 m.prom source_up source=verbs
	start export.log rdmascope export --textfile none.prom --exclude-source REF --exclude-source 'qp, nvme'
	await 10 test -s none.prom
	lacks "$(cat /proc/$!/fdinfo/*)" '^(link|prog)_type'
	run -0 rdmascope check --exclude-source ref
	has "$output" '^  off +ref +it is excluded by --exclude-source'
	run -2 rdmascope top --exclude-source nfs
	has "$output" 'wants one of ref, xprtrdma, '
}

@test "a sender that never signals has its posts counted, and its requests are unknown" {
	rdmascope run --textfile m.prom -- verbs_user count=5 signal=1000 signals_last=0
	metric_is 5 m.prom send_posts_total source=verbs
	metric_is absent m.prom requests_total
	metric_is absent m.prom payload_bytes_total
}

@test "on a host with mlx5, the summary says that DEVX cannot be seen" {
	mkdir -p sys/class/infiniband/mlx5_0/device
	lacks "$(rdmascope run --sysfs sys -- verbs_user count=1)" DEVX
	ln -s ../../../bus/pci/drivers/mlx5_core sys/class/infiniband/mlx5_0/device/driver
	has "$(rdmascope run --sysfs sys -- verbs_user count=1)" DEVX
}
