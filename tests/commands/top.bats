#!/usr/bin/env bats
# `rdmascope top` in a real terminal. Other workloads may be running, so ours have their own prefix.
load common
load ports

tmux() { command tmux -f /dev/null -S "$BATS_TEST_TMPDIR/tmux" "$@" 3>&- 4>&-; }
screen() { tmux capture-pane -p "$@"; }
press() { tmux send-keys "$@"; }
on_screen() { screen | grep -qE -- "$1"; }
off_screen() { ! on_screen "$1"; }
shows() { await 10 on_screen "$1" || { screen && false; }; }
hides() { await 10 off_screen "$1" || { screen && false; }; }
first_row_is() { screen | grep -A1 '^CONNECTION' | tail -n 1 | grep -q "^$ours$1"; }
starts_with() { await 10 first_row_is "$1" || { screen && false; }; }

# workload NAME FLAG...
workload() { start "$1.log" rdmascope-load --name "$ours$1" --duration 60 --size 4k "${@:2}"; }

# open_top COLUMNS LINES [VARIABLE=VALUE]...: in a shell, which stays to show the terminal's state.
open_top() {
	tmux new-session -d -x "$1" -y "$2" env "${@:3}" bash --norc
	press "stty -g >before; sh -c 'echo \$\$ >pid; exec rdmascope top --interval 0.2 ${top_flags:-}'; stty -g >after" Enter
	shows 'q quit'
	press / "$ours" Enter
	shows "filter: $ours"
}

terminal_is_restored() {
	await 10 test -s after
	same "$(<after)" "$(<before)"
	same "$(tmux display -p '#{alternate_on} #{cursor_flag}')" "0 1"
}

setup() {
	needs_root
	enter_test
	ours=t$((RANDOM % 1000))
}

teardown() {
	tmux kill-server 2>/dev/null || true
	stop_started
}

press_every_key() {
	workload a --rate 100
	workload b --rate 2000
	open_top "$1" "$2"
	starts_with a/soft#0
	shows "^${ours}b/soft#0 .* [12]\.[0-9]+k "

	press r
	starts_with 'b/soft<-'
	press r s s s s s s
	shows 'sort: REQ/s'
	starts_with b/
	press S
	shows 'sort: PORT'
	press Home Enter
	shows "^${ours}a/soft#0  ref client"
	shows '^Stages of the average request, in the last [0-9.]+m?s'
	shows 'remote .*%'
	press End
	shows 'requests/s .*█'
	shows '^ +.*\|[0-9:]{8}$'
	shows 'recv +SUCCESS'
	press Home PageDown PageUp
	shows "^${ours}a/soft#0  ref client"
	press Escape
	shows ^CONNECTION
	press Down Down Up Enter
	shows "^${ours}b/soft#0  ref client"
	press Escape
	shows ^CONNECTION

	press p
	shows PAUSED
	frozen=$(screen)
	sleep 1.1
	same "$(screen)" "$frozen"
	press p
	hides PAUSED

	press '?'
	shows 'Enter +open the chosen connection'
	press '?' / x BSpace b Enter
	hides "${ours}a/"
	shows "^${ours}b/"
	press Escape
	hides 'filter:'
	press q
	terminal_is_restored
}

@test "every key works at 80x24" {
	press_every_key 80 24
}

@test "every key works at 200x50" {
	press_every_key 200 50
}

@test "End holds the details at their end, though they fitted when it was pressed" {
	workload a --rate 100
	open_top 120 100
	starts_with a/soft#0
	press Enter End p
	shows PAUSED
	shows "^${ours}a/soft#0  ref client"
	tmux resize-window -x 120 -y 20
	shows PAUSED # the header and the footer both show only once it has been drawn again
	shows 'q quit'
	hides "^${ours}a/soft#0  ref client"
	hides 'more lines'
	press Up
	shows '2 more lines'
}

