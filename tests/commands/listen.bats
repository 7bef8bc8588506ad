#!/usr/bin/env bats
# `export --listen`, against a real Prometheus.
load common
load ../prometheus

# listening_export FLAG...: leaves its address in $address, and the pid of its HTTP server in $child.
listening_export() {
	start export.log rdmascope export --listen 127.0.0.1:0 "$@"
	exporter=$!
	address=$(address_of $!)
	await 20 scrape
	child=$(pgrep --parent "$exporter" --exact rdmascope-http)
}

scrape() { get --fail --output scraped "http://$address/metrics"; }
code_of() { get --output /dev/null --write-out '%{http_code}' "$@"; }

series_in_prometheus() {
	query '{__name__=~"rdmascope_.*"}' |
		jq -r '.data.result[].metric | del(.instance, .job) | to_entries | map("\(.key)=\(.value)") | sort | join(",")' | sort
}

series_in_textfile() {
	sed -E '/^#/d; s/ [^ ]+$//; s/^(\w+)/__name__="\1"/; s/\{/,/; s/\}$//' m.prom |
		jq -Rr '[scan("(\\w+)=\"([^\"]+)\"") | join("=")] | sort | join(",")' | sort
}

has_same_series() { diff <(series_in_prometheus) <(series_in_textfile) >&2; }

@test "Prometheus gets the same series as the textfile has" {
	needs_root
	start load.log rdmascope-load --name listen --rate 500 --duration 120 --fault dma:29
	listening_export --textfile m.prom --interval 0.5 --cgroups
	await 20 metric_exceeds 0 m.prom map_errors_total conn=listen/soft#0
	start_prometheus "$ROOT/tools/dist/alerts.yml" "$address" 1s
	started+=($!)
	await 30 has_same_series
	between 200 "$(series_in_prometheus | wc -l)" 10000
	kill -STOP "$exporter"
	is_same_text() { scrape && cmp scraped m.prom; }
	await 5 is_same_text
}

@test "its server has no privileges, answers only for /metrics, and is started again" {
	needs_root
	listening_export --interval 0.1
	same "$(awk '/^(Uid|CapEff|CapPrm|Seccomp):/ { print $2 }' "/proc/$child/status" | xargs)" \
		'65534 0000000000000000 0000000000000000 2'
	same "$(code_of "http://$address/") $(code_of --request POST "http://$address/metrics")" '404 501'
	same "$(code_of --head "http://$address/metrics")" 200
	kill -KILL "$child"
	await 10 scrape
	has "$(<export.log)" 'the HTTP server has ended, and is started again'
	kill "$exporter"
	wait "$exporter"
	run ! await 1 scrape
}

@test "more idle connections than it allows keep no scrape out, and are closed" {
	listening_export
	for _ in {1..200}; do exec {fd}<>"/dev/tcp/${address/://}"; done
	get --fail --max-time 3 --output scraped "http://$address/metrics"
	between 100 "$(find "/proc/$child/fd" -lname 'socket:*' | wc -l)" 150
	timeout 20 cat <&"$fd"
}

@test "an address is taken as people type it, or refused with the reason" {
	for address in 9743 localhost ::1:9743 :99999 127.0.0.1:http; do
		run -2 rdmascope export --listen "$address"
		has "$output" 'wants ADDRESS:PORT'
	done
	rdmascope export --listen localhost:0 --interval 0.01 --count 1
	listening_export
	run -1 rdmascope export --listen "$address"
	has "$output" 'cannot listen on .*: Address already in use'
	run -2 rdmascope export --textfile ''
	has "$output" 'needs --textfile, --listen, --socket or --record'
}
