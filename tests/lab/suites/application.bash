# shellcheck shell=bash
# What the application saw, and whether rdmascope agrees. Its reports since mark_metrics add up in $SEEN.
SEEN=/run/seen.prom

# application read|write|mixed PATH [SETTING=NUMBER]...: see tests/aids/application.c.
application() { "$BUILD/tests/aids/application" "$@" >>"$SEEN"; }

# The same in the background, until finish_application or stop_application. Several may run at once.
start_application() {
	"$BUILD/tests/aids/application" "$@" >>"$SEEN" 3>&- 4>&- &
	applications+=($!)
}

finish_application() {
	local pid
	for pid in "${applications[@]}"; do
		await 90 has_ended "$pid" || return
		wait "$pid"
	done
	applications=()
}

stop_application() { kill "${applications[@]}" && finish_application; }

seen() { metric "$SEEN" "$@"; }

# disks_hold COUNT DISK...: has the block layer that many requests at their drivers?
disks_hold() {
	local disk reads writes sum=0
	for disk in "${@:2}"; do
		read -r reads writes <"/sys/block/$disk/inflight"
		sum=$((sum + reads + writes))
	done
	((sum == $1))
}

# counts_in LABELS FILE [EARLIER_FILE]: the reads, writes, bytes and errors of the series that have
# LABELS, less the earlier ones. A line for each that is not 0.
counts_in() {
	awk -v label="${1/=/=\"}" -v now="$2" '
		/^rdmascope_(requests|payload_bytes|request_errors)_total/ && index($0, label (label ? "\"" : "")) &&
		match($0, /(op|direction)="(read|write)"|errno="[A-Z0-9]+"/) {
			count[substr($0, RSTART, RLENGTH)] += FILENAME == now ? $NF : -$NF
		}
		END { for (key in count) if (count[key]) printf "%s %.0f\n", key, count[key] }' "${@:2}" | sort
}

# counts_are_the_applications LABEL=VALUE: since the mark, and nothing is left in flight.
counts_are_the_applications() {
	local expected
	expected=$(counts_in "" "$SEEN")
	fresh
	has "$expected" '^op='
	same "$(counts_in "$1" "$METRICS" /run/before.prom)" "$expected"
	soon_is 0 requests_in_flight "$1"
}

# waits_are_the_applications LABEL=VALUE: the sum of the reads' durations. The application's clock also
# runs while its thread waits for a CPU, which under emulation can be long.
waits_are_the_applications() {
	local seconds
	seconds=$(seen request_duration_seconds_sum op=read)
	between "$seconds - 0.4 * $(seen requests_total op=read)" \
		"$(gain request_duration_seconds_sum "$1" op=read)" "$seconds + 0.05"
}

# are_waiting COUNT CONN: that many are in flight on the connection, and the oldest has waited 2 s, or soon will have.
are_waiting() {
	soon_is "$1" requests_in_flight "conn=$2"
	await 10 metric_exceeds 2 /run/metrics.prom oldest_request_age_seconds "conn=$2"
}

# latency_is_the_planted_delay DISK CONN. A timer may fire a tick early.
latency_is_the_planted_delay() {
	local floor="4 * ($SLOW_MS - 10) / 1000"
	application read "$1" "from=$SLOW" threads=2 count=2
	counts_are_the_applications "conn=$2"
	between "$floor" "$(gain request_duration_seconds_sum "conn=$2" op=read)" \
		"$(seen request_duration_seconds_sum op=read)"
	between "$floor" "$(gain stage_seconds_total "conn=$2" stage=remote)" 60
	has "$(<"$METRICS")" '_bucket.*le="0.524288"'
	same "$(gain request_duration_seconds_bucket "conn=$2" op=read le=0.524288)" 0
}

# The pid of the first one that runs.
first_application() { echo "${applications[0]}"; }
