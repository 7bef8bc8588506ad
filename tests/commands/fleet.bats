#!/usr/bin/env bats
# What tools/dist ships, against the real node_exporter, Prometheus and systemd-analyze.
load common
load ports
load ../prometheus

FLEET=$ROOT/tools/dist
UNIT=$FLEET/rdmascope.service
NAME=fleet-$$
AS_NOBODY=(setpriv --reuid=65534 --regid=65534 --clear-groups)

teardown() {
	stop_started
	[ -z "${public:-}" ] || rm -r "$public"
}

# Leaves in $public a folder that any user can reach, as the test's own is not.
make_public() {
	needs_root
	public=$(mktemp -dp /tmp)
	chmod 755 "$public"
}

# serve_textfile [FLAG...]: starts export and an unprivileged node_exporter, whose address it leaves
# in $node.
serve_textfile() {
	make_public
	umask 077
	start export.log rdmascope export --textfile "$public/rdmascope.prom" --interval 0.01 "$@"
	start node.log "${AS_NOBODY[@]}" prometheus-node-exporter --web.listen-address=127.0.0.1:0 \
		--web.disable-exporter-metrics --collector.disable-defaults --collector.textfile \
		--collector.textfile.directory="$public"
	node=$(address_of $!)
	await 20 test -f "$public/rdmascope.prom"
}

fires() { has_data "ALERTS{alertname=\"$1\",alertstate=\"firing\",conn=~\"$2/.*\"}"; }

# The queries of panels and variables, filled in as Grafana would.
dashboard_queries() {
	jq -r '(.. | .expr? // empty), (.templating.list[] | select(.type == "query").query)' \
		"$FLEET/dashboard.json" |
		sed -E 's/^label_values\((.*), ([a-z]+)\)$/count by (\2) (\1) unless on (\2) vector(0)/
			s/[$]__(rate_interval|range)/1m/g; s/[$]source/ref/g; s/[$]role/client/g
			s/[$]instance/'"$node/g; s/[$]conn/$NAME-bad.*/g"
}

@test "each alert fires when it should, and only then" {
	promtool check rules --lint-fatal "$FLEET/alerts.yml"
	promtool test rules "$BATS_TEST_DIRNAME/alerts.test.yml"
	while read -r alert; do
		has "$(<"$BATS_TEST_DIRNAME/alerts.test.yml")" "alertname: $alert\$"
		has "$(<"$ROOT/docs/fleet.md")" "^\| .$alert. \|"
	done < <(sed -n 's/.*- alert: //p' "$FLEET/alerts.yml")
}

@test "node_exporter never meets a torn or unreadable file" {
	start load.log rdmascope-load --name "$NAME" --conns 16 --rate 500 --duration 120
	serve_textfile
	await 20 metric_exceeds 0 "$public/rdmascope.prom" requests_total "conn=$NAME/soft#15"
	twenty_versions_scraped() {
		for _ in {1..10}; do
			get "http://$node/metrics" | grep -E '^node_textfile_scrape_error|^rdmascope_last' >>seen
			echo scrape >>seen
		done
		(($(grep ^rdmascope_last seen | sort -u | wc -l) >= 20))
	}
	await 60 twenty_versions_scraped
	same "$(grep -cx 'node_textfile_scrape_error 0' seen)" "$(grep -cx scrape seen)"
	same "$(grep -c ^rdmascope_last seen)" "$(grep -cx scrape seen)"
}

