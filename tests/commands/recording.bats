#!/usr/bin/env bats
# --record, --replay and `report`. tests/unit/tools/replay_test.c has the long and the damaged.
load common

# It was recorded in the lab, by tests/lab/night.guest. No release may change these files.
FORMAT_1=$BATS_TEST_DIRNAME/recordings/1
export TZ=UTC

setup() {
	enter_test
	ours=t$((RANDOM % 1000))
}

teardown() {
	tmux kill-server 2>/dev/null || true
	stop_started
	! mountpoint -q disk || umount disk
}

tmux() { command tmux -f /dev/null -S "$BATS_TEST_TMPDIR/tmux" "$@" 3>&- 4>&-; }
on_screen() { has "$(tmux capture-pane -p)" "$1"; }

# after KEY REGEX
after() { tmux send-keys "$1" && await 10 on_screen "$2"; }

exporting() {
	start export.log rdmascope export --textfile m.prom --interval 0.1 "$@"
	exporter=$!
	await 30 test -s m.prom
}

stop_exporting() { kill "$exporter" && wait "$exporter"; }
is_rewritten() { rm m.prom && await 10 test -s m.prom; }
screens_in() { rdmascope top --json --replay "$1" | wc -l; }
has_screens() { (($(screens_in "$1") >= $2)); }

@test "a replay of run has its totals and its events" {
	needs_root
	rdmascope run --record night --cgroups --textfile live.prom -- \
		rdmascope-load --conns 3 --count 9000 --rate 6000 --fault p2p:101 --fault rkey:4000 2>live.log >/dev/null
	rdmascope export --replay night --cgroups --textfile replayed.prom
	diff live.prom replayed.prom
	diff live.log <(rdmascope trace --replay night)
	has "$(<live.log)" 'suppressed [0-9]+ sgerr'
	same "$(stat -c %a night night/*.zst | xargs)" "700 600"
	same "$(zstdcat night/*.zst | jq -r 'select(.type == "segment").format')" 1
}

@test "a replay of top has each of its screens" {
	needs_root
	start load.log rdmascope-load --name "$ours" --duration 60 --rate 2000 --fault dma:500 --fault post:1500
	rdmascope top --json --by process --interval 0.1 --count 20 --record night >live.json
	has "$(<live.json)" 'mapping fails|refuses a post'
	same "$(grep -cvxFf <(rdmascope top --json --by process --replay night | sed 's/"feed":"replay"/"feed":"own"/') live.json)" 0
}

@test "export logs an incident, and SIGKILL loses none that it had logged" {
	needs_root
	exporting --record night
	rdmascope-load --name "$ours" --duration 3 --rate 200 --fault dma:50 >/dev/null
	await 20 grep -q "^closed after .*: $ours/soft#0 ref client: closed; mapping fails" export.log
	has "$(<export.log)" "^opened: $ours/soft#0 ref client: mapping fails: sgerr EIO at "
	sleep 0.5
	kill -KILL "$exporter"
	await 10 rdmascope export --textfile m.prom --interval 0.1 --count 1 --record night
	run -0 rdmascope report night
	has "$(grep -A3 -F " $ours/soft#0 ref client" <<<"$output")" '^   Closed '
	has "$output" '^Nothing is known from .* until .*: rdmascope was killed, or the host went down'
}

@test "a recording names the version of each stack's module" {
	for module in ib_srp ib_srpt ib_isert nvmet_rdma nfsd; do
		mkdir -p sys/module/$module
		echo 25.10 >sys/module/$module/version
	done
	rdmascope export --sysfs sys --textfile m.prom --interval 0.01 --count 1 --record night
	same "$(rdmascope report night | grep -c 'version: 25.10')" 5
}

@test "a second writer is refused, and files of others are left alone" {
	needs_root
	mkdir night
	head -c 2M /dev/zero | tee night/{notes.zst,rdmascope-1.jsonl.zst} >/dev/null
	exporting --record night --keep 1M
	run -1 rdmascope top --count 1 --record night
	has "$output" 'cannot record to night: another rdmascope records there'
	run -1 rdmascope run --record m.prom/night -- touch ran
	has "$output" 'Not a directory'
	stop_exporting
	[ -s night/notes.zst ] && [ -s night/rdmascope-1.jsonl.zst ] && [ ! -e ran ]
}

