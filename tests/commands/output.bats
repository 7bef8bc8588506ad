#!/usr/bin/env bats
# Output that goes wrong: a reader that leaves or stops, and a textfile that is no file.
# shellcheck disable=SC2016 # the workloads' shells expand these
load common

setup() {
	needs_root
	enter_test
	mkfifo pipe
}

tmux() { command tmux -f /dev/null -S "$BATS_TEST_TMPDIR/tmux" "$@" 3>&- 4>&-; }

teardown() {
	tmux kill-server 2>/dev/null || true
	touch finish
	stop_started
}

# For `sh -c`. It lasts until the test creates `finish`, or its folder goes.
LINGER='touch began; until [ -e finish ] || [ ! -e began ]; do sleep .1; done'

# Leaves in $out a pipe whose reader has gone.
reader_leaves() {
	exec {reader}<>pipe
	exec {out}>pipe {reader}<&-
}

# has_no_room FILE: writes to it until it would have to wait.
has_no_room() { has "$(dd if=/dev/zero of="$1" bs=4k count=99 oflag=nonblock 2>&1)" 'unavailable'; }

# Leaves in $out a pipe that is full, and that nobody reads.
reader_stops() {
	exec {out}<>pipe
	has_no_room pipe
}

ends_with_test() { started+=("$1"); }

# launch STDOUT STDERR COMMAND...: each is a descriptor, or `log`. Leaves the pid in $pid.
launch() {
	exec {log}>>log
	"${@:3}" 1>&"${1/log/$log}" 2>&"${2/log/$log}" 3>&- 4>&- &
	pid=$!
	ends_with_test "$pid"
}

is_stuck() { grep -q pipe_write "/proc/$pid/wchan"; }
has_ended() { ! kill -0 "$pid"; }

exits_with() {
	local code=0
	await 15 has_ended
	wait "$pid" || code=$?
	same "$code" "$1"
}

# stops_when_stuck SIGNAL CODE
stops_when_stuck() {
	await 30 is_stuck
	kill "-$1" "$pid"
	exits_with "$2"
}

failing_load() { start load.log rdmascope-load --rate 200 --duration 120 --fault dma:10; }

# Our own /dev, so that a regression cannot harm the real one.
make_stand_ins() {
	mkdir dev
	ln -s /proc/self/fd dev/fd
	ln -s /proc/self/fd/1 dev/stdout
	ln -s fd/2 dev/stderr
	ln -s dev/stderr chain
	ln -s /proc/thread-self/fd/2 thread
}

export_once() { rdmascope export --interval 0.01 --count 1 --textfile "$@"; }

@test "run outlives its reader, waits for its workload, and writes its textfile" {
	reader_leaves
	for codes in 0:1 7:7; do
		launch "$out" "$out" rdmascope run --textfile m.prom -- sh -c \
			"rdmascope-load --count 100 --rate 100 --fault dma:10 >/dev/null 2>&1; exit ${codes%:*}"
		exits_with "${codes#*:}"
		metric_is 100 m.prom requests_total role=client
		rm m.prom
	done
}

@test "run says by its exit code that only its events were lost" {
	reader_leaves
	launch log "$out" rdmascope run -- sh -c 'rdmascope-load --count 100 --fault dma:10 2>&1'
	exits_with 1
	has "$(<log)" 'What failed first'
}

@test "run outlives a log that may not grow" {
	truncate -s 1M log
	launch log log prlimit --fsize=1000000 rdmascope run --textfile m.prom -- \
		sh -c 'rdmascope-load --count 100 --fault dma:10 >/dev/null 2>&1'
	exits_with 1
	metric_is 100 m.prom requests_total role=client
}

@test "a workload ignores the signals that it would untraced" {
	# The C library's own, from 32 on, are left out.
	ignored() { "$@" sed -nE 's/^SigIgn:.*(.{7})$/\1/p' /proc/self/status | sed -n 1p; }
	for how in --default-signal --ignore-signal={PIPE,XFSZ,'INT,TERM,HUP,ALRM'}; do
		same "$(ignored env "$how" rdmascope run --)" "$(ignored env "$how")"
	done
}

@test "export outlives the reader of its log" {
	reader_leaves
	launch log "$out" rdmascope export --textfile m.prom --device no-such --interval 0.01 --count 3
	exits_with 0
	metric_exceeds 0 m.prom last_update_timestamp_seconds
}

@test "export to a stream ends with its reader, also if SIGPIPE is ignored" {
	reader_leaves
	launch "$out" log env --default-signal=PIPE rdmascope export --textfile - --interval 0.01
	exits_with 141
	launch "$out" log env --ignore-signal=PIPE rdmascope export --textfile - --interval 0.01
	exits_with 1
	has "$(<log)" 'Broken pipe'
}

@test "trace obeys a signal while its reader has stopped" {
	failing_load
	reader_stops
	launch "$out" log rdmascope trace
	stops_when_stuck TERM 1
	has "$(<log)" 'output was lost'
	launch "$out" "$out" rdmascope trace
	stops_when_stuck INT 1
}

