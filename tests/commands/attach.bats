#!/usr/bin/env bats
# Finding processes that we did not start, `trace` and `check`.
load common

# exporter FILE: starts one, and waits for its first file.
exporter() {
	start "$1.log" rdmascope export --textfile "$1" --interval 0.1
	await 10 test -s "$1"
}

# tracer FLAG...: its events go to the file `events`.
tracer() {
	start trace.log sh -c 'exec rdmascope trace "$@" >events' - "$@"
	await 10 grep -q Tracing trace.log
}

is_counted() { metric_exceeds 0 "$1" requests_total "conn=$2/soft#0" 2>/dev/null; }
events_of() { jq -c "select(.conn | startswith(\"$1/\")) | $2" events; }
steady=(--rate 500 --duration 60 --size 4k)

setup() {
	needs_root
	enter_test
}

@test "a process is found whatever its file is called, even if that is gone" {
	cp "$BUILD/rdmascope-load" 'an other name'
	start load.log './an other name' --name early "${steady[@]}"
	await 10 grep -q 'other name' /proc/$!/maps
	rm 'an other name'
	exporter m.prom
	metric_is 1 m.prom connection_info conn=early/soft#0
	await 2 is_counted m.prom early
}

@test "one that starts later is found at once, also after an old process execs it" {
	exporter m.prom
	cp "$BUILD/rdmascope-load" late
	mkfifo go
	start load.log sh -c "read -r _ <go; exec ./late --name late ${steady[*]}"
	sleep 2.5
	echo >go
	sleep 1.2
	is_counted m.prom late
}

@test "so is one in other mount and pid namespaces" {
	exporter m.prom
	mkdir private
	start load.log unshare --mount --pid --fork --kill-child sh -c "mount -t tmpfs none private &&
		cp '$BUILD/rdmascope-load' private/app && exec private/app --name boxed ${steady[*]}"
	await 5 is_counted m.prom boxed
}

@test "a file that is reached through two overlay mounts is counted once" {
	mkdir lower empty a b
	cp "$BUILD/rdmascope-load" lower/app
	unshare --mount rdmascope run --textfile m.prom -- sh -ec '
		mount -t overlay none -o lowerdir=lower:empty a
		mount -t overlay none -o lowerdir=lower:empty b
		a/app --count 3000 --rate 3000 & b/app --count 2000 --rate 2000; wait'
	metric_is 5000 m.prom requests_total role=client
	metric_is 0 m.prom lost_events_total
}

@test "several tools at once each see everything" {
	exporter one.prom
	exporter two.prom
	start keep.log rdmascope-load --name keep "${steady[@]}"
	await 5 is_counted one.prom keep
	await 5 is_counted two.prom keep
	rdmascope-load --name both --count 12345
	await 5 metric_is 12345 one.prom requests_total conn=both/soft#0
	await 5 metric_is 12345 two.prom requests_total conn=both/soft#0
}

@test "100,000 errors a second are counted exactly, and hide no other connection's" {
	start keep.log rdmascope-load --name keep "${steady[@]}"
	exporter m.prom
	await 5 is_counted m.prom keep
	tracer --json --error-interval 1
	start noisy.log rdmascope-load --name noisy --rate 100000 --count 250000 --fault p2p:1
	rdmascope-load --name quiet --rate 100 --count 100 --fault short-map:100
	wait $!
	await 5 metric_is 250000 m.prom map_errors_total conn=noisy/soft#0 errno=EREMOTEIO
	same "$(events_of quiet '[.event, .errno, .device, .port]')" '["maperr","EIO","soft0",1]'
	# The tracer runs on, and no error follows the last ones.
	accounted_for() { [ "$(events_of noisy '.count // 1' | jq -s add)" = 250000 ]; }
	await 5 accounted_for
	(($(events_of noisy . | wc -l) < 100))
}

@test "a workload that is killed leaves no request in flight, and keeps its totals" {
	exporter m.prom
	start load.log rdmascope-load --name killed --rate 100 --duration 60 --fault stall:10
	await 10 metric_exceeds 1 m.prom requests_in_flight conn=killed/soft#0
	kill -KILL $!
	await 3 metric_is 0 m.prom requests_in_flight conn=killed/soft#0
	metric_is 0 m.prom oldest_request_age_seconds conn=killed/soft#0
	is_counted m.prom killed
}

@test "a workload that is stopped shows as stalled" {
	exporter m.prom
	start load.log rdmascope-load --name stopped --duration 60 --size 4k --fault stall:100
	await 10 metric_exceeds 1 m.prom requests_in_flight conn=stopped/soft#0
	kill -STOP $!
	await 5 metric_exceeds 2 m.prom oldest_request_age_seconds conn=stopped/soft#0
}

# semaphore_is VALUE PID: that of the batch probe, in the process's memory.
semaphore_is() {
	local base offset
	base=$(head -n 1 "/proc/$2/maps" | cut -d- -f1)
	offset=$(nm "/proc/$2/exe" | awk '$3 == "rdmascope_batch_semaphore" { print $1 }')
	same "$(dd if="/proc/$2/mem" bs=1 skip=$((0x$base + 0x$offset)) count=2 2>/dev/null |
		od -An -tu2 | tr -d ' ')" "$1"
}

is_gone() { ! bpftool "$1" show id "$2" &>/dev/null; }

@test "a tool that is killed leaves nothing in the workload, and nothing in the kernel" {
	cp "$BUILD/rdmascope-load" app
	start load.log ./app --name survivor "${steady[@]}"
	workload=$!
	exporter m.prom
	await 5 semaphore_is 1 $workload
	objects=$(cat /proc/$!/fdinfo/* | sed -nE 's/^(prog|map|link)_id:\s*/\1 /p' | sort -u)
	has "$objects" ^prog
	kill -KILL $!
	await 5 semaphore_is 0 $workload
	while read -r kind id; do
		await 10 is_gone "$kind" "$id"
	done <<<"$objects"
	kill -TERM $workload
	wait $workload
}

@test "trace prints slow requests with their XID, operation, size and stages" {
	start load.log rdmascope-load --name slow --op write --rate 100 --duration 60 --fault stall:50
	load=$(host_pid $!)
	start text rdmascope trace --slower 4s
	tracer --json --slower 4s
	has_slow() { [ -n "$(events_of slow 'select(.role == "client")')" ]; }
	await 15 has_slow
	same "$(events_of slow 'select(.role == "client") | [.event, .op, .bytes, .xid > 0, .pid,
		.stages.remote > 4.9, (.seconds - (.stages | add) | fabs) < 1e-6]' | sort -u)" \
		"[\"slow\",\"write\",65536,true,$load,true,true]"
	await 5 grep -qE 'slow 5\.[0-9]+s +slow/soft#0 .* xid=0x\w{8} op=write bytes=65536 queue=.* remote=5' text
}

@test "trace ends after --duration, and needs privilege" {
	run -0 timeout 10 rdmascope trace --duration 100ms
	run -1 unprivileged rdmascope trace
	same "${#lines[@]}" 1
}

@test "check lists what works, and the cure for what does not" {
	run -0 rdmascope check
	has "$output" '^  ok +privilege'
	has "$output" '^  ok +ref'
	run -1 unprivileged rdmascope check
	has "$output" '^  FAILED privilege .*fix: run it with sudo'
	has "$output" '^  FAILED ref'
}
