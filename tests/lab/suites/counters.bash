# shellcheck shell=bash
# An exporter without privilege, which so runs at level `counters`.
COUNTERS=/run/nobody/metrics.prom

start_counters() {
	mkdir -m 777 "${COUNTERS%/*}"
	cp "$BUILD/rdmascope" "${COUNTERS%/*}"
	background "$OUT/counters.log" setpriv --reuid=65534 --regid=65534 --clear-groups \
		"${COUNTERS%/*}/rdmascope" export --textfile $COUNTERS --interval 0.5
	echo $! >/run/counters.pid
}

stop_counters() {
	cp $COUNTERS "$OUT/counters.prom"
	kill "$(</run/counters.pid)"
}

# take_counters FILE: from a reading that began after this call. mountstats has requests by op only
# in the histogram, so they are taken from there.
take_counters() {
	await 20 was_read_after "$EPOCHREALTIME" $COUNTERS
	sed '/^rdmascope_requests_total/d; s/^rdmascope_request_duration_seconds_count/rdmascope_requests_total/' $COUNTERS >"$1"
}

mark_counters() { take_counters /run/counters-before.prom; }

# counters_soon_are EXPECTED NAME [LABEL=VALUE]...
counters_soon_are() { await 15 metric_is "$1" $COUNTERS "${@:2}"; }

# counters_are_the_applications LABEL=VALUE: since the mark.
counters_are_the_applications() {
	take_counters /run/counters-now.prom
	same "$(counts_in "$1" /run/counters-now.prom /run/counters-before.prom)" "$(counts_in "" "$SEEN")"
	counters_soon_are 0 requests_in_flight "$1"
}

# counters_are_waiting COUNT CONN
counters_are_waiting() {
	counters_soon_are "$1" requests_in_flight "conn=$2"
	await 10 metric_exceeds 2 $COUNTERS oldest_request_age_seconds "conn=$2"
}
