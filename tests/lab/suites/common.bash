# shellcheck shell=bash
# What every suite loads, with `load common`. It runs inside the guest.
bats_require_minimum_version 1.5.0
# shellcheck source=../guest.sh
. "$LAB/guest.sh"
# shellcheck source=../faults.sh
. "$LAB/faults.sh"
# shellcheck source=../../checks.bash
. "$LAB/../checks.bash"

# detached COMMAND...: for whatever leaves a process behind, such as nfs_up. Bats waits until
# nobody holds its own descriptors, which are 3 and 4.
detached() { "$@" 3>&- 4>&-; }


# One of each view runs beside a suite, since starting them is slow under emulation. They write
# these files, which stop_views keeps in $OUT.
METRICS=/run/fresh.prom EVENTS=/run/events.json SCREENS=/run/top.txt

start_views() {
	background "$OUT/export.log" rdmascope export --textfile /run/metrics.prom --interval 0.5
	echo $! >/run/views.pids
	background "$SCREENS" rdmascope top --batch --interval 0.7
	echo $! >>/run/views.pids
	background "$OUT/trace.log" sh -c "exec rdmascope trace --json --slower 3s >'$EVENTS'"
	echo $! >>/run/views.pids
	await 120 test -s /run/metrics.prom
	await 120 grep -q Tracing "$OUT/trace.log"
	await 120 grep -q ^sources "$SCREENS"
}

stop_views() {
	cp /run/metrics.prom "$EVENTS" "$SCREENS" "$OUT"
	xargs kill </run/views.pids
}

was_read_after() { awk -v time="$1" '/^rdmascope_last_update/ { exit $2 <= time }' /run/metrics.prom; }

# Takes $METRICS from a reading that began after this call.
fresh() {
	await 20 was_read_after "$EPOCHREALTIME"
	cat /run/metrics.prom >"$METRICS"
}

# total NAME [LABEL=VALUE]...
total() { metric "$METRICS" "$@"; }

# total_is EXPECTED NAME [LABEL=VALUE]...
total_is() { metric_is "$1" "$METRICS" "${@:2}"; }

# Sets the point from which errors() looks.
mark_events() { wc -l <"$EVENTS" >/run/events.mark; }

# The error events since the mark, as "CONN EVENT ERRNO", a line each. One that lacks its path or
# its port comes out whole, and so equals no expectation.
errors() {
	tail -n +$(($(</run/events.mark) + 1)) "$EVENTS" | jq -r 'select(.event != "slow") |
		if .port == 1 and (.device | test("^rxe")) and (.path | test("^192.*->192"))
		then "\(.conn) \(.event) \(.errno // .status // .count)" else . end'
}

# errors_are LINE...: in any order, and no others on any connection.
errors_are() { same "$(errors | sort)" "$(printf '%s\n' "$@" | sort)"; }

verdict_of() {
	tail -n 100 "$SCREENS" |
		awk -v conn="$1" 'found { verdict = $1 == "`" ? $0 : "" } { found = $1 == conn } END { print verdict }'
}

has_verdict() { has "$(verdict_of "$1")" "$2"; }

# verdict_is CONN REGEX: on the latest screen of `top`, or soon.
verdict_is() { await 10 has_verdict "$1" "$2"; }

# In the maps of all the views.
accounts_left_are() { same "$(bpftool map dump name accounts | grep -c '"serial":')" "$1"; }
