#!/usr/bin/env bats
# The shipped alerts, in a real Prometheus that scrapes a real node_exporter. They take a minute to
# fire, so the outages are planted first, and the last tests judge them.
# kernels: -
# matrix: 6.12
load common
load nvme
load ../../prometheus

PULLED=192.0.2.11/pulled HALVED=192.0.2.12/halved

# subsystem_up NAME N...: the disks are numbered after their first controllers.
subsystem_up() {
	local path
	NQN=$1 nvme_subsystem_up
	for path in "${@:2}"; do NQN=$1 nvme_path_up "$path"; done
}

serve_metrics() {
	background node.log prometheus-node-exporter --web.listen-address=127.0.0.1:0 --web.disable-exporter-metrics \
		--collector.disable-defaults --collector.textfile --collector.textfile.directory=/run/textfiles
	# A scrape may take no longer than the interval, and one that fails starts each alert's minute again.
	start_prometheus "$LAB/../../tools/dist/alerts.yml" "$(address_of $!)" 5s
	export prometheus
}

setup_file() {
	subsystem_up pulled 11
	subsystem_up halved 12 13
	subsystem_up sound 14 15
	mkdir /run/textfiles /run/prometheus
	ln -s ../metrics.prom /run/textfiles/
	cd /run/prometheus || return
	start_export
	serve_metrics
	soon_is 2 connection_info target=/dev/nvme3n1
	NQN=pulled pull 11
	NQN=halved pull 12
	start_application read /dev/nvme0n1
	await 60 has_data 'rdmascope_connection_up == 0'
}

teardown_file() {
	cp /run/prometheus/*.log "$OUT"
	query '{__name__=~"up|scrape_duration_seconds|node_textfile_scrape_error"}[10m]' >"$OUT/scrapes.json"
	stop_views
}

# alerts_are NAME LABEL VALUE...: that label of each one that fires, sorted. It asks seldom,
# since under emulation asking takes the time that Prometheus needs.
alerts_are() {
	sleep 2
	same "$(query "ALERTS{alertstate=\"firing\",alertname=\"Rdmascope$1\"}" |
		jq -r --arg name "$2" '.data.result[].metric[$name]' | sort | xargs)" "${*:3}"
}

screen_has() { has "$(tmux capture-pane -p)" "$1"; }

@test "the detail view names the controller and its ANA state" {
	nvme_ana 15 non-optimized
	detached tmux new-session -d -x 160 -y 60 rdmascope top
	await 90 screen_has 192.0.2.15/sound
	tmux send-keys / 192.0.2.15 Enter Enter
	await 20 screen_has 'controller nvme4, ANA non-optimized'
	tmux send-keys q
}

@test "pulling a target fires the stalled and the down alert" {
	await 120 alerts_are Stalled conn "$PULLED"
	await 30 alerts_are ConnectionDown conn "$PULLED"
}

@test "losing one of two paths fires only the redundancy alert" {
	await 120 alerts_are RedundancyLost target /dev/nvme1n1
	has_data "absent(ALERTS{conn=\"$HALVED\"})"
}

@test "the sound target raises nothing, and no source has failed" {
	has_data 'count(rdmascope_connection_up{conn=~".*/sound"} == 1) == 2'
	has_data 'max(rdmascope_source_failed) == 0'
	has_data 'absent(count_over_time(ALERTS{conn=~".*/sound"}[10m]))'
	has_data 'absent(count_over_time(ALERTS{target="/dev/nvme3n1"}[10m]))'
}
