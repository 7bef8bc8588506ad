#!/usr/bin/env bats
# What a traced process can do to the tool: through its batches, its names and its file.
load common

# Sets the title, erases the screen, ends a label and a line, and is not UTF-8. It fits in a comm.
HOSTILE=$'\e]2;X\a\e[J"\n\\\xff\xc2\x9b'
AS_TEXT='\x1b]2;X\x07\x1b[J"\x0a\\xff\xc2\x9b'

setup() {
	needs_root
	enter_test
}

tmux() { command tmux -f /dev/null -S "$BATS_TEST_TMPDIR/tmux" "$@" 3>&- 4>&-; }

teardown() {
	tmux kill-server 2>/dev/null || true
	stop_started
}

# traced [FLAG...] -- COMMAND...: leaves the metrics in m.prom, and all that was printed in `said`.
traced() { rdmascope run --textfile m.prom "$@" &>said; }

# flawed FLAW: runs bad_batch, whose other connection must come to no harm.
flawed() {
	echo "flaw: $1"
	traced -- bad_batch "$1"
	metric_is 3 m.prom requests_total conn=good
	metric_is 3 m.prom completions_total conn=good
	metric_is 2 m.prom connection_info
}

# counted COMPLETIONS REQUESTS: of the three of each that the flawed connection sent.
counted() {
	metric_is "$1" m.prom completions_total conn=bad
	metric_is "$2" m.prom requests_total conn=bad
}

# lost [REASON=COUNT]...: and nothing else. The summary says so too.
lost() {
	same "$(sed -nE 's/^rdmascope_lost.*reason="(\w+)".* ([1-9][0-9]*)$/\1=\2/p' m.prom | xargs)" "$*"
	same "$(sed -nE 's/^ref lost ([0-9]+) \((\w+)\).*/\2=\1/p' said | xargs)" "$*"
}

@test "a batch whose header cannot be believed is lost whole, and the next one counts" {
	flawed none
	counted 3 3
	lost
	for flaw in version size records requests pointer; do
		flawed $flaw
		counted 2 2
		lost bad_batch=1 sequence_gap=1
	done
}

@test "a record or a request that is senseless or unreadable is lost alone" {
	for flaw in event opcode record_status; do
		flawed $flaw
		counted 2 3
		lost bad_batch=1
	done
	for flaw in op request_status duration cut_short; do
		flawed $flaw
		counted 3 2
		lost bad_batch=1
	done
}

@test "a wrong role or name makes no connection, and what it costs is counted" {
	for flaw in role empty_name endless_name; do
		flawed $flaw
		missing=$((3 - $(metric m.prom requests_total conn=bad)))
		((missing > 0))
		lost bad_batch=$missing
	done
}

@test "a repeated batch is ignored, an old one is refused, and a gap is measured" {
	flawed repeat
	counted 2 2
	lost
	flawed going_back
	counted 2 2
	lost bad_batch=1
	flawed gap
	counted 3 3
	lost sequence_gap=7
}

# Makes up an NFS mount, whose connection is $NFS, for the flags in $beside_nfs.
mount_nfs() {
	mkdir -p proc/self sys
	printf '%s\n' 'device filer:/vol mounted on /mnt with fstype nfs statvers=1.1' \
		$'\topts:\trw,vers=3,proto=rdma' $'\txprt:\trdma 0 0 1 0 7 900 900 0' >proc/self/mountstats
	beside_nfs=(--procfs proc --sysfs sys)
	NFS='filer/v3#0'
}

nfs_is_unharmed() {
	metric_is 900 m.prom requests_total source=mountstats "conn=$NFS"
	metric_is 1 m.prom connection_info source=mountstats peer=filer target=/mnt
	metric_is 0 m.prom lost_events_total source=mountstats
}

@test "a process cannot pose as another source, by its name or by forging a label" {
	mount_nfs
	# shellcheck disable=SC2016
	traced "${beside_nfs[@]}" -- sh -c 'named "$0" 1; named "$0\",source=\"mountstats" 1' "$NFS"
	nfs_is_unharmed
	metric_is 2 m.prom requests_total source=ref
	metric_is 1 m.prom connection_info source=mountstats
}

@test "a process that overfills the table is told of, and takes no other source's room" {
	mount_nfs
	traced "${beside_nfs[@]}" -- connections 34000 lasting greedy
	nfs_is_unharmed
	refused=$((34000 - $(metric m.prom requests_total conn=greedy)))
	((refused > 0))
	lost table_full=$refused
}

# is_text FILE: valid UTF-8, with no control character but the newline.
is_text() {
	iconv -f UTF-8 -t UTF-8 "$1" >/dev/null
	lacks "$(<"$1")" '[[:cntrl:]]'
}

