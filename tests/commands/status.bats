#!/usr/bin/env bats
# `rdmascope status`, and the recipes for other tools. The lab and the scorecard have real storage.
load common
# shellcheck source=service.bash
. "$BATS_TEST_DIRNAME/service.bash"
load ../prometheus

CHECKS=$ROOT/tools/dist/checks

setup() { service_setup; }
teardown() { service_teardown; }

@test "it says OK, warning or critical, with the summary first" {
	serve
	status_is 0
	workload a --fault unaligned:7
	await 20 status_is 1
	workload b --fault dma:20
	await 20 status_is 2
	has "$(head -n 1 status.txt)" "^CRITICAL: 2 problems; ${ours}b/soft#0: mapping fails"
	has "$(<status.txt)" "^warning: ${ours}a/soft#0: "
	status_is 2 --json
	same "$(jq -r '.status, .code, .problems[].status, .problems[0].blame' status.txt | xargs)" \
		'critical 2 critical warning host'
}

@test "another user's failing program does not count against the host" {
	serve --textfile m.prom --interval 0.2
	cp "$BUILD/rdmascope-load" "$public"
	start load.log setpriv --reuid=65534 --regid=65534 --clear-groups "$public/rdmascope-load" \
		--duration 60 --rate 200 --fault dma:5
	await 20 metric_is 2 m.prom connection_severity uid=65534 role=client
	status_is 0
}

@test "wrong usage, a service that is not there or hangs, and a blind source are unknown" {
	for words in --nonsense '--socket' '--no-service' "''"; do
		eval "status_is 3 $words"
		has "$(<status.txt)" '^UNKNOWN: '
	done
	status_is 3 --json
	has "$(jq -r .summary status.txt)" 'it is not running$'
	serve
	kill -STOP "$service"
	status_is 3
	has "$(<status.txt)" 'it does not answer$'
	run -3 unprivileged rdmascope status --no-service
	has "$output" '^UNKNOWN: .*source ref: '
}

@test "as root with no service it looks by itself" {
	mount -t tmpfs none /run
	workload a --fault dma:20
	run -2 rdmascope status --json
	same "$(jq -r '.feed, .problems[0].conn' <<<"$output" | xargs)" "own ${ours}a/soft#0"
	run -3 unprivileged rdmascope status
	umount /run
}

# The mounts of a made-up host, on which only /mnt/a has a connection.
make_mounts() {
	mkdir -p proc/self sys
	cat >proc/self/mountinfo <<-END
		1 0 0:1 / / rw - ext4 none rw
		2 1 0:50 / /mnt/a rw - nfs4 filer:/a rw,vers=4.2,proto=rdma
		3 1 0:51 / /mnt/tcp rw - nfs4 filer:/b rw,vers=4.2,proto=tcp
		4 1 0:52 / /mnt/auto rw - autofs systemd-1 rw
		5 2 0:53 / /mnt/a/scratch rw - tmpfs none rw
	END
	printf '%s\n' 'device filer:/a mounted on /mnt/a with fstype nfs4 statvers=1.1' \
		'xprt: rdma 0 0 3 0 7 900 900 0' >proc/self/mountstats
}

subject_of() { rdmascope status --json --procfs proc --sysfs sys "$1" | jq -r '[.code, .problems[0].conn] | @tsv' | xargs; }

@test "an operand is found by the mount table however it is typed, and never touched" {
	make_mounts
	ln -s /mnt/a link
	for path in /mnt/a /mnt//a/ /mnt/a/sub/../file link/sub; do subject_of "$path" & done >found
	wait
	# At level `counters` it cannot know that all is well.
	same "$(sort -u found)" '3 filer/v4#0'
	run -2 strace -f -o calls -e trace=%file rdmascope status --procfs proc --sysfs sys \
		/mnt/a/file /mnt/ab /mnt/a/scratch /mnt/tcp/file /mnt/auto $'/a|\e[2J'
	has "$output" '^critical: /mnt/ab: it is not on RDMA storage'
	has "$output" '^critical: /mnt/a/scratch: '
	has "$output" '^warning: /mnt/tcp/file: it is NFS, but not over RDMA'
	has "$output" '^unknown: /mnt/auto: the automounter'
	has "$output" '^critical: /a!\\x1b\[2J: '
	lacks "$(grep -v execve calls)" '"/mnt/(a|tcp|auto)(/file)?"'
}

# recipe FILE: as it is installed, but for the programs of this build and the test's socket.
recipe() {
	printf '#!/bin/sh\nexec %s "$@" --socket %s\n' "$public/program" "$SOCKET" >"$public/rdmascope"
	sed "s,/usr/bin/\|/usr/lib/rdmascope/,$public/," "$CHECKS/$1" >"$public/$1"
	cp "$BUILD/rdmascope" "$public/program"
	chmod 755 "$public/$1" "$public/rdmascope"
}

@test "NRPE passes the code and the summary on to Nagios" {
	serve
	chgrp nagios "$SOCKET"
	recipe nrpe.cfg
	printf '%s\n' server_address=127.0.0.1 server_port=$((20000 + $$ % 10000)) allowed_hosts=127.0.0.1 \
		nrpe_user=nagios nrpe_group=nagios "pid_file=$public/pid" "include=$public/nrpe.cfg" >nrpe.cfg
	start nrpe.log nrpe --config nrpe.cfg --no-ssl -f
	address=$(address_of $!)
	check=(/usr/lib/nagios/plugins/check_nrpe --no-ssl -H 127.0.0.1 -p "${address#*:}" -c check_rdma)
	run -0 "${check[@]}"
	has "$output" '^OK: '
	workload a --fault dma:20
	await 20 status_is 2
	run -2 "${check[@]}"
	has "${lines[0]}" "^CRITICAL: ${ours}a/soft#0: mapping fails"
}

# As NHC does for the line of nhc.conf: the command must end in time, with the code that is named.
nhc_passes() {
	local words code=0
	read -ra words < <(sed -n 's/^\* || check_cmd_status //p' "$public/nhc.conf")
	same "${words[0]} ${words[2]}" '-t -r'
	timeout "${words[1]}" "${words[@]:4}" || code=$?
	((code == words[3]))
}

@test "NHC and node-problem-detector take a node out for critical, and not for a warning" {
	for file in check-critical nhc.conf node-problem-detector.json; do recipe $file; done
	plugin=$(jq -r '.rules[0].path' "$public/node-problem-detector.json")
	run -2 "$plugin"
	run ! nhc_passes
	serve
	workload a --fault unaligned:7
	await 20 status_is 1
	run -0 "$plugin"
	nhc_passes
	workload b --fault dma:20
	await 20 status_is 2
	run -1 "$plugin"
	same "${#lines[@]} ${output%%:*}" '1 CRITICAL'
	run ! nhc_passes
}

@test "each command for sos report is one that rdmascope takes" {
	while read -r command; do
		run timeout 20 bash -c "$command"
		lacks "$output" 'unknown (flag|command)| wants '
	done < <(grep -v '^#' "$CHECKS/sos")
}
