#!/usr/bin/env bats
# `rdmascope export` and its textfile. It sees every load on the machine, so each test names its own.
load common

NAME=export-$$

# exporting FILE [FLAG...]: returns once FILE is there. Leaves the pid in $exporter, and export.log.
exporting() {
	needs_root
	start export.log rdmascope export --interval 0.02 --textfile "$@"
	exporter=$!
	await 20 test -f "$1"
}

# loading [FLAG...]: starts a slow load whose client is $NAME/soft#0.
loading() { start load.log rdmascope-load --name "$NAME" --rate 200 --duration 120 "$@"; }

updated() { metric "$1" last_update_timestamp_seconds; }

# rewritten FILE: waits for a new version.
rewritten() { await 20 metric_exceeds "$(updated "$1")" "$1" last_update_timestamp_seconds; }

# attempts_pass DIRECTORY: waits until several more writes have been tried there.
attempts_pass() {
	local before
	for _ in 1 2 3; do
		before=$(stat -c %y "$1")
		await 20 changed_since "$before" "$1"
	done
}

changed_since() { [ "$(stat -c %y "$2")" != "$1" ]; }

@test "a reader keeps the whole file that it opened, and no other .prom file appears" {
	mkdir out
	exporting out/m.prom --interval 0.01
	exec {reader}<out/m.prom
	before=$(sha256sum <"/dev/fd/$reader")
	rewritten out/m.prom
	same "$(sha256sum <&"$reader")" "$before"
	for _ in {1..200}; do
		has "$(tail -n 1 out/m.prom)" '^rdmascope_last_update_timestamp_seconds [0-9.]+$'
		same "$(printf '%s\n' out/*.prom | grep -vx out/m.prom)" ""
	done
	kill -TERM "$exporter"
	wait "$exporter"
	same "$(ls -A out)" m.prom
}

@test "the file has mode 0644 whatever the umask, and whatever it replaces" {
	umask 077
	touch m.prom
	rdmascope export --textfile m.prom --interval 0.01 --count 1
	same "$(stat -c %a m.prom)" 644
}

@test "the time of the update is a sample, and no sample carries a time" {
	loading
	began=$EPOCHSECONDS
	exporting m.prom
	await 20 metric_exceeds 0 m.prom requests_total "conn=$NAME/soft#0"
	metric_exceeds $((began - 1)) m.prom last_update_timestamp_seconds
	same "$(grep -vE '^#|^[a-z_]+(\{.*\})? [0-9.]+$' m.prom)" ""
}

@test "two loads of one name are one series, which keeps the totals of both" {
	loading --depth 3
	exporting m.prom
	await 20 metric_exceeds 0 m.prom requests_total "conn=$NAME/soft#0"
	# The probes are now attached to the program's file, so these count from their start.
	start first.log rdmascope-load --name "$NAME-twin" --count 300 --rate 300
	rdmascope-load --name "$NAME-twin" --count 200 --rate 200
	wait $!
	await 20 metric_is 500 m.prom requests_total "conn=$NAME-twin/soft#0"
	metric_is 1 m.prom connection_info "conn=$NAME-twin/soft#0"
	same "$(repeated_series m.prom)" ""
}

@test "quotes, backslashes, control characters and broken UTF-8 in a name do no harm" {
	loading --name "$NAME"$'"} 1\nforged{a="\\n\e\xff'
	exporting m.prom
	await 20 grep -qF "conn=\"$NAME"'\"} 1\\x0aforged{a=\"\\n\\x1b\\xff/soft#0"' m.prom
	run -0 promtool check metrics <m.prom
	same "$output" ""
}

@test "a request that hangs shows its age while it hangs" {
	loading --fault stall:100
	exporting m.prom
	await 30 metric_exceeds 2 m.prom oldest_request_age_seconds "conn=$NAME/soft#0"
	metric_exceeds 0 m.prom requests_in_flight "conn=$NAME/soft#0"
}

