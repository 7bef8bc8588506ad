# shellcheck shell=bash
# What rdmascope says. One of each view runs beside a suite, since starting them is slow under
# emulation. They write these files, which stop_views keeps in $OUT.
METRICS=/run/fresh.prom EVENTS=/run/events.json SCREENS=/run/top.txt

start_export() {
	background "$OUT/export.log" rdmascope export --textfile /run/metrics.prom --interval 0.5 ${EXPORT_FLAGS:+"$EXPORT_FLAGS"}
	echo $! >/run/export.pid
}

start_top() {
	background "$SCREENS" rdmascope top --batch --interval 0.7 ${TOP_FLAGS:+"$TOP_FLAGS"}
	echo $! >/run/top.pid
}

start_trace() {
	background "$OUT/trace.log" sh -c "exec rdmascope trace --json --slower 3s >'$EVENTS'"
	echo $! >/run/trace.pid
}

# start_views [export|top|trace]...: all three by default.
# shellcheck disable=SC2120
start_views() {
	local view
	(($#)) || set -- export top trace
	for view; do "start_$view"; done
	for view; do
		case $view in
		export) await 300 test -s /run/metrics.prom ;;
		top) await 300 grep -q ^sources "$SCREENS" ;;
		trace) await 300 grep -q Tracing "$OUT/trace.log" ;;
		esac
	done
}

# view_pid export|top|trace
view_pid() { echo "$(<"/run/$1.pid")"; }

stop_views() {
	dmesg >"$OUT/dmesg"
	cp /run/metrics.prom "$EVENTS" "$SCREENS" "$OUT" 2>/dev/null || true
	cat /run/{export,top,trace}.pid 2>/dev/null | xargs kill 2>/dev/null || true
}

# In the maps of all the views.
stats_in_overflow() { bpftool map dump name stats_overflow | grep -c '"serial":'; }
stats_in_slots() {
	bpftool -j map show | jq '.[] | select(.name // "" | endswith(".bss")).id' |
		xargs -n 1 bpftool map dump id | grep -c '"slot": [1-9]'
}
stats_left_are() { same $(($(stats_in_slots) + $(stats_in_overflow))) "$1"; }

# Metrics.

# was_read_after TIME [FILE]
was_read_after() { awk -v time="$1" '/^rdmascope_last_update/ { exit $2 <= time }' "${2:-/run/metrics.prom}"; }

# Takes $METRICS from a reading that began after this call.
fresh() {
	await 20 was_read_after "$EPOCHREALTIME"
	cat /run/metrics.prom >"$METRICS"
}

# total NAME [LABEL=VALUE]...
total() { metric "$METRICS" "$@"; }

# total_is EXPECTED NAME [LABEL=VALUE]...
total_is() { metric_is "$1" "$METRICS" "${@:2}"; }

# soon_is EXPECTED NAME [LABEL=VALUE]...: for a gauge, which may trail the kernel by a reading or two.
soon_is() { await 10 metric_is "$1" /run/metrics.prom "${@:2}"; }

# Sets the point from which gain() counts, and from which the application's reports do.
mark_metrics() {
	fresh
	cp "$METRICS" /run/before.prom
	: >"$SEEN"
}

# The series at the mark, without those of connections that are no longer listed. A closed
# connection goes after 5 minutes. Any other series that vanishes makes the gain negative.
series_at_mark() {
	awk '{ conn = match($0, /conn="[^"]*"/) ? substr($0, RSTART, RLENGTH) : "" }
		NR == FNR { listed[conn] = 1; next } conn in listed' "$METRICS" /run/before.prom
}

# gain NAME [LABEL=VALUE]...: since the mark. Prints "absent", and fails, if there is no such series.
gain() {
	awk -v now="$(total "$@")" -v before="$(metric <(series_at_mark) "$@")" \
		'BEGIN { if (now == "absent") { print now; exit 1 } printf "%.15g\n", now - before }'
}

# errors_gained [LABEL=VALUE]...: each errno's series begins with its first failed request.
errors_gained() { gain request_errors_total "$@" | sed 's/^absent$/0/'; }

# nothing_is_lost FILE: from 7.0 on a kernel may skip a program that it has preempted.
nothing_is_lost() {
	local excused=0 release
	release=$(uname -r)
	((${release%%.*} < 7)) || excused=$(metric "$1" lost_events_total reason=recursion)
	metric_is "$excused" "$1" lost_events_total
}

# Events.

# Has `trace` printed, or counted as suppressed, each error event that $METRICS counts?
trace_has_caught_up() {
	awk '
		function after(key, rest) { rest = substr($0, index($0, key) + length(key)); sub(/".*/, "", rest); return rest }
		/^rdmascope_error_events_total/ { owed[after("conn=\"")] += $NF }
		/^\{/ && !/"event":"slow"/ { owed[after("\"conn\":\"")] -= /"event":"suppressed"/ ? after("\"count\":") : 1 }
		END { for (conn in owed) if (owed[conn] > 0) { print "trace owes " conn " " owed[conn]; late = 1 } exit late }
	' "$METRICS" "$EVENTS" >&2
}

# As `fresh`, and then $EVENTS is complete up to that reading. Without this, a `trace` that is dead
# or late looks like one that found nothing.
await_trace() {
	! has_ended "$(view_pid trace)" || { echo "trace has died" >&2 && return 1; }
	fresh && await 20 trace_has_caught_up
}

# Sets the point from which errors() looks.
mark_events() { wc -l <"$EVENTS" >/run/events.mark; }

# The error events since the mark, as "CONN EVENT ERRNO", a line each. One that lacks its path or,
# at level full, its port comes out whole, and so equals no expectation.
errors() {
	tail -n +$(($(</run/events.mark) + 1)) "$EVENTS" | jq -r 'select(.event != "slow") |
		if if env.LEVEL == "full" then .port == 1 and (.device | test("^rxe")) and (.path | test("^192.*->192"))
			else .path | test("->192") end
		then "\(.conn) \(.event) \(.errno // .status // .count)" else . end'
}

# errors_are LINE...: in any order, and no others on any connection.
errors_are() { await_trace && same "$(errors | sort)" "$(printf '%s\n' "$@" | sort)"; }

# Screens.

# verdicts_in CONN: of the screens on stdin, a line for each that has the connection; empty if it has no verdict.
verdicts_in() { awk -v conn="$1" 'found { print $1 == "`" ? $0 : "" } { found = $1 == conn }'; }

verdict_of() { tail -n 200 "$SCREENS" | verdicts_in "$1" | tail -n 1; }

has_verdict() { has "$(verdict_of "$1")" "$2"; }

# verdict_is CONN REGEX: on the latest screen of `top`, or soon.
verdict_is() { await 15 has_verdict "$1" "$2"; }

# Sets the point from which verdicts_of() looks.
mark_screens() { wc -l <"$SCREENS" >/run/screens.mark; }

# verdicts_of CONN: on each screen since the mark.
verdicts_of() { tail -n +$(($(</run/screens.mark) + 1)) "$SCREENS" | verdicts_in "$1" | grep .; }

screens_exceed() { (($(grep -c ^sources "$SCREENS") > $1)); }

# await_screens COUNT: until `top` has drawn that many more.
await_screens() { await 60 screens_exceed $(($(grep -c ^sources "$SCREENS") + $1 - 1)); }

# Longer than the 5 s without news after which a connection may be called recovered.
await_quiet_period() { await_screens 10; }

# in_trouble_are COUNT: on the latest screen.
in_trouble_are() { has "$(grep ^rdmascope "$SCREENS" | tail -n 1)" ", $1 in trouble"; }
