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

# export_at SECONDS: into a folder of that name. The time of the export would count as stale.
export_at() {
	mkdir "www/$1"
	for host in hosts/node*; do
		rdmascope export --replay "$host" --to "@$((1798156800 + $1))" --textfile "www/$1/${host##*/}.prom"
	done
	sed -i /last_update_timestamp/d "www/$1"/*.prom
}

# show SECONDS: the hosts serve their metrics of that time, and of the next two refreshes, by turns.
show() { echo "$1" >next && mv next shown; }

keep_showing() {
	for ((turn = 0; ; turn++)); do
		ln -sfn "$(($(<shown) + 5 * (turn % 3)))" www/next && mv -T www/next www/now
		sleep "$(awk "BEGIN { print 25 / $SPEED }")"
	done
}

serve_hosts() {
	mkdir www
	for time in 20 25 30 100 105 110; do export_at $time; done
	show 20
	start show.log keep_showing
	start httpd.log busybox httpd -f -p "127.0.0.1:$((20000 + RANDOM % 10000))" -h www
	www=$(address_of $!)
	for host in hosts/node*; do
		jq -nc --arg www "$www" --arg host "${host##*/}" \
			'{targets: [$www], labels: {instance: $host, __metrics_path__: "/now/\($host).prom"}}'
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
	CLIENTS_ONLY=1 simulate hosts "$1" 2 2 120 "$2"
	serve_hosts
	start_alertmanager
	hurry "$ROOT/tools/dist/alerts.yml" >alerts.yml
	start_prometheus_with alerts.yml "$((30000 / SPEED))ms" \
		"scrape_configs: [{job_name: node, file_sd_configs: [{files: [targets.json]}]}]" \
		"alerting: {alertmanagers: [{static_configs: [{targets: ['$alertmanager']}]}]}"
	started+=($!)
	await "$((30 + 900 / SPEED))" has_data "min(rdmascope:server:clients) == $1"
}

# held_back ALERT COUNT: so many alerts of that name fire, and are inhibited.
held_back() {
	same "$(get "http://$alertmanager/api/v2/alerts" --data-urlencode "filter=alertname=$1" |
		jq 'map(select(.status.inhibitedBy != [])) | length')" "$2"
}

# await_held_back CONNECTIONS: only the alerts that last as long as the fault are certain to be seen.
await_held_back() {
	for alert in RdmascopeConnectionDown RdmascopeStalled; do
		await "$((30 + 900 / SPEED))" held_back $alert "$1"
	done
}

# Long enough for every group of alerts to have been sent.
wait_out_the_groups() { sleep "$((360 / SPEED))"; }

notified() { jq -r '.alerts[].labels | "\(.alertname) \(.severity) \(.server // .instance)"' notifications; }

@test "a dead server with 50 clients sends one notification" {
	watch_fleet 50 power:0:60:900
	show 100
	await_held_back 50
	wait_out_the_groups
	same "$(wc -l <notifications) $(notified)" '1 RdmascopeServerInTrouble critical 198.19.0.1'
	same "$(jq -r .commonAnnotations.summary notifications)" '198.19.0.1: 50 of its 50 active clients are in trouble'
}

@test "so does a client that is cut off from its servers" {
	watch_fleet 5 cut:2:60:900
	show 100
	await_held_back 2
	wait_out_the_groups
	same "$(wc -l <notifications) $(notified)" '1 RdmascopeClientInTrouble critical node3'
}
