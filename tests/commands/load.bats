#!/usr/bin/env bats
# rdmascope-load alone, on the soft fabric: its flags, its report and its exit codes.
# shellcheck disable=SC2154 # `run --separate-stderr` sets stderr and stderr_lines
load common

# reports LABEL PATTERN: the last report has such a line.
reports() {
	grep -Eq "^$1 +$2" <<<"$output" || {
		echo "no line '$1 $2' in: $output"
		return 1
	}
}

# refuses CODE TEXT ARGUMENT...: exits with CODE, after one line of error that contains TEXT.
refuses() {
	run "-$1" --separate-stderr timeout 10 rdmascope-load "${@:3}"
	echo "${*:3}: $stderr"
	[ -z "$output" ]
	[ "${#stderr_lines[@]}" = 1 ]
	[[ $stderr == "rdmascope-load: "*"$2"* ]]
}

@test "the report gives the defaults, both rates and the percentiles, and nothing else is said" {
	run -0 --separate-stderr rdmascope-load --count 1024
	reports load 'mix of 64.0KiB, depth 16, 1 connection on soft$'
	reports requests '1024 in .*/s$'
	reports payload '64.0MiB, .*B/s$'
	reports latency 'p50 [0-9].*, p99 [0-9].*, max [0-9]'
	[ -z "$stderr" ]
}

@test "every size from none to the limit is moved and verified" {
	for size in 0 1 4012 4013 4040 4041 4097 1MiB 1048577 16MiB; do
		run -0 rdmascope-load --size "$size" --depth 2 --conns 2 --count 13
		reports requests '13 in'
	done
}

@test "the count is a total, even one below the number of connections" {
	run -0 rdmascope-load --op null --conns 7 --count 3
	reports requests '3 in'
}

@test "values are taken as people type them" {
	run -0 rdmascope-load --op=READ --fabric Soft --size=4K --count 1k --fault DMA:0x64
	reports load 'read of 4.00KiB'
	reports planted '10 dma$'
}

@test "planted faults are numbered across connections, and the run still succeeds" {
	run -0 rdmascope-load --count 1000 --conns 5 --fault rkey:5 --fault p2p:10 --fault post:333
	reports planted '100 p2p, 3 post, 100 rkey$'
	reports failed '100, as planted$'
	reports reconnects '103$'
}

@test "a stall lasts five seconds and delays no other request" {
	run -0 rdmascope-load --op null --count 1000 --fault stall:400
	reports requests '1000 in 5\.'
	reports latency '.* p99 [0-9.]+[num]s, .* max 5\.'
}

@test "a thousand connections share the rate, and sleep in between" {
	TIMEFORMAT='cpu %1U'
	{ time rdmascope-load --op null --conns 1000 --depth 1 --rate 500 --duration 1; } >log 2>&1
	output=$(<log)
	reports requests '(4[5-9][0-9]|500) in 1\.'
	reports cpu '0\.[0-3]$'
}

@test "ten thousand connections run" {
	run -0 rdmascope-load --conns 10000 --depth 1 --size 64 --count 20000
	reports requests '20000 in'
}

@test "a signal ends the run in order, with its report" {
	for signal in INT TERM; do
		run -0 timeout --preserve-status -k 10 -s "$signal" 0.5 rdmascope-load --duration 1h --conns 3
		reports requests '[1-9]'
	done
}

@test "a terminal shows progress" {
	run -0 script -qec 'rdmascope-load --rate 100 --duration 0.8' /dev/null
	[[ $output == *' requests, '*'/s'* ]]
}

@test "a wrong value names its flag and shows a right one" {
	refuses 2 'for example: --size 64k' --size huge
	refuses 2 'null, read, write, mix' --op erase
	refuses 2 'for example: --connect' --connect 127.0.0.1
	refuses 2 '[IPV6]:PORT' --connect ::1:20049
	refuses 2 'for example: --listen' --listen 127.0.0.1:65536
	refuses 2 'HOST:/EXPORT' --nfs 127.0.0.1:srv
	for fault in p2p p2p:0 p2p:x fire:1 :1; do
		refuses 2 'short-map' --fault "$fault"
	done
	refuses 2 "unknown flag '--sise'" --sise 1
}

@test "flags that contradict each other are refused" {
	refuses 2 'give only one' --count 1 --duration 1
	refuses 2 'give only one' --listen 127.0.0.1:20049 --connect 127.0.0.1:20049
	refuses 2 'drop it' --fabric soft --connect '[::1]:20049'
	refuses 2 'for a client' --listen 127.0.0.1:20049 --fault post:1
	refuses 2 'not --nfs' --nfs 127.0.0.1:/srv --fault stall:1
	for kind in p2p dma short-map unaligned; do
		refuses 2 'needs a payload' --fault "$kind:1" --op null
		refuses 2 'needs a payload' --fault "$kind:1" --size 1
	done
}

@test "a limit is stated when it is exceeded" {
	refuses 2 'to 16.0MiB' --size 17MiB
	refuses 2 'from 1 to 1024' --depth 1025
	refuses 2 'from 1 to 65536' --conns 0
	refuses 2 'lower --conns, --depth or --size' --conns 65536 --depth 1024 --size 16MiB
}

@test "verbs without a device says so, and what to do" {
	! compgen -G '/sys/class/infiniband/*' || skip "this host has an RDMA device"
	refuses 1 'no RDMA device; add one' --connect 127.0.0.1:20049
	refuses 1 'no RDMA device; add one' --listen 127.0.0.1:20049
}