@test "so does top" {
	reader_stops
	launch "$out" log rdmascope top --interval 0.01
	stops_when_stuck TERM 1
	has "$(<log)" 'output was lost'
}

@test "so does export to a stream" {
	reader_stops
	launch "$out" log rdmascope export --textfile - --interval 0.01
	stops_when_stuck TERM 1
	has "$(<log)" 'output was lost'
}

@test "so does an export that gets stuck only in its last write" {
	reader_stops
	launch "$out" log rdmascope export --textfile - --interval 3600 --device no-such
	await 30 test -s log
	kill -TERM "$pid"
	exits_with 1
}

@test "so does run, which passes the signal on and writes its textfile" {
	reader_stops
	launch "$out" "$out" rdmascope run --textfile m.prom -- sh -c "exec >/dev/null 2>&1
		trap 'touch signalled; exit 0' TERM; rdmascope-load --count 100 --fault dma:10; $LINGER"
	await 30 test -e began
	stops_when_stuck TERM 1
	[ -e signalled ]
	metric_is 100 m.prom requests_total role=client
}

@test "run does not wait for ever for a workload that is stuck on the same pipe" {
	reader_stops
	launch "$out" log rdmascope run --textfile m.prom -- \
		sh -c 'trap "" TERM; echo $$ >workload; echo stuck'
	await 30 test -s workload
	ends_with_test "$(<workload)"
	kill -TERM "$pid"
	exits_with 1
	has "$(<log)" "process $(<workload) has not ended"
	metric_exceeds 0 m.prom last_update_timestamp_seconds
}

@test "top leaves a terminal that has stopped, and restores its modes" {
	tmux new-session -d -x 80 -y 24 sh -c 'stty -g >before
		sh -c "echo \$\$ >pid; exec rdmascope top"; echo $? >code; stty -g >after; exec cat'
	shows_keys() { has "$(tmux capture-pane -p)" 'q quit'; }
	await 30 shows_keys
	ends_with_test "$(<pid)"
	tmux send-keys C-s
	terminal_has_stopped() { ! dd if=/dev/zero of="$1" bs=1 count=1 oflag=nonblock; }
	await 10 terminal_has_stopped "$(tmux display -p '#{pane_tty}')"
	kill -TERM "$(<pid)"
	await 15 test -s after
	same "$(<after)" "$(<before)"
	same "$(<code)" 1
}

@test "run waits for a workload that is slow to end, while its output has room" {
	launch log log rdmascope run -- sh -c "trap 'sleep 6; exit 7' TERM; $LINGER"
	await 30 test -e began
	kill -TERM "$pid"
	exits_with 7
	log_lacks log 'lost|left behind'
}

@test "under nohup a hang-up stops nothing" {
	launch log log nohup rdmascope export --textfile m.prom --interval 0.01
	await 30 test -e m.prom
	kill -HUP "$pid"
	for _ in 1 2 3; do
		rm m.prom
		await 30 test -e m.prom
	done
}

@test "a link to standard output or error is written as a stream, and stays" {
	make_stand_ins
	for link in dev/stderr dev/fd/2 chain thread; do
		echo earlier >errors
		export_once $link 2>>errors
		[ -L $link ]
		same "$(head -n 1 errors)" earlier
		same "$(grep -c ^rdmascope_last_update errors)" 1
	done
	rdmascope run --textfile dev/stdout -- echo workload >m.prom
	promtool check metrics <m.prom
	metric_exceeds 0 m.prom last_update_timestamp_seconds
	rdmascope ports --textfile dev/stdout
	run -2 rdmascope run --json --textfile dev/stdout
	[ -L dev/stdout ]
}

@test "a link to a stream that is closed is refused, and stays" {
	make_stand_ins
	run -1 sh -c 'rdmascope run --textfile dev/stdout -- touch ran >&-'
	has "$output" 'dev/stdout: that stream is not open'
	run -1 sh -c 'rdmascope export --count 1 --textfile dev/stderr 2>&-'
	[ -L dev/stdout ]
	[ -L dev/stderr ]
	[ ! -e ran ]
}

@test "so is a link to another descriptor, open or not" {
	for fd in 0 7 99; do
		ln -sf /proc/self/fd/$fd link
		run -1 export_once link 7>file
		has "$output" 'link: it leads to a descriptor other than'
		[ -L link ]
	done
}

@test "so is a link to a device, a FIFO or a directory" {
	mknod device c 1 3
	mkdir directory
	for target in device pipe directory; do
		ln -sfn $target link
		run -1 export_once link
		has "$output" 'link: it is not a regular file'
		same "$(readlink link)" $target
	done
}

@test "a link that dangles, loops or only looks like a descriptor's is replaced" {
	mkdir fd
	touch fd/1
	for target in missing link fd/1 fd/2; do
		ln -s $target link
		export_once link
		same "$(stat -c %F link)" "regular file"
		rm link
	done
	same "$(find fd -type f -printf '%f %s')" "1 0"
}
