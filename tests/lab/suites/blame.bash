# shellcheck shell=bash
# What `top --json` says.

start_json() {
	background /run/top.json rdmascope top --json
	echo $! >/run/json.pid
	await 120 test -s /run/top.json
}

stop_json() {
	cat /run/top.json >>"$OUT/top.json"
	kill "$(</run/json.pid)"
}

restart_json() { stop_json && rm /run/top.json && start_json; }

# conn_says CONN JQ_CONDITION: on the latest whole line. The connection is left in /run/conn.json.
conn_says() {
	tail -n 2 /run/top.json | grep '}$' | tail -n 1 | jq -c --arg conn "$1" '.connections[] | select(.conn == $conn)' >/run/conn.json
	has "$(jq "$2" /run/conn.json)" '^true$' || { cat /run/conn.json >&2 && return 1; }
}