@test "Prometheus alerts on planted faults alone, and answers every query of the dashboard" {
	start good.log rdmascope-load --name "$NAME-good" --rate 200 --duration 300
	start bad.log rdmascope-load --name "$NAME-bad" --rate 200 --duration 300 --fault p2p:23 \
		--fault dma:29 --fault short-map:31 --fault unaligned:7 --fault post:37 --fault rkey:41
	make_port bad_0 1 counters/{port_xmit_data,port_rcv_data,symbol_error,port_xmit_wait}=0 counters/link_downed=255
	make_port bad_0 2 'state=1: DOWN' counters/port_rcv_data=5
	start raise.log keep_raising "$P"/../1/counters/{symbol_error,port_xmit_wait}
	serve_textfile --sysfs sys --cgroups
	start_prometheus "$FLEET/alerts.yml" "$node" 1s
	started+=($!)
	await 60 has_data 'ALERTS{alertname="RdmascopeLinkErrors",device="bad_0",counter="symbol_error"}'
	for alert in MapErrors TransportErrors ReconnectLoop; do
		await 60 fires "Rdmascope$alert" "$NAME-bad"
	done
	mapfile -t queries < <(dashboard_queries)
	((${#queries[@]} > 30))
	for query in "${queries[@]}"; do
		# Nothing here pauses, is slow for long, or has a mount or a server. Those need only be valid.
		[[ ! $query =~ rdmascope:|_pause_|_slow|_target_paths|_nfs_mount ]] || query+=' or vector(0)'
		await 20 has_data "$query"
	done
	has_data "rate(rdmascope_requests_total{conn=\"$NAME-good/soft#0\"}[1m]) > 0"
	run -1 has_data "ALERTS{conn=~\"$NAME-good/.*\"}"
	has_data 'max_over_time(node_textfile_scrape_error[5m]) == 0'
}

@test "a remote port's file can lie beside export's" {
	make_port mlx5_0 1 counters/symbol_error=12
	serve_textfile --sysfs sys
	"$ROOT/tests/ibsim" rdmascope ports --lid 2 --textfile "$public/lid2.prom"
	"$ROOT/tests/ibsim" rdmascope ports --lid 3 --textfile "$public/lid3.prom"
	same "$(repeated_series "$public"/*.prom)" ""
	get "http://$node/metrics" >scrape
	has "$(<scrape)" '^node_textfile_scrape_error 0$'
	metric_is 12 scrape port_errors_total device=mlx5_0 counter=symbol_error
	metric_exceeds 0 scrape port_transmit_bytes_total lid=2
	metric_exceeds 0 scrape port_transmit_bytes_total lid=3
	log_lacks node.log level=error
}

@test "the alerts read only metrics that exist" {
	names=$(grep -oP 'rdmascope_\K\w+' "$FLEET/alerts.yml" | sort -u)
	for name in $names; do
		has "$(metrics_in_code)" "^$name,"
	done
}

@test "systemd accepts the unit, and finds it hardened" {
	sed "s|/usr/bin/rdmascope|$BUILD/rdmascope|" "$UNIT" >rdmascope.service
	run -0 systemd-analyze verify ./rdmascope.service
	log_lacks <(echo "$output") rdmascope
	systemd-analyze security --offline=true --threshold=45 ./rdmascope.service
}

@test "the unit keeps the host's view of mounts, processes and devices" {
	lacks "$(<"$UNIT")" '^(Protect|Private|Proc|Root|Mount|Temporary|Dynamic|[A-Za-z]*(Paths|Directory)=)'
}

# export_with CAPABILITY...: one textfile, written as root with no other capability.
export_with() {
	local set=("${@/#CAP_/+}") IFS=,
	rm -f "$public/out/m.prom"
	setpriv --no-new-privs --inh-caps=-all --bounding-set="-all,${set[*],,}" \
		"$public/rdmascope" export --textfile "$public/out/m.prom" --interval 0.5 --count 1 &&
		metric_exceeds 0 "$public/out/m.prom" requests_total "conn=$NAME/soft#0"
}

@test "the unit's capabilities are enough for another user's load and folder, and none is spare" {
	make_public
	install -m 755 "$BUILD/rdmascope" "$public"
	# A copy of its own, since probes are attached to a file whichever process shows it to us.
	install -m 700 -o 65534 "$BUILD/rdmascope-load" "$public"
	install -d -m 755 -o 65534 "$public/out"
	start load.log "${AS_NOBODY[@]}" "$public/rdmascope-load" --name "$NAME" --rate 200 --duration 120
	read -ra capabilities < <(sed -n 's/^CapabilityBoundingSet=//p' "$UNIT")
	await 30 export_with "${capabilities[@]}"
	for spared in "${!capabilities[@]}"; do
		run ! export_with "${capabilities[@]:0:spared}" "${capabilities[@]:spared+1}"
		has "$output" 'is absent|Permission denied'
	done
}
