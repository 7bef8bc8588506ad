# shellcheck shell=bash
# Source inside the guest. A scenario is a function that plants a fault, or none, under an
# application. Its truth is what it planted and what that application saw; the tool has no say in it.
# shellcheck source=../lab/guest.sh
. "$LAB/guest.sh"
# shellcheck source=../lab/faults.sh
. "$LAB/faults.sh"
# shellcheck source=../checks.bash
. "$LAB/../checks.bash"

OTHER=$1 AIDS=$BUILD/tests/aids CALLS=/run/calls
applications=() watchers=()

# Once the modules are loaded.
start_recording() {
	rdmascope export --interval 1 --textfile /run/metrics.prom --record /run/recording >"$OUT/incidents" 2>&1 &
	watchers+=($!)
	await 120 test -s /run/metrics.prom
	trap stop_recording EXIT
	[ -n "$OTHER" ] || return 0
	"$OTHER" top --json >/run/other.jsonl &
	watchers+=($!)
	await 120 test -s /run/other.jsonl
}

stop_recording() {
	kill "${watchers[@]}"
	wait "${watchers[0]}"
	cp -r /run/recording "$OUT"
	[ -z "$OTHER" ] || cp /run/other.jsonl "$OUT"
	dmesg >"$OUT/dmesg"
}

# start OP PATH [SETTING]...: an application that goes on until `stop`, or the scenario's end.
start() {
	"$AIDS/application" "$1" "$2" count=0 span=131072 stride=4096 pause_ms=10 log=1 "${@:3}" >>$CALLS &
	applications+=($!)
}

stop() {
	((${#applications[@]})) || return 0
	kill "${applications[@]}"
	wait "${applications[@]}"
	applications=()
}

# run_for SECONDS OP PATH [SETTING]...
run_for() {
	start "${@:2}"
	sleep "$1"
	stop
}

# call COMMAND...: the command is the application, and one call of it.
call() {
	local from=$EPOCHREALTIME status=0
	"$@" >/dev/null || status=$?
	echo "$from $(awk "BEGIN { print $EPOCHREALTIME - $from }") $status" >>$CALLS
}

# plant CONN BLAME CAUSE: the fault begins now. CONN and CAUSE are regular expressions for the
# connection's name and its verdict. BLAME is fabric, peer or host, as the client should see it.
plant() { planted=$EPOCHREALTIME conn=$1 blame=$2 cause=$3; }

# expect_by_now SEVERITY VERDICT: the worst severity on the latest screen, and one of its verdicts.
expect_by_now() { expected=$(jq -nc --arg severity "$1" --arg verdict "$2" "\$ARGS.named + { time: $EPOCHREALTIME }"); }

# The fault ends now.
mend() { mended=$EPOCHREALTIME; }

# Of the calls that ended after the fault was planted: the first that failed or waited, and so on.
what_the_application_saw() {
	awk -v planted="${planted:-0}" -v mended="${mended:-9e9}" '
		$1 + $2 < planted { usual += $2; before++; next }
		$1 < mended { slowed += $2; during++ }
		$3 { errors++ }
		$2 > longest { longest = $2 }
		($3 || $2 > 2) && (!began || $1 < began) { began = $1 }
		($3 || $2 > 2) && $1 + $2 > ended { ended = $1 + $2 }
		END {
			printf "{\"calls\":%d,\"errors\":%d,\"longest\":%f,\"began\":%.3f,\"ended\":%.3f,\"slowdown\":%f}",
				NR, errors, longest, began, ended, usual && during ? slowed / during * before / usual : 0
		}' $CALLS
}

is_quiet() { ! grep -q '^rdmascope_connection_severity.* [12]$' <(grep -v "${LASTING:-^$}" /run/metrics.prom); }

# scenario healthy|failure|slowdown FUNCTION [ARGUMENT]...
# LASTING matches the connections that stay in trouble for good.
scenario() {
	local from=$EPOCHREALTIME planted='' mended='' conn='' blame='' cause='' expected=null
	echo "== $(date +%T) ${*:2}"
	: >$CALLS
	"${@:2}"
	sleep 2
	[ "$1" = healthy ] || await 45 is_quiet
	stop
	jq -nc --arg kind "$1" --arg name "${*:2}" --arg conn "$conn" --arg blame "$blame" --arg cause "$cause" \
		"\$ARGS.named + { from: $from, to: $EPOCHREALTIME, planted: ${planted:-null}, mended: ${mended:-null},
			expected: $expected, saw: $(what_the_application_saw) }" >>"$OUT/truth.jsonl"
}

# Scenarios for more than one protocol.

# steady OP PATH [SETTING]...: for long enough to learn its latency.
steady() { run_for 18 "$@"; }
briefly() { run_for 9 "$@"; }

bursts() {
	for _ in 1 2 3; do
		run_for 1 "$@" threads=8 pause_ms=0
		sleep 2
	done
}

# under_load SECONDS OP PATH CONN BLAME CAUSE FAULT CURE: the last two are commands.
under_load() {
	start "$2" "$3" pause_ms=50
	sleep 3
	plant "$4" "$5" "$6"
	eval "$7"
	sleep "$1"
	eval "$8"
	mend
}

# struck CONN CAUSE FAULT PATH: one of those in faults.sh that meet a single read. Later reads succeed.
struck() {
	local result seconds status=1
	plant "$1" host "$2"
	read -r _ result seconds _ < <($3)
	[ "$result" != ok ] || status=0
	echo "$EPOCHREALTIME $seconds $status" | awk '{ printf "%.3f %s %s\n", $1 - $2, $2, $3 }' >>$CALLS
	start read "$4" pause_ms=500
}

# refused CONN BLAME CAUSE COMMAND...
refused() {
	plant "$1" "$2" "$3"
	call "${@:4}"
}

# slowed CONN BLAME FAULT AMOUNT [DISK]: under an application that has been running.
slowed() {
	sleep 4
	plant "$1" "$2" 'slower than usual'
	"${@:3}"
	sleep 16
	"$3" 0 "${@:5}"
	mend
}

# A route that leaves by an interface without an RDMA device.
route_without_device() {
	ip link add d1 type dummy
	ip addr add 192.0.2.200/32 dev d1
	ip link set d1 up
	ip route add 192.0.2.201/32 dev d1
}
