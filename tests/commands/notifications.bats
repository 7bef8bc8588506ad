#!/usr/bin/env bats
# The shipped rules and inhibitions, in a real Prometheus and Alertmanager. The hosts serve what
# `export` makes of simulated recordings. Time runs SPEED times as fast as the files say.
load common
load ../prometheus

SPEED=${SPEED:-30}

# hurry FILE: prints it with its waits shortened.
hurry() {
	perl -pe 's/(for: |group_wait: |\[|:|offset )(\d+)([sm])\b/$1 . int($2 * ($3 eq "m" ? 60000 : 1000) \/ '"$SPEED"') . "ms"/ge' "$1"
}

# show_at SECONDS: each host serves its metrics as of that time. Their totals go on growing.
show_at() {
	local host
	for host in hosts/node*; do
		rdmascope export --replay "$host" --to "@$((1798156800 + $1))" --textfile "www/${host##*/}.prom"
	done
}

# keep_showing SECONDS: from that time on, until the file `next` names another.
keep_showing() {
	local time=$1
	while :; do
		[ ! -e next ] || { time=$(<next) && rm next; }
		show_at "$((time += 5))"
		sleep "$(awk "BEGIN { print 10 / $SPEED }")"
	done
}

serve_hosts() {
	mkdir www
	show_at 10
	start show.log keep_showing 10
	start httpd.log busybox httpd -f -p "127.0.0.1:$((20000 + RANDOM % 10000))" -h www
	www=$(address_of $!)
	for host in hosts/node*; do
		jq -nc --arg www "$www" --arg host "${host##*/}" \
			'{targets: [$www], labels: {instance: $host, __metrics_path__: "/\($host).prom"}}'
	done | jq -s . >targets.json
}

# Each notification becomes a line of the file `notifications`.
start_alertmanager() {
	cat >receive <<-'END'
		length=$(sed -un '/^\r$/q; s/^Content-Length: \([0-9]*\).*/\1/p')
		head -c "$length" | jq -c . >>notifications
		printf 'HTTP/1.0 200 OK\r\n\r\n'
	END
	touch notifications
	start socat.log socat TCP-LISTEN:0,bind=127.0.0.1,fork 'EXEC:bash receive'
	{
		hurry "$ROOT/tools/dist/alertmanager.yml"
		echo "    webhook_configs: [{url: 'http://$(address_of $!)/'}]"
	} >alertmanager.yml
	start alertmanager.log env -u HTTP_PROXY -u http_proxy prometheus-alertmanager --config.file=alertmanager.yml \
		--storage.path=silences --web.listen-address=127.0.0.1:0 --cluster.listen-address=
	alertmanager=$(address_of $!)
}

# watch_fleet CLIENTS FAULT: each has two servers. It returns once they are seen to be well.
watch_fleet() {
	CLIENTS_ONLY=1 simulate hosts "$1" 2 2 1500 "$2"
	serve_hosts
	start_alertmanager
	hurry "$ROOT/tools/dist/alerts.yml" >alerts.yml
	start_prometheus_with alerts.yml "$((60000 / SPEED))ms" \
		"scrape_configs: [{job_name: node, file_sd_configs: [{files: [targets.json]}]}]" \
		"alerting: {alertmanagers: [{static_configs: [{targets: ['$alertmanager']}]}]}"
	started+=($!)
	await 300 has_data "min(rdmascope:server:clients) == $1"
}

held_back() {
	get "http://$alertmanager/api/v2/alerts" | jq -e "map(select(.status.inhibitedBy != [])) | length >= $1" >/dev/null
}

# Long enough for every group of alerts to have been sent.
wait_out_the_groups() { sleep "$((330 / SPEED))"; }

notified() { jq -r '.alerts[].labels | "\(.alertname) \(.severity) \(.server // .instance)"' notifications; }

@test "a dead server with 50 clients sends one notification" {
	watch_fleet 50 power:0:600:900
	echo 620 >next
	await 300 held_back 200
	wait_out_the_groups
	same "$(wc -l <notifications) $(notified)" '1 RdmascopeServerInTrouble critical 198.19.0.1'
	same "$(jq -r .commonAnnotations.summary notifications)" '198.19.0.1: 50 of its 50 active clients are in trouble'
}

@test "so does a client that is cut off from its servers" {
	watch_fleet 5 cut:2:600:900
	echo 620 >next
	await 300 held_back 8
	wait_out_the_groups
	same "$(wc -l <notifications) $(notified)" '1 RdmascopeClientInTrouble critical node3'
}
