# shellcheck shell=bash
# A service of the test's own, on the socket $SOCKET, which any user can reach.

service_setup() {
	needs_root
	enter_test
	ours=t$((RANDOM % 1000))
	public=$(mktemp -dp /tmp)
	chmod 755 "$public"
	SOCKET=$public/socket
}

service_teardown() {
	tmux kill-server 2>/dev/null || true
	stop_started
	rm -r "$public"
}

tmux() { command tmux -f /dev/null -S "$BATS_TEST_TMPDIR/tmux" "$@" 3>&- 4>&-; }

answers() {
	local status=0
	rdmascope status --socket "$SOCKET" >status.txt 2>&1 || status=$?
	((status < 3)) || { cat status.txt service.log >&2 && false; }
}

# serve [FLAG...]: leaves its pid in $service.
serve() {
	start service.log rdmascope export --socket "$SOCKET" "$@"
	service=$!
	await 30 answers
}

stop_service() { kill "$service" && wait "$service"; }

# workload NAME FLAG...
workload() { start "$1.log" rdmascope-load --name "$ours$1" --duration 120 --size 4k --rate 200 "${@:2}"; }

# status_is CODE [ARGUMENT...]
status_is() {
	local status=0
	rdmascope status --socket "$SOCKET" "${@:2}" >status.txt || status=$?
	same "$status" "$1"
}
