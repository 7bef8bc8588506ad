#!/usr/bin/env bats
# `top` and `trace` by way of the service's socket. tests/unit/tools/service_test.c has the long runs.
load common
# shellcheck source=service.bash
. "$BATS_TEST_DIRNAME/service.bash"

setup() { service_setup; }
teardown() { service_teardown; }

on_screen() { has "$(tmux capture-pane -p)" "$1"; }
after() { tmux send-keys "$1" && await 10 on_screen "$2"; }
ours_in() { jq -c --arg conn "$ours$1/soft#0" ".connections[] | select(.conn == \$conn) | $2"; }
attached() { rdmascope top --socket "$SOCKET" --json "$@"; }
refreshes_in() { zstdcat "$1"/*.zst | grep -c '"settle"'; }

@test "a late top has the service's first cause, without privileges and without BPF" {
	serve
	workload a --fault dma:50
	await 20 status_is 2
	first=$(grep -oE 'sgerr EIO at [0-9:]+' status.txt | head -n 1)
	sleep 2
	run -1 unprivileged rdmascope top --socket "$SOCKET" --count 1
	has "$output" 'cannot ask the service.*permission denied'
	chmod 666 "$SOCKET"
	unprivileged rdmascope top --socket "$SOCKET" --json --count 1 --by user >top.json
	has "$(ours_in a .verdict <top.json)" "$first"
	same "$(jq -r '.feed, (.groups[] | .name, .user)' top.json | xargs)" 'service 0 root'
	strace -f -o calls -e trace=bpf,perf_event_open,connect rdmascope top --socket "$SOCKET" --count 1 >top.txt
	lacks "$(<calls)" 'bpf|perf_event'
	has "$(<top.txt)" ' in trouble  service, totals since [0-9:]+$'
	has "$(unprivileged rdmascope trace --socket "$SOCKET" --duration 7 --conn "${ours}a/*")" ' sgerr EIO '
}

@test "it refreshes each second for a client, and records only its own intervals" {
	workload a
	serve --record night --interval 60
	await 20 test "$(attached --count 1 | ours_in a .up)" = true
	before=$(refreshes_in night)
	attached --count 5 >top.json
	for rate in $(ours_in a .requests_per_second <top.json); do between 100 "$rate" 300; done
	between 3.5 "$(jq -s 'map(.time | (.[:19] + "Z" | fromdate) + ("0" + .[19:-1] | tonumber)) | last - first' top.json)" 5.5
	same "$(refreshes_in night)" "$before"
}

@test "without --socket it asks the unit's service, unless a flag needs its own tracing" {
	mount -t tmpfs none /run
	same "$(rdmascope top --json --count 1 | jq -r .feed)" own
	SOCKET=/run/rdmascope/socket serve
	same "$(rdmascope top --json --count 1 | jq -r .feed)" service
	for flag in --no-service --interval=0.5 --device=x --error-burst=3 --exclude-source=qp --record=night; do
		same "$(rdmascope top --json --count 1 "$flag" | jq -r .feed)" own
		run -2 rdmascope top --socket /run/rdmascope/socket "$flag"
		has "$output" "--socket and .*${flag%=*}.* do not go together"
	done
	has "$(rdmascope trace --duration 0.1 --slower 2s 2>&1)" 'by way of the service'
	lacks "$(rdmascope trace --duration 0.1 --slower 50ms 2>&1)" 'the service'
	has "$(unprivileged rdmascope top --count 1 2>&1)" '^cannot ask the service: permission denied'
	stop_service
	umount /run
}

@test "the screen steps back through the history, returns, and waits for a service that restarts" {
	serve --record night --interval 1
	workload a --fault dma:50
	await 20 status_is 2
	tmux new-session -d -x 80 -y 24 rdmascope top --socket "$SOCKET"
	await 10 on_screen ' , past .* q quit$'
	after , 'in trouble  HISTORY'
	after l 'service, totals since'
	after N 'in trouble  HISTORY'
	on_screen 'mapping fails'
	after p 'service, totals since'
	stop_service
	await 10 on_screen 'OUT OF DATE'
	serve
	await 10 on_screen '1 in trouble  service'
	after , '^No history: the service runs without --record'
}

@test "a restart keeps an incident and its first cause, and the log closes it" {
	serve --record night --interval 1
	workload a --fault dma:50
	load=$!
	await 20 status_is 2
	rdmascope status --socket "$SOCKET" --json | jq -c '.problems[] | [.since[:22], .first_cause]' >before
	start trace.log rdmascope trace --socket "$SOCKET"
	await 10 grep -q Tracing trace.log
	kill -KILL "$service"
	wait "$service" || true
	serve --record night --interval 1
	has "$(rdmascope status --socket "$SOCKET" --json | jq -r '.problems[].first_cause')" "^$(jq -r .[1] before)$"
	await 10 grep -q 'nothing is known from .* no connection to the service' trace.log
	kill "$load"
	await 20 grep -q "^closed after .* ${ours}a/soft#0 ref client" service.log
	has "$(<service.log)" "^open before the restart: ${ours}a/soft#0"
	same "$(rdmascope report night | grep -c "^   On .*: ${ours}a/soft#0 ref client")" 1
}

# Until that child has closed them, it has the descriptors of the socket and of the recording's lock.
@test "it starts again at once, even if it was killed while it started a child" {
	start strace.log strace -f -o calls -e trace=close_range -e inject=close_range:delay_enter=1s \
		sh -c "echo \$\$ >pid; exec rdmascope export --socket $SOCKET --record night"
	await 30 grep -q close_range calls
	kill -KILL "$(<pid)"
	await 10 test ! -e "/proc/$(<pid)/fd/0"
	serve --record night
}

seconds_since() { awk "BEGIN { print $EPOCHREALTIME - $1 }"; }

# Some send without end, some stay silent, and none reads.
start_stuck_clients() {
	for _ in {1..25}; do
		start /dev/null socat -u OPEN:/dev/urandom "UNIX-CONNECT:$SOCKET"
		start /dev/null socat -u OPEN:/dev/null,ignoreeof "UNIX-CONNECT:$SOCKET"
	done
}

has_clients() { (($(ss -Hx src "$SOCKET" | wc -l) >= $1)); }
has_new_textfile() { rm m.prom && await 2 test -s m.prom; }

# bats test_tags=cost
@test "50 stuck clients delay neither the textfile nor a 51st, which has its answer in 100 ms" {
	workload a --conns 16 --rate 5000
	serve --textfile m.prom --interval 0.2
	start_stuck_clients
	await 20 has_clients 50
	for _ in {1..15}; do
		has_new_textfile
		start=$EPOCHREALTIME
		status_is 0
		seconds_since "$start"
	done >took
	between 0 "$(sort -n took | sed -n 8p)" 0.1
	has_clients 50
	same "$(attached --count 2 | ours_in a .up | xargs)" 'true true'
}

@test "a service that has stopped answering, or another program, is given up on" {
	serve
	kill -STOP "$service"
	run -1 timeout 10 rdmascope top --socket "$SOCKET" --count 1
	has "$output" 'it does not answer'
	kill -CONT "$service"
	start other.log socat "UNIX-LISTEN:$public/other,fork" 'SYSTEM:echo hello'
	await 10 test -S "$public/other"
	run -1 rdmascope trace --socket "$public/other"
	has "$output" 'is not the feed of rdmascope'
}

@test "the socket is taken only from a service that has died" {
	serve
	run -1 rdmascope export --socket "$SOCKET"
	has "$output" 'another process serves there'
	answers
	echo precious >file
	run -1 rdmascope export --socket file
	same "$(<file)" precious
	stop_service
	[ ! -e "$SOCKET" ]
}

@test "a folder with the set-group-ID bit gives the recording to its group" {
	install -d -m 2750 -g 65534 "$public/night"
	(umask 077 && rdmascope export --record "$public/night" --interval 0.1 --count 1)
	same "$(stat -c '%g %a' "$public"/night/*.zst "$public/night/rdmascope.lock" | xargs)" '65534 640 65534 600'
	has "$(unprivileged rdmascope report "$public/night")" '^[0-9]+ incident'
}
