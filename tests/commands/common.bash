# shellcheck shell=bash
# What every command test loads, with `load common`. Each test runs in an empty folder.
bats_require_minimum_version 1.5.0
# shellcheck source=../checks.bash
. "$BATS_TEST_DIRNAME/../checks.bash"

ROOT=$(realpath "$BATS_TEST_DIRNAME/../..")
BUILD=${BUILD:-$ROOT/build}
PATH=$BUILD:$BUILD/tests/aids:$PATH:/usr/sbin
export LC_ALL=C.UTF-8

# LeakSanitizer does not work in a process that is being traced.
strace() { command strace -E LSAN_OPTIONS=detect_leaks=0 "$@"; }

needs_root() { [ "$EUID" = 0 ] || skip "loading BPF needs root"; }

# NAME,TYPE of each, sorted.
metrics_in_code() {
	{
		cat "$ROOT"/tools/views/metrics/*metrics.c | tr -d '\n\t' |
			grep -oE '"[a-z_]+", *"(counter|gauge|histogram)"' | tr -d '" '
		sed -nE 's/^\s*PLAIN\(\w+, "\w+", "(\w+)".*/\1,counter/p' "$ROOT/bpf/abi/counters.h"
		sed -nE '/define PLAIN_GAUGES/,/^$/s/^\s*X\(\w+, "\w+", "(\w+)".*/\1,gauge/p' "$ROOT/bpf/abi/conn_stats.h"
	} | sort
}

# simulate DIR CLIENTS SERVERS MOUNTS SECONDS [FAULT]...: recordings, as tests/fleet/record.c says.
simulate() { "$BUILD/tests/fleet/record" "$@"; }

repeated_series() { sed -E '/^#/d; s/ [^ ]+$//' "$@" | sort | uniq -d; }

# host_pid PID: the tool names a process as the host does, and run-apart gives a test other numbers.
host_pid() {
	local status
	while read -r status; do
		[ "${status%/*}/ns/pid" -ef "/proc/$1/ns/pid" ] && basename "${status%/*}" && return
	done < <(grep -lsE "^NSpid:.*\s$1\$" "${OUTER_PROC:-/proc}"/[0-9]*/status)
	return 1
}

# start LOG COMMAND...: as `background`, and the end of the test ends it.
start() {
	background "$@"
	started+=($!)
}

stop_started() {
	local pid
	for pid in "${started[@]}"; do
		! kill -KILL "$pid" || wait "$pid" || true
	done 2>/dev/null
}

enter_test() {
	started=()
	cd "$BATS_TEST_TMPDIR" || return
}

setup() { enter_test; }
teardown() { stop_started; }