@test "a full or vanished folder holds nothing up, and leaves a gap" {
	needs_root
	mkdir disk
	mount -t tmpfs -o size=256k none disk
	start load.log rdmascope-load --name "$ours" --duration 60 --rate 200
	exporting --record disk/night
	await 10 has_screens disk/night 5
	cat /dev/zero >disk/filler || true
	await 20 grep -q 'cannot record to disk/night: No space left' export.log
	is_rewritten
	metric_is 0 m.prom recorder_up
	rm disk/filler
	await 20 grep -q 'disk/night is being recorded to again' export.log
	has "$(rdmascope trace --replay disk/night 2>&1)" 'nothing is known from .* until .*: its disk did not take the recording'
	rm -r disk/night
	is_rewritten
	await 20 has_screens disk/night 3
	stop_exporting
}

# first_segment_is_over NUMBER FOLDER
first_segment_is_over() { (($(find "$2" -name '*.zst' | sort | sed -n '1s/.*rdmascope-0*\([0-9]*\)-.*/\1/p') > $1)); }

# recording_on_disk_of SIZE: a busy load, recorded to disk/night.
recording_on_disk_of() {
	needs_root
	mkdir disk
	mount -t tmpfs -o "size=$1" none disk
	start load.log rdmascope-load --name "$ours" --conns 8 --duration 60 --rate 2000
	exporting --record disk/night --interval 0.02
}

@test "on a disk that is smaller than --keep, the oldest segments go and the recording goes on" {
	recording_on_disk_of 192k
	await 40 first_segment_is_over 20 disk/night
	metric_is 1 m.prom recorder_up
	stop_exporting
	log_lacks export.log 'cannot record'
	rdmascope export --replay disk/night --textfile replayed.prom
	metric_is "$(metric m.prom requests_total "conn=$ours/soft#0")" replayed.prom requests_total "conn=$ours/soft#0"
}

@test "a program that keeps filling the disk does not cost the whole recording" {
	recording_on_disk_of 1m
	await 40 compgen -G 'disk/night/*0008-*.zst'
	before=$(du -sb disk/night | cut -f1)
	start filler.log sh -c 'while :; do cat /dev/zero >>disk/filler; sleep 0.01; done'
	await 20 grep -q 'cannot record to disk/night: No space left' export.log
	await 20 first_segment_is_over 1 disk/night
	for _ in {1..30}; do is_rewritten; done
	between "$before / 4" "$(du -sb disk/night | cut -f1)" "2 * $before"
}

@test "a report says when the recording broke off, or ends before --to" {
	needs_root
	exporting --record night
	await 10 has_screens night 3
	run -0 rdmascope report night
	lacks "$output" 'Nothing is known'
	kill -KILL "$exporter"
	wait "$exporter" || true
	run -0 rdmascope report night
	has "$output" '^Nothing is known from [0-9 :-]+: the recording broke off'
	rdmascope export --textfile m.prom --interval 0.1 --count 1 --record ended
	run -0 rdmascope report ended
	lacks "$output" 'Nothing is known'
	run -0 rdmascope report ended --to 2099-01-01
	has "$output" '^Nothing is known from .* until 2099-01-01 00:00:00: the recording ends before --to'
}

