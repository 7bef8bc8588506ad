#!/usr/bin/env bats
# Hearing of processes from the kernel, and scanning for them only when that fails.
load common

# The plugin's host waits for a `next_step`.
setup() {
	needs_root
	enter_test
	cp "$BUILD/tests/aids/named.so" plugin.so
	mkfifo steps
	exec {steps}<>steps
	start plugin.log sh -c 'exec late_plugin ./plugin.so plugin 3 <steps' {steps}>&-
	host=$!
}

next_step() { echo >&"$steps"; }

exporter() {
	start export.log rdmascope export --textfile m.prom --interval 0.1
	tool=$!
	await 10 test -s m.prom
}

has_probe() { grep -qsE '^link_type:\s+perf' /proc/"$tool"/fdinfo/*; }
has_no_probe() { ! has_probe; }
is_listening() { grep -qF '[perf_event]' /proc/"$tool"/maps; }

# A folder of links stands in for /proc, because its access time tells whether it has been listed.
exporter_beside_host() {
	mkdir proc
	ln -s /proc/"$host" proc
	touch -a -d @0 proc
	# shellcheck disable=SC2016
	start export.log sh -c 'ln -s $$ proc/self && exec "$@"' - \
		rdmascope export --textfile m.prom --interval 0.1 --procfs proc
	tool=$!
	await 10 test -s m.prom
	was_listed || skip "this file system keeps no access times"
}

was_listed() { (($(stat -c %X proc))); }

is_not_polling() {
	touch -a -d @0 proc
	sleep 1.5
	! was_listed
}

# Other work on this machine can overfill the kernel's rings too, hence the patience.
@test "the processes are not polled, and a dlopen is heard of" {
	exporter_beside_host
	await 120 is_not_polling
	has_no_probe
	next_step
	await 10 has_probe
}

@test "a dlopen is found although the kernel had no room to tell of it" {
	exporter
	await 10 is_listening
	sleep 2
	taskset -pc 0 "$host"
	kill -STOP "$tool"
	taskset -c 0 bash -c 'for _ in {1..400}; do /bin/true; done'
	next_step
	await 10 grep -q plugin.so /proc/"$host"/maps
	kill -CONT "$tool"
	await 10 has_probe
	await 20 is_listening
}

@test "a fork that outlives its parent stays traced, until it closes the library" {
	exporter
	next_step
	await 10 has_probe
	next_step
	wait "$host"
	sleep 2
	next_step
	await 5 metric_is 3 m.prom requests_total conn=plugin
	await 10 has_no_probe
}

@test "a file is let go when its last process has ended" {
	exporter
	next_step
	await 10 has_probe
	kill "$host"
	await 3 has_no_probe
}

@test "the procfs of an outer pid namespace is scanned" {
	start export.log unshare --pid --fork --kill-child rdmascope export --textfile m.prom --interval 0.1
	await 10 test -s m.prom
	start named.log named outer 1000
	await 5 metric_exceeds 0 m.prom requests_total conn=outer
}

# run_stuck SCRIPT: attaching hangs until that removes the file `stuck`.
run_stuck() {
	touch stuck
	STUCK=stuck LD_PRELOAD=$BUILD/tests/aids/preloads/stuck_open.so rdmascope run --textfile m.prom -- sh -c "$1"
}

@test "under run, a program waits until a slow attachment is done" {
	run -0 run_stuck '(sleep 4; rm stuck) & rdmascope-load --op null --count 100; wait'
	metric_is 100 m.prom requests_total role=client
	metric_is 0 m.prom lost_events_total
}

@test "if it cannot wait that long, run says what it has missed" {
	run -0 run_stuck 'rdmascope-load --op null --count 100; rm stuck'
	has "$output" 'cannot attach to process [0-9]+ in time'
	metric_is 1 m.prom lost_events_total reason=attach_failed
}

@test "so it does if the program gave up before run had heard it" {
	# shellcheck disable=SC2016 # for the inner shell
	run -0 rdmascope run --textfile m.prom -- \
		sh -c 'kill -STOP $PPID; rdmascope-load --op null --count 100; kill -CONT $PPID; sleep 2'
	has "$output" 'cannot attach to process [0-9]+ in time'
	metric_is 1 m.prom lost_events_total reason=attach_failed
}
