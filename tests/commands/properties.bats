#!/usr/bin/env bats
# For random command lines, `rdmascope run` counts what the workload itself reports.
# SEED chooses other command lines, and ROUNDS how many.
load common

KINDS=(p2p dma short-map unaligned post rkey)
OPS=(read write mix null)

# Leaves $flags, and the $count and $size among them. A subshell would reseed RANDOM.
choose_load() {
	local op=${OPS[RANDOM % 4]} kind
	count=$((1 + RANDOM % 3000))
	size=$((2 + (RANDOM * 8 + RANDOM % 8) % (1 << (4 + RANDOM % 15))))
	flags=(--op "$op" --count "$count" --depth $((1 + RANDOM % 64)) --conns $((1 + RANDOM % 6)))
	if [ "$op" = null ]; then size=0; else flags+=(--size "$size"); fi
	for kind in "${KINDS[@]}"; do
		if ((RANDOM % 2)) && [[ $op != null || $kind == post || $kind == rkey ]]; then
			flags+=(--fault "$kind:$((20 + RANDOM % 200))")
		fi
	done
}

# reported WORD: the number that follows WORD at the start of a line of the report, or 0.
reported() { awk -v word="$1" '$1 == word { n = $2 } END { print n + 0 }' report; }

planted() { grep '^planted' report | grep -oE "[0-9]+ $1" | cut -d' ' -f1 | grep . || echo 0; }

# total_is EXPECTED NAME [LABEL=VALUE]...: a series that never occurred may be absent.
total_is() { [ "$1/$(metric m.prom "${@:2}")" = 0/absent ] || metric_is "$1" m.prom "${@:2}"; }

totals_equal_the_report() {
	local failed
	failed=$(reported failed)
	same "$(reported requests)" "$count"
	total_is "$count" requests_total role=client
	total_is "$count" request_duration_seconds_count role=client
	total_is "$failed" request_errors_total role=client
	total_is $(((count - failed) * size)) payload_bytes_total role=client
	total_is "$(reported reconnects)" reconnects_total
	total_is "$(planted p2p)" map_errors_total kind=sgerr errno=EREMOTEIO
	total_is "$(planted dma)" map_errors_total kind=sgerr errno=EIO
	total_is "$(planted short-map)" map_errors_total kind=maperr
	total_is "$(planted unaligned)" alignment_violations_total
	total_is $(($(planted unaligned) * size)) bounced_bytes_total
	total_is "$(planted post)" send_post_errors_total
	total_is "$(planted rkey)" completions_total status=REM_ACCESS_ERR
	total_is 0 requests_in_flight
	metric_is 0 m.prom lost_events_total
}

@test "the tool's totals equal the workload's own" {
	needs_root
	RANDOM=${SEED:-1}
	for ((round = 0; round < ${ROUNDS:-8}; round++)); do
		choose_load
		echo "SEED=${SEED:-1}: rdmascope-load ${flags[*]}"
		rdmascope run --textfile m.prom -- rdmascope-load "${flags[@]}" >report 2>events
		totals_equal_the_report
	done
}