@test "a wider window shows more, and any size is survived" {
	workload a --rate 100
	open_top 80 24
	shows 'REQ/s .* P99 FLIGHT OLDEST +ERRS$'
	tmux resize-window -x 200 -y 50
	shows 'PEER +PORT +REQ/s +READ/s WRITE/s +P50 +P99 FLIGHT OLDEST POST/s COMPL/s SGERR MAPERR UNALIGNED'
	for size in '-x 20 -y 5' '-x 2 -y 1' '-x 80 -y 24'; do
		# shellcheck disable=SC2086
		tmux resize-window $size
		press Enter Down Enter
		sleep .3
	done
	shows 'P99 FLIGHT OLDEST +ERRS$'
	has "$(screen | sed -n 24p)" 'q quit'
}

listed() { screen | grep -oE "^${ours}a/soft#[0-9]+"; }
lists_others_than() { [ "$(listed)" != "$1" ]; }

@test "a list that is too long says how many are below, and PgDn passes over none" {
	workload a --rate 600 --conns 60
	open_top 80 24
	shows '^-- 4[0-9] more connections: Down, PgDn --$'
	for _ in {1..9}; do
		page=$(listed)
		echo "$page" >>seen
		on_screen 'more connection' || break
		press PageDown
		await 10 lists_others_than "$page"
	done
	off_screen 'more connection'
	same "$(sort -u seen | wc -l)" 60
}

@test "a request that was already hanging puts its connection first, as stalled" {
	workload a --rate 100
	workload z --rate 1000 --fault stall:1000
	sleep 1.5
	open_top 80 24
	shows 'stalled: a request has waited [2-4]\.[0-9]+s'
	starts_with z/soft#0
}

@test "a bad key shows as an access error at the server, and a disconnect at the client" {
	workload a --rate 2000 --size 64k --fault rkey:1000
	open_top 200 50
	shows 'peer refuses access.*flushes'
	shows 'disconnected'
	has "$(screen | grep -A1 "^${ours}a/soft<-")" 'peer refuses access: REM_ACCESS_ERR .* at [0-9:]{8}, then [0-9]+ flushes'
	has "$(screen | grep -A1 "^${ours}a/soft#0")" 'disconnected: ECONNRESET'
	lacks "$(screen)" WR_FLUSH_ERR
}

@test "at 80 columns names stay apart, a verdict and an event are whole, and faults keep their column" {
	for middle in nqn iqn; do workload "a-long-start-$middle-and-a-long-end" --rate 500 --size 64k --fault rkey:500; done
	open_top 80 30
	shows 'peer refuses access'
	shows '^   .*[0-9]+ flushes'
	shows '^   .*server$'
	shows 'OLDEST .*RECONN +ERRS'
	lacks "$(screen | grep ^CONNECTION)" 'SGERR|MAPERR'
	shows '^….*-nqn.*#0 '
	shows '^….*-iqn.*#0 '
}

@test "a connection's own events are whole too" {
	workload a --rate 500 --size 64k --fault rkey:500
	ours=${ours}a/soft#0 open_top 80 80
	shows 'disconnected'
	press Home Enter
	tmux resize-window -x 50 -y 80
	shows '^  [0-9:.]+ disconnect ECONNRESET \(no cause was$'
	shows '^ +visible\)$'
}

@test "the first cause is still there after recovery" {
	open_top 200 50
	workload a --rate 100
	starts_with a/soft#0
	rdmascope-load --name "${ours}a" --count 150 --rate 100 --fault dma:150
	shows 'mapping fails: sgerr EIO at'
	shows 'recovered; mapping fails: sgerr EIO at'
}

@test "the screen answers during 100,000 errors a second" {
	workload noisy --rate 100000 --fault p2p:1
	open_top 200 50
	shows 'Error events: [0-9]+ reported, [0-9.]+[kM] suppressed'
	press '?'
	await 1 on_screen '^Keys'
}

@test "a flapping port leads a pane that leaves the list its room, and shows in the details" {
	for device in mlx5_{0..9} soft0; do
		make_port "$device" 1 counters/{link_downed,symbol_error}=7
	done
	make_port mlx5_9 1 'state=1: DOWN' 'phys_state=2: Polling' counters/port_rcv_data=7
	for device in vf{0..63}; do make_port "$device" 1 'state=1: DOWN'; done
	workload a --rate 100 --conns 12
	top_flags='--sysfs sys' open_top 80 24
	shows "^${ours}a/soft#9 "
	has "$(screen | grep -A1 '^PORT ')" '^\[mlx5_9:1\] +DOWN/Polling'
	shows '^72 more ports, 0 in trouble, 64 never up'
	press Enter
	shows '^Port \[soft0:1\] ACTIVE'
	shows 'No error or congestion counter is moving'

	put sys/class/infiniband/soft0/ports/1/counters/link_downed 9
	shows '^  link_downed +9  \+2, now'
	lacks "$(screen)" symbol_error
	press Escape p
	shows PAUSED
	has "$(screen | grep -A2 '^PORT ')" '^\[soft0:1\] +ACTIVE .* flapped 1 time, link_downed'
}

