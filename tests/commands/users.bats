#!/usr/bin/env bats
# An unprivileged user cannot disturb what the service says of root, or of another user.
load common

ALICE=60001 BOB=60002

setup() {
	needs_root
	enter_test
	public=$(mktemp -dp /tmp)
	chmod 755 "$public"
	install -m 755 "$BUILD"/rdmascope-load "$BUILD"/tests/aids/{connections,named,mappings} "$public"
}

teardown() {
	stop_started
	[ -z "${public:-}" ] || rm -r "$public"
}

# start_as UID PROGRAM ARGUMENT...
start_as() { start "$1-$2.log" setpriv "--reuid=$1" "--regid=$1" --clear-groups "$public/$2" "${@:3}"; }

serving() {
	start export.log rdmascope export --textfile m.prom --record night "$@"
	exporter=$!
	start holder.log "$public/connections" 1 held holder
	await 20 metric_is 1 m.prom connection_up conn=holder
}

@test "a user who takes root's name, or another user's, gets a series of their own" {
	serving --interval 0.1
	start root.log "$public/connections" 1 held db
	start_as $ALICE connections 2 held db
	start_as $BOB connections 4 held db
	await 10 metric_is 7 m.prom requests_total conn=db
	metric_is 2 m.prom requests_total conn=db uid=$ALICE
	metric_is 4 m.prom requests_total conn=db uid=$BOB
	grep -qxF 'rdmascope_requests_total{source="ref",role="client",conn="db",op="read"} 1' m.prom
	same "$(repeated_series m.prom)" ""
	kill "$exporter" && wait "$exporter"
	same "$(rdmascope top --json --replay night | tail -n 1 | jq -c '[.connections[] | select(.conn == "db").uid] | sort')" "[0,$ALICE,$BOB]"
	rdmascope export --replay night --textfile replayed.prom
	metric_is 2 replayed.prom requests_total conn=db uid=$ALICE
}

@test "root in a user's own namespace is that user" {
	serving --interval 0.1
	start alice.log setpriv --reuid=$ALICE --regid=$ALICE --clear-groups unshare --map-root-user "$public/connections" 1 held inner
	await 10 metric_is 1 m.prom requests_total conn=inner uid=$ALICE
}

@test "5,000 names of one user are summed under one, exactly, in a small textfile" {
	serving --interval 0.2
	start_as $ALICE connections 5000 held 'name#'
	await 20 metric_is 5000 m.prom requests_total uid=$ALICE
	metric_is 65 m.prom connection_info uid=$ALICE
	metric_is 4936 m.prom requests_total uid=$ALICE conn=other
	metric_is 4936 m.prom lost_events_total reason=user_budget
	between 1 "$(stat -c %s m.prom)" 1000000
	start_as $BOB connections 1 held own
	await 10 metric_is 1 m.prom requests_total conn=own uid=$BOB
}

@test "a user who would fill the kernel's table leaves room for root" {
	serving --interval 0.5
	start_as $ALICE connections 34000 held greedy
	await 20 grep -q held "$ALICE-connections.log"
	start root.log "$public/connections" 1000 held late
	await 20 metric_is 1000 m.prom requests_total conn=late
	metric_is 0 m.prom lost_events_total reason=table_full
	metric_exceeds $((34000 - 1 - $(metric m.prom requests_total conn=greedy))) m.prom lost_events_total reason=user_budget
}

@test "a user's flood of incidents takes neither root's lines of the log nor its recording" {
	serving --interval 0.05 --keep 2M
	start_as $ALICE rdmascope-load --name flood --conns 200 --rate 20000 --duration 60 --fault dma:3
	await 20 grep -q '^opened: .*flood' export.log
	"$public/rdmascope-load" --name first --duration 1 --rate 200 --fault dma:20 >/dev/null
	await 20 grep -q '^closed after .*: first/soft#0 ref client' export.log
	between 1 "$(grep -c "(uid $ALICE)" export.log)" 15
	between 1 "$(zstdcat night/*.zst | wc -c)" 6000000
	has "$(rdmascope report night)" '^   On .* first/soft#0 ref client'
}

cpu_ticks() { awk '{ print $14 + $15 }' "/proc/$1/stat"; }

# Each inspection goes on where the budget ended the one before, so nothing has been lost.
@test "a program with more new libraries than one inspection can parse is no loss" {
	for i in $(seq 1000); do cp "$BUILD/tests/aids/mock_verbs/libibverbs.so.1" "$public/lib$i.so"; done
	serving --interval 0.1
	ln -s "$(command -v env)" "$public"
	start_as $ALICE env "LD_PRELOAD=$(echo "$public"/lib*.so)" "$public/connections" 1 held many
	await 20 metric_is 1 m.prom connection_up conn=many
	sleep 1 # for the next two inspections, which a user's budget allows at once
	metric_is 0 m.prom lost_events_total source=ref reason=user_budget
}

# bats test_tags=cost
@test "30,000 mappings of code cost under 2% of a core, and root's next program is found" {
	serving
	start_as $ALICE mappings 30000
	await 20 grep -q mapped "$ALICE-mappings.log"
	before=$(cpu_ticks "$exporter")
	sleep 10
	between 0 $(($(cpu_ticks "$exporter") - before)) "$(getconf CLK_TCK) * 10 * 0.02"
	start root.log "$public/named" next 1000
	await 15 metric_exceeds 0 m.prom requests_total conn=next
}
