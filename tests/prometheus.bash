# shellcheck shell=bash
# A real Prometheus, for the command tests and the lab. It needs checks.bash.

# address_of PID: where it listens, once it does.
address_of() { await 120 listening "$1"; }

listening() { ss -Hltnp | awk -v pid="pid=$1," 'index($0, pid) { print $4; n++ } END { exit !n }'; }

get() { curl --silent --show-error --noproxy '*' --max-time 20 --get "$@"; }

# start_prometheus RULES NODE_EXPORTER INTERVAL: in the current folder. Leaves its address in
# $prometheus, and its pid in $!.
start_prometheus() {
	start_prometheus_with "$1" "$3" "scrape_configs: [{job_name: node, static_configs: [{targets: [\"$2\"]}]}]"
}

# start_prometheus_with RULES INTERVAL LINE...: likewise, with those lines in its configuration.
start_prometheus_with() {
	printf '%s\n' "global: {scrape_interval: $2, evaluation_interval: $2}" "rule_files: [\"$1\"]" "${@:3}" >prometheus.yml
	background prometheus.log prometheus --config.file=prometheus.yml --storage.tsdb.path=data \
		--web.listen-address=127.0.0.1:0
	prometheus=$(address_of $!)
}

query() { get "http://$prometheus/api/v1/query" --data-urlencode "query=$1"; }

# has_data QUERY: does it give a number?
has_data() { query "$1" | jq -e 'any(.data.result[]?; .value[1] != "NaN")' &>/dev/null; }