@test "NO_COLOR and the C locale give plain ASCII" {
	workload 'é' --rate 500 --fault dma:10
	open_top 80 100 NO_COLOR=1 LC_ALL=C
	shows "^$ours\?/soft#0"
	shows 'mapping fails'
	lacks "$(screen -e)" $'\e\\[3[0-7]m'
	press Enter
	shows 'requests/s .*#'
	same "$(screen | LC_ALL=C tr -d ' -~\n')" ""
}

@test "b adds up by each thing in turn, in the list and in a connection" {
	workload a --rate 500 --op read
	open_top 80 24
	for heading in TARGET PROCESS CGROUP PROCEDURE; do
		press b
		shows "^$heading .* REQ/s"
	done
	shows '^read +ref .* [0-9.]+MiB '
	press Escape / "$ours" Enter Enter b b
	shows "^${ours}a/soft#0  ref client"
	shows "^rdmascope-load\[$(host_pid $!)\] "
}

@test "otherwise trouble is red" {
	workload a --rate 500 --fault dma:10
	open_top 80 24 -u NO_COLOR
	shows 'mapping fails'
	has "$(screen -e)" $'\e\\[31m'
}

@test "any signal restores the terminal" {
	for signal in INT TERM HUP QUIT USR1 SEGV; do
		ulimit -c 0
		open_top 80 24
		kill -$signal "$(<pid)"
		terminal_is_restored
		tmux kill-server
		rm after tmux
	done
}

@test "into a pipe it prints plain text with every column" {
	workload a --rate 1000
	await 10 pgrep -f "name ${ours}a"
	run -0 rdmascope top --interval 0.5 --count 2
	same "$(grep -c '^CONNECTION .* SGERR MAPERR UNALIGNED' <<<"$output")" 2
	has "$output" "^${ours}a/soft#0 +ref +client +soft +\[soft0:1\] +[0-9.]+k? "
	lacks "$output" $'\e'
}

@test "--json gives each screen as one line, with null for what is unknown" {
	workload a --rate 1000
	workload b --rate 1000 --fault dma:10
	await 10 pgrep -f "name ${ours}b"
	run -0 --separate-stderr rdmascope top --json --interval 0.5 --count 3
	same "${#lines[@]}" 3
	has "$(jq -r .time <<<"${lines[2]}")" '^[0-9-]{10}T[0-9:.]{15}Z$'
	of() { jq -c ".connections[] | select(.conn == \"$ours$1\") | $2" <<<"${lines[2]}"; }
	same "$(of a/soft#0 '[.source, .role, .target, .state, .up, .trouble, .verdict, .errors]')" \
		'["ref","client",null,"up",true,false,null,0]'
	same "$(of a/soft#0 '[.requests_per_second > 100, .p50_seconds > 0, .p50_seconds < 1, .credits > 0]')" \
		'[true,true,true,true]'
	same "$(of 'a/soft<-local' .reconnects)" null
	has "$(of b/soft#0 '[.up, .trouble, .verdict]')" '^\[true,true,"mapping fails: sgerr EIO at'
}

@test "with nothing to show it says why, and how to start a workload" {
	run -0 rdmascope top --batch --interval 0.1 --count 1 --device no-such
	has "$output" 'No RDMA connection is visible.*rdmascope-load'
	make_port mlx5_0 1
	run -0 rdmascope top --batch --interval 0.1 --count 1 --sysfs sys --device mlx5_0
	has "$output" 'No RDMA connection is visible.*being looked for'
	lacks "$output" rdmascope-load
	run -0 unprivileged rdmascope top --interval 0.1 --count 1
	has "$output" 'FAILED ref +tracing needs root.*sudo'
}