@test "SIGTERM brings one more write, and exit code 0" {
	exporting m.prom --interval 3600
	first=$(updated m.prom)
	kill -TERM "$exporter"
	wait "$exporter"
	metric_exceeds "$first" m.prom last_update_timestamp_seconds
}

@test "a full disk leaves the last good file, is told once, and is got over" {
	needs_root
	# With no process in sight, the file's size does not follow other people's loads.
	mkdir disk empty
	start export.log unshare --mount sh -c 'mount -t tmpfs -o size=1m tmpfs disk &&
		exec rdmascope export --interval 0.02 --procfs empty --textfile disk/m.prom'
	disk=/proc/$!/cwd/disk
	await 20 test -f "$disk/m.prom"
	# A write that was under way gives back the old file's room, so one filling may not do.
	fill() {
		cat /dev/zero >>"$disk/filler" 2>/dev/null || true
		grep -q 'No space' export.log
	}
	await 20 fill
	cp "$disk/m.prom" good.prom
	attempts_pass "$disk"
	cmp good.prom "$disk/m.prom"
	metric_exceeds 0 good.prom last_update_timestamp_seconds
	promtool check metrics <good.prom

	rm "$disk/filler"
	rewritten "$disk/m.prom"
	await 20 grep -q again export.log
	same "$(grep m.prom export.log)" "rdmascope: cannot write disk/m.prom: No space left on device
rdmascope: disk/m.prom is being written again"
	only_textfile() { [ "$(ls -A "$disk")" = m.prom ]; }
	await 20 only_textfile
}

@test "a directory that vanishes is told once, and is used when it returns" {
	mkdir out
	exporting out/m.prom
	mv out away
	await 20 grep -q 'its directory does not exist' export.log
	mkdir out
	await 20 grep -q 'out/m.prom is being written again' export.log
	rewritten out/m.prom
	same "$(grep -c m.prom export.log)" 2
}

@test "without the directory a service records and logs, and writes once it is there" {
	needs_root
	run -1 rdmascope export --textfile out/m.prom
	start export.log rdmascope export --interval 0.05 --textfile out/m.prom --record night
	touch unit.log
	start unit.log env "JOURNAL_STREAM=$(stat -c %d:%i unit.log)" rdmascope export --interval 0.05 --textfile out/unit.prom
	loading --fault dma:20
	await 20 grep -q "^opened: $NAME/" export.log
	await 20 grep -q "^<2>opened: $NAME/" unit.log
	has "$(rdmascope report night)" "$NAME/soft#0 ref client"
	mkdir out
	await 20 test -s out/m.prom -a -s out/unit.prom
}

@test "the temporary file of a run that was killed is removed, and no other file" {
	touch m.prom.tmp-{Ab3xYz,locked,longer1} other.prom.tmp-Ab3xYz
	flock m.prom.tmp-locked rdmascope export --textfile m.prom --interval 0.01 --count 1
	same "$(echo ./*)" "./m.prom ./m.prom.tmp-locked ./m.prom.tmp-longer1 ./other.prom.tmp-Ab3xYz"
}

@test "a symbolic link in the file's place is replaced, and not followed" {
	echo precious >other
	ln -s other m.prom
	rdmascope export --textfile m.prom --interval 0.01 --count 1
	same "$(<other)" precious
	same "$(stat -c %F m.prom)" "regular file"
}

@test "docs/metrics.md lists the metrics and the losses that the code has" {
	in_code=$(metrics_in_code)
	has "$in_code" '^requests_total,counter$'
	diff <(echo "$in_code") <(sed -nE 's/^\| .([a-z_]+). \| (counter|gauge|histogram) \|.*/\1,\2/p' \
		"$ROOT/docs/metrics.md" | sort)

	in_code=$(sed -nE '/define LOSSES/,/^$/s/^\s*X\(([a-z_]+),.*/\1/p' "$ROOT/bpf/abi/kinds.h")
	has "$in_code" '^ring_full$'
	diff <(echo "$in_code") <(sed -nE '/^## Lost events/,/^## /s/^\| .([a-z_]+). \|.*/\1/p' \
		"$ROOT/docs/metrics.md" | grep -vx reason)
}
