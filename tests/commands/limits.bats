#!/usr/bin/env bats
# Many connections: at once, and one after another. docs/limits.md has the limits.
load common

MAX_NAMES=32768

setup() {
	needs_root
	enter_test
}

# measured COMMAND...: traces it. Leaves `said`, the metrics without histograms in m.prom, and the
# tool's greatest memory until the command's end in $peak_kib.
measured() {
	set -o pipefail
	# shellcheck disable=SC2016
	rdmascope run --textfile - -- sh -c '"$@" && grep VmHWM /proc/$PPID/status >peak' - "$@" 2>said |
		LC_ALL=C grep -E '^rdmascope_(requests_total|payload|connection_info|lost)' >m.prom
	read -r _ peak_kib _ <peak
}

@test "10,000 connections at once are each counted exactly" {
	measured rdmascope-load --conns 10000 --depth 1 --op read --size 64 --count 30000
	metric_is 10000 m.prom connection_info role=client
	for role in client server; do
		metric_is 30000 m.prom requests_total role=$role
		metric_is $((30000 * 64)) m.prom payload_bytes_total role=$role
	done
	metric_is 0 m.prom lost_events_total
}

# bats test_tags=cost
@test "100,000 short-lived connections of one name are one exact series" {
	measured connections 100000 brief same
	metric_is 1 m.prom connection_info
	metric_is 100000 m.prom requests_total
	metric_is $((100000 * 512)) m.prom payload_bytes_total
	metric_is 0 m.prom lost_events_total
	((peak_kib < 80 * 1024))
}

# bats test_tags=cost
@test "100,000 names are cut to the limit, in bounded memory, and the loss shows" {
	measured connections 100000 brief 'name#'
	kept=$(metric m.prom connection_info)
	((kept <= MAX_NAMES && kept > MAX_NAMES * 3 / 4))
	metric_is "$kept" m.prom requests_total
	# If the tool gets no CPU for two seconds, some are lost earlier, as table_full.
	metric_exceeds $((100000 - kept - 1)) m.prom lost_events_total
	has "$(<said)" '^ref lost [0-9]+ \(row_limit\)'
	((peak_kib < 200 * 1024))
}

# descend GENERATIONS: runs the load that many generations below its caller.
descend() {
	if (($1 > 1)); then (descend $(($1 - 1)) && :); else rdmascope-load --op null --count 10; fi
}

@test "a process too many generations below run is not counted, and the loss shows" {
	measured bash -c "$(declare -f descend); descend 50"
	metric_is 10 m.prom requests_total role=client
	metric_is 0 m.prom lost_events_total
	measured bash -c "$(declare -f descend); descend 70"
	metric_is absent m.prom requests_total role=client
	has "$(<said)" '^ref lost [0-9]+ \(walk_cut\)'
}