@test "hostile names stay text in run's report, its JSON and the textfile" {
	rdmascope run --json --textfile m.prom -- named "$HOSTILE" 1 >json 2>said
	for file in said json m.prom; do
		is_text $file
	done
	grep -qF "$AS_TEXT" said
	same "$(promtool check metrics <m.prom 2>&1)" ""
	same "$(jq -r '.[] | select(.name == "rdmascope_connection_info").labels |
		.conn, .peer, .device, .target' json | uniq -c | sed 's/^ *//')" "4 $AS_TEXT"
	quoted=$(jq -n --arg text "$AS_TEXT" '$text')
	for label in conn peer device target; do
		grep -qF "$label=$quoted" m.prom
	done
}

@test "a field without a NUL ends where the field does" {
	long=$(printf 'x%.0s' {1..100})
	rdmascope run --json -- named "$long" 1 >json 2>said
	jq -e '.[] | select(.name == "rdmascope_connection_info").labels | map_values(length) |
		.conn == 100 and .peer == 56 and .device == 63 and .target == 64' json
}

# shellcheck disable=SC2154 # `start` adds to `started`
@test "hostile names stay text in trace and in top's batches" {
	start named.log named "$HOSTILE" 1000
	start text rdmascope trace --slower 30m --device '*2;X*'
	start json.log sh -c "exec rdmascope trace --slower 30m --device '*2;X*' --json >json"
	start top rdmascope top --batch --interval 0.1 --device '*2;X*'
	await 10 grep -qF "by $AS_TEXT" text
	await 10 grep -qF "$AS_TEXT" top
	await 10 grep -q '"slow"' json
	kill -TERM "${started[@]:1}"
	wait "${started[@]:1}"
	for file in text json top; do
		is_text $file
	done
	same "$(jq -r '.conn, .device, .comm // empty, (.path | split("->")[])' json | sort -u)" "$AS_TEXT"
}

on_screen() { tmux capture-pane -p | grep -qF -- "$1"; }

@test "hostile names stay text on top's screen, and in its details" {
	start named.log named "$HOSTILE" 1000
	tmux new-session -d -x 250 -y 60 rdmascope top --interval 0.1 --device '*2;X*'
	title=$(tmux display -p '#{pane_title}')
	await 10 on_screen "$AS_TEXT"
	tmux send-keys Enter
	await 10 on_screen "${AS_TEXT}[$(host_pid $!)]"
	same "$(tmux display -p '#{pane_title}')" "$title"
}

@test "a file with dozens of probe sites is refused, and the next is traced" {
	traced -- sh -c 'many_sites; named next 1'
	lost attach_failed=1
	has "$(<said)" 'many_sites: it has too many probe sites'
	metric_is 1 m.prom requests_total conn=next
}

@test "so is a file with malformed notes, whose name stays text" {
	printf '\377\377\377\377 rdmascope\0batch\0' >notes
	objcopy --update-section .note.stapsdt=notes "$(command -v named)" $'bad\e[2J'
	traced -- sh -c './bad* broken 1; named next 1'
	lost attach_failed=1
	is_text said
	metric_is 1 m.prom requests_total conn=next
}

# strace names each descriptor's file, and gives each process or thread a log of its own.
@test "a file is parsed by a process without privileges, and the tool reads only what it checks" {
	cp "$(command -v named)" theirs
	strace -ff -y -o calls -e trace=execve,setresuid,capset,seccomp,read,pread64,mmap \
		rdmascope run --no-preload --textfile m.prom -- ./theirs traced 1 &>said
	metric_is 1 m.prom requests_total conn=traced
	mapfile -t readers < <(grep -l '/theirs>' calls.*)
	for reader in "${readers[@]}"; do
		if grep -q 'execve.*rdmascope-elf' "$reader"; then
			has "$(sed '/theirs>/q' "$reader" | cut -d'(' -f1 | xargs)" 'setresuid .*capset .*seccomp pread64$'
			has "$(<"$reader")" '^capset.*effective=0, permitted=0.* = 0$'
		elif ! grep -q '^execve("./theirs' "$reader"; then
			same "$(grep '/theirs>' "$reader" | grep -vE '^pread64.* = [124]$')" ""
		fi
	done
	grep -q 'execve.*rdmascope-elf' "${readers[@]}"
}

@test "one user's copies cannot use up the probes of another's" {
	for copy in {1..34}; do
		install -o 65534 "$(command -v named)" "copy-$copy"
	done
	install -o 65533 "$(command -v named)" other
	# Each copy lasts until all have been seen, and the other user's comes last.
	# shellcheck disable=SC2016
	traced -- bash -c 'for copy in copy-*; do
			read -r < <(exec "./$copy" copy 1000)
			copies+=($!)
		done
		./other other 1; kill "${copies[@]}"'
	lost attach_failed=2
	has "$(<said)" 'too many files of its owner'
	metric_is 1 m.prom requests_total conn=other
}