@test "a path that is both inaccessible and foreign is no harm to a reader" {
	zstdcat "$FORMAT_1"/node/*.zst | sed 's|"target":"/run/nfs"}|"target":"/run/nfs","inaccessible":true,"is_foreign":true}|' | segment_of
	has "$(zstdcat made/*.zst)" is_foreign
	run -0 rdmascope report made
	has "$output" '^4 incidents: '
}

# What format 1's own release printed lies beside each sample. Later releases may add series and fields.

# gives_stored_totals FILE FLAGS...
gives_stored_totals() {
	rdmascope export --cgroups --textfile m.prom "${@:2}"
	same "$(grep -cxFf m.prom "$FORMAT_1/$1")" "$(wc -l <"$FORMAT_1/$1")"
}

# gives_stored_events SAMPLE
gives_stored_events() {
	rdmascope trace --replay "$FORMAT_1/$1" --json >events.jsonl
	jq -en --slurpfile stored "$FORMAT_1/$1.jsonl" --slurpfile now events.jsonl \
		'($now | length) == ($stored | length) and all([$now, $stored] | transpose[]; .[0] + .[1] == .[0])'
}

@test "a recording of format 1 opens, whole and without privilege" {
	as_anybody=()
	[ "$EUID" != 0 ] || as_anybody=(unprivileged)
	copy=$(mktemp -dp /tmp)
	cp -r "$FORMAT_1"/{node,filer} "$copy"
	chmod -R a+rX "$copy"
	run -0 "${as_anybody[@]}" rdmascope report "$copy"/{node,filer}
	rm -r "$copy"
	has "$output" '^4 incidents: 3 critical, 1 warning$'
	has "$output" '^   First cause mapping fails: sgerr EIO'
	has "$output" 'perl\[[0-9]+\] in backup.service waits for WRITE on /run/nfs/slow/victim'
	has "$output" 'at the server filer: peer refuses access: REM_ACCESS_ERR'
	same "$(grep -oE '(stall|mapping fails|disconnected) +[a-z]+ [a-z]+  ' <<<"$output" | xargs)" \
		'stall server filer stall server filer mapping fails client node disconnected server filer'
	gives_stored_totals node.prom --replay "$FORMAT_1/node"
	gives_stored_events node
}

@test "so does one that has lost its first segment, opens in mid-incident, and has every type of line" {
	same "$(zstdcat "$FORMAT_1"/night/*.zst | jq -r .type | sort -u | xargs)" \
		"announce begin conn end event gone host labels next note past port ports ready restart segment settle share source sum"
	gives_stored_totals night.prom --replay "$FORMAT_1/night" --to '2026-12-31 06:16:10'
	gives_stored_totals night-second-run.prom --replay "$FORMAT_1/night"
	gives_stored_events night
	run -0 rdmascope report "$FORMAT_1/night"
	has "$output" '^lab, 11 connections, from '
	same "$(rdmascope report --json "$FORMAT_1/night" | jq -c '[([.incidents[].records[]] | length), (.recordings[0].gaps | length)]')" '[6,1]'
	# Only the opening knows of this, which was in the segment that is gone.
	has "$output" '^   First cause mapping fails, peer-to-peer memory out of reach: sgerr EREMOTEIO at 06:11:34$'
	has "$output" 'then 132 more events$'
}

# time_of EVENT: in that recording.
time_of() { rdmascope trace --replay "$FORMAT_1/node" --json | jq -r "select(.event == \"$1\").time"; }
events_of() { rdmascope trace --replay "$FORMAT_1/node" --json "$@" | jq -r .event | xargs; }

@test "--from and --to choose a part" {
	sgerr=$(time_of sgerr) disconnect=$(time_of disconnect)
	same "$(events_of --slower 3s)" "sgerr slow disconnect"
	same "$(events_of --from "${disconnect:11:8}")" disconnect
	same "$(events_of --to "${disconnect:0:10} ${disconnect:11:8}")" sgerr
	rdmascope export --replay "$FORMAT_1/node" --from "$(date -d "$sgerr 3 seconds" +%T)" --textfile m.prom
	metric_is 0 m.prom map_errors_total
	metric_is 1 m.prom reconnects_total
	run -1 rdmascope top --replay "$FORMAT_1/node" --from 2100-01-01
	has "$output" 'goes from .* to .*, and has nothing after 2100-01-01'
	run -2 rdmascope top --from 03:00
	run -2 rdmascope report "$FORMAT_1/node" --from 3
	has "$output" "wants a time such as 03:00"
}

@test "the replay's keys step, play, and go from incident to incident" {
	tmux new-session -d -x 80 -y 24 rdmascope top --replay "$FORMAT_1/node" --interval 50ms
	await 10 on_screen '0 in trouble  REPLAY$'
	on_screen '^[0-9-]+ [0-9:]+ \|.*█.* [0-9:]+$'
	on_screen 'n incident .*q quit'
	after n 'mapping fails'
	first=$(tmux capture-pane -p | head -n 1)
	after , '0 in trouble'
	after . "^$first\$"
	after n 'stalled: a request'
	after N "^$first\$"
	after p 'The recording ends here'
	after n 'No incident begins after this'
}

# Makes a recording of its input, in the folder `made`.
segment_of() { mkdir -p made && zstd -qfo made/rdmascope-00000001-20261225T000000Z.jsonl.zst; }

@test "a report quotes the verdict that was stored, in the reader's time zone" {
	needs_root
	rdmascope run --record night -- rdmascope-load --count 300 --fault p2p:101 >/dev/null 2>&1
	zstdcat night/*.zst | sed 's/"verdict":"mapping fails/"verdict":"an older opinion/' | segment_of
	run -0 rdmascope report made
	has "$output" '^   an older opinion, peer-to-peer memory out of reach: sgerr EREMOTEIO at [0-9:]{8}'
	hour=$(grep -oPm1 'EREMOTEIO at \K..' <<<"$output" | head -n 1)
	has "$(TZ=UTC-1 rdmascope report made)" "an older opinion.* at $(printf %02d $(((10#$hour + 1) % 24))):"
}

@test "a wrong folder, a newer format and a bomb are each refused at once" {
	run -1 rdmascope report nowhere
	has "$output" 'nowhere: No such file'
	run -1 rdmascope report .
	has "$output" 'it holds no recording'
	echo '{"type":"segment","format":2}' | segment_of
	run -1 rdmascope top --replay made
	has "$output" 'it has format 2, and this rdmascope reads up to 1'
	head -c 2G /dev/zero | segment_of
	run -1 timeout 5 rdmascope trace --replay made
	has "$output" 'unpacks to far more than any segment does'
}

@test "--redact leaves no address or name, and the join still holds" {
	run -0 rdmascope report --redact "$FORMAT_1"/{node,filer}
	has "$output" 'at the server name[0-9]+: peer refuses access'
	has "$output" '^   On name[0-9]+: address[0-9]/v4#0 xprtrdma client'
	lacks "$output$(rdmascope report --redact "$FORMAT_1"/{node,filer} --html -)" '192\.0|node|filer|victim|backup|perl|/run'
}

@test "nor one that looks like a disk or a port, and it says that it is redacted" {
	zstdcat "$FORMAT_1"/node/*.zst | sed 's|"node"|"sdcluster"|; s|"perl"|"sdtrain"|; s|/victim|/sdavis/mrn#4471923|; s|,hard,|,hard,fsc=acmecache,|' | segment_of
	secrets='sdcluster|sdtrain|sdavis|4471923|acmecache'
	same "$(rdmascope report made | grep -oE "$secrets" | sort -u | wc -l)" 5
	lacks "$(rdmascope report made --redact --json)" "$secrets"
	for flags in --redact '--redact --html -'; do
		# shellcheck disable=SC2086
		run -0 rdmascope report made $flags
		lacks "$output" "$secrets"
		has "$output" 'This report is redacted'
		has "$output" 'vers=4.2,.*,hard,fsc=name[0-9]+,.*proto=rdma'
	done
}

@test "more hosts than a flag takes values, one of which has nothing in the period" {
	simulate hosts 70 2 1 200 hang:1:100:20
	cp -r "$FORMAT_1/node" hosts/later
	run -0 rdmascope report hosts/* --to '@1798157100' --json
	same "$(jq -c '[.incidents[] | [.suspect, (.hosts | length), .severity]]' <<<"$output")" '[[{"kind":"server","name":"filer2"},35,"critical"]]'
	same "$(jq -r '.recordings[] | select(.host == "node").gaps[].reason' <<<"$output")" 'its recording has nothing in this period'
	run -1 rdmascope report hosts/* nowhere
	same "$output" 'rdmascope: cannot read nowhere: No such file or directory'
	run -2 rdmascope report hosts/node1 --json --html page.html
}

@test "a line reads the same, however it is spaced" {
	zstdcat "$FORMAT_1"/node/*.zst | sed 's/^{/{ /' | segment_of
	same "$(rdmascope top --replay made --json)" "$(rdmascope top --replay "$FORMAT_1/node" --json)"
}

@test "--against compares the earlier with the later" {
	needs_root
	rdmascope run --record before -- rdmascope-load --name "$ours" --duration 1.2 --rate 200
	rdmascope run --record after -- rdmascope-load --name "$ours" --count 1000 --fault dma:100
	run -0 rdmascope report before --against after
	same "$output" "$(rdmascope report after --against before)"
	figures=$(grep -A15 -x "$ours/soft#0 ref client" <<<"$output")
	has "$figures" '^   failed +0 +10 +\+10  worse$'
	has "$figures" '^   requests/s +[0-9]+ +[0-9.]+k? +x[0-9.]+  better$'
	has "$figures" '^   stage remote '
}
