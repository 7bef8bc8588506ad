#!/usr/bin/env bats
# Who is doing it: procedures, processes, cgroups, files and namespaces.
# kernels: 6.12
# matrix: 6.1 6.12-vendor newest
load common
load nvme
load cgroups

POD=/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod1a2b3c4d_0000_4000_8000_000000000000.slice/cri-containerd-0123456789abcdef.scope
UNIT=/system.slice/backup.service
JOB=/system.slice/slurmstepd.scope/job_77/step_0/user/task_0

setup_file() {
	cgroups_up
	nvme_subsystem_up
	detached iser_up
	detached nfsd_up
	exportfs -i -o rw,fsid=0,no_root_squash,insecure,no_subtree_check 192.0.2.0/24:/run/export
	nfs_slow_up
	mkdir /run/{nfs,other,disk,pod}
	head -c 8M /dev/zero >/run/export/big
	EXPORT_FLAGS=--cgroups TOP_FLAGS=--by=cgroup start_views
}

teardown_file() { stop_views; }

setup() {
	nvme_setup
	ADDR=192.0.2.$((100 + BATS_TEST_NUMBER))
	ip addr add "$ADDR/24" dev d0
	mark_events
}

teardown() {
	fsfreeze -u /run/export/slow 2>/dev/null || true
	umount -q /run/{nfs,other,disk} || true
	nvme_teardown
}

# mount_nfs VERSION [EXPORT [PATH]]
mount_nfs() {
	local root=/run/export
	[ "$1" = 3 ] || root=
	mount -t nfs -o "vers=$1,nolock,proto=rdma,port=20049" "$ADDR:$root/${2:-}" "${3:-/run/nfs}"
}

bytes_of() { gain cgroup_payload_bytes_total "cgroup=$1" "${@:2}"; }

on_screen() { has "$(tail -n 30 "$SCREENS")" "$1"; }

@test "three tenants each get their own bytes, also those that are written after they have gone" {
	mount_nfs 4.2
	connect "$A"
	briefly_inside $POD application read /run/nfs/big threads=2 count=10 bytes=65536
	briefly_inside $UNIT "$BUILD/tests/aids/scribble" /run/nfs/late $((3 << 20))
	briefly_inside $JOB application write "$DISK" threads=3 count=7 bytes=8192
	fresh
	same "$(bytes_of $UNIT direction=write)" absent
	sync
	add_up xprtrdma
	add_up nvme
	same "$(bytes_of $POD source=xprtrdma target=/run/nfs direction=read) $(bytes_of $POD)" "1310720 1310720"
	same "$(bytes_of $UNIT source=xprtrdma target=/run/nfs direction=write)" $((3 << 20))
	same "$(gain cgroup_requests_total cgroup=$UNIT op=sync)" "$(gain requests_total source=xprtrdma op=sync)"
	same "$(bytes_of $JOB source=nvme "target=$DISK" direction=write) $(bytes_of $JOB)" "172032 172032"
	await 10 on_screen '^pod 1a2b3c4d +xprtrdma .* 1.25MiB +0B '
	await 10 on_screen '^backup.service +xprtrdma .* 3.00MiB '
	await 10 on_screen '^job 77 +nvme .* 0B +168KiB '
}

@test "a file system's writeback is its writers', and readahead is the reader's" {
	connect "$A"
	mkfs.ext4 -q -b 4096 -E nodiscard "$DISK" 8M
	mount "$DISK" /run/disk
	briefly_inside /one dd if=/dev/zero of=/run/disk/one bs=64k count=16 status=none
	briefly_inside /two dd if=/dev/zero of=/run/disk/two bs=4k count=5 status=none
	sync /run/disk/two
	sync
	briefly_inside /three dd if=/dev/sda of=/dev/null bs=4k count=100 status=none
	add_up nvme
	add_up iser
	same "$(bytes_of /one direction=write) $(bytes_of /two direction=write)" "1048576 20480"
	between 409601 "$(bytes_of /three source=iser target=/dev/sda)" 8388608
	same "$(bytes_of /three source=iser)" "$(gain payload_bytes_total source=iser)"
}

@test "block requests have names, and what the kernel sends for itself is its own" {
	connect "$A"
	briefly_inside /four blkdiscard --zeroout --length 64k "$DISK"
	briefly_inside /four dd if=/dev/zero of="$DISK" bs=4k count=3 oflag=direct conv=fsync status=none
	briefly_inside /five iser_unit_ready 2
	fresh
	same "$(gain procedure_requests_total "conn=$CONN_A" procedure=write)" 3
	same "$(gain procedure_requests_total "conn=$CONN_A" procedure=write_zeroes)" 1
	same "$(gain procedure_requests_total source=iser procedure=passthrough) $(gain cgroup_requests_total cgroup=/five op=other)" "2 2"
	same "$(gain procedure_requests_total source=nvme procedure=flush)" "$(gain cgroup_requests_total cgroup=/four op=sync)"
	total_is absent procedure_requests_total procedure=discard
	if_full await 20 metric_exceeds "$(total cgroup_requests_total source=nvme cgroup=kernel)" \
		/run/metrics.prom cgroup_requests_total source=nvme cgroup=kernel
}

many_procedures() {
	mkdir /run/nfs/folder
	for i in 1 2 3; do echo $i >/run/nfs/folder/$i; done
	dd if=/dev/zero of=/run/nfs/folder/long bs=1M count=3 status=none
	dd if=/run/nfs/big of=/dev/null bs=1M count=2 iflag=direct status=none
	ln -s 1 /run/nfs/folder/soft
	ln /run/nfs/folder/1 /run/nfs/folder/hard
	mv /run/nfs/folder/{2,4}
	chmod 600 /run/nfs/folder/3
	ls -l /run/nfs/folder /run/nfs/none || true
	stat -f /run/nfs
	rm -r /run/nfs/folder
}

mountstats_counts() { awk '/^\t *[A-Z_]+: [1-9]/ { print $1 $2 }' /proc/self/mountstats | sort; }

# procedure_counts SOURCE
procedure_counts() {
	sed -nE "s/^rdmascope_procedure_requests_total\{source=\"$1\".*conn=\"${ADDR}[/:].*procedure=\"(.*)\"\} /\1:/p" "$METRICS" | sort
}

# What the mount's own clients have done before they are its own is not in mountstats.
gains_are_those_of_mountstats() {
	fresh
	same "$(gains <(echo "$ours") <(procedure_counts xprtrdma) | grep -vE "${1:-^$}")" "$(gains <(echo "$theirs") <(mountstats_counts))"
}

gains() { awk -F: 'NR == FNR { before[$1] = $2; next } $2 > before[$1] { print $1 ":" $2 - before[$1] }' "$@"; }

# load_procedures VERSION
load_procedures() {
	mount_nfs "$1"
	fresh
	ours=$(procedure_counts xprtrdma) theirs=$(mountstats_counts) served=$(procedure_counts svcrdma)
	many_procedures
	between 10 "$(gains <(echo "$theirs") <(mountstats_counts) | wc -l)" 30
}

@test "version 3's procedures are those of mountstats, and the same at the server" {
	load_procedures 3
	await 10 gains_are_those_of_mountstats ACL:
	if_full same "$(gains <(echo "$served") <(procedure_counts svcrdma))" "$(gains <(echo "$ours") <(procedure_counts xprtrdma))"
}

@test "so are those of 4.2, as far as the wire tells them apart" {
	load_procedures 4.2
	await 10 gains_are_those_of_mountstats
	for name in CLOSE WRITE COMMIT REMOVE RENAME LINK SETATTR READDIR; do
		if_full same "$(procedure_counts svcrdma | grep "^$name:")" "$(procedure_counts xprtrdma | grep "^$name:" || echo none)"
	done
	total_is 0 procedure_errors_total source=xprtrdma
}

@test "two mounts of one transport are two targets, and run tells its command from the rest" {
	mount_nfs 3
	mount_nfs 3 slow /run/other
	mark_metrics
	start_application read /run/nfs/big count=0 pause_ms=50
	summary=$(rdmascope run -- sh -c 'dd if=/dev/zero of=/run/other/mine bs=64k count=5 oflag=direct; true')
	stop_application
	has "$(grep -A2 '^What the command itself did' <<<"$summary")" "^$ADDR/v3#0 .* 0 +0B +320KiB .* [1-9][0-9]*$"
	fresh
	same "$(gain cgroup_payload_bytes_total target=/run/other)" 327680
	same "$(gain cgroup_payload_bytes_total target=/run/nfs)" "$(seen payload_bytes_total direction=read)"
}

slow_events() { tail -n +$(($(</run/events.mark) + 1)) "$EVENTS" | jq -r 'select(.event == "slow" and .role == "client") | [.comm, .cgroup, .procedure, .target, .file] | join(" ")'; }

@test "a stall names who waits on which file, and those names stay text" {
	name=$'a"\e[2J\xff' text='a"\x1b[2J\xff'
	mount_nfs 4.2 slow
	mkdir /run/nfs/in
	: >"/run/nfs/in/$name"
	cp /bin/dd "/run/$name"
	fsfreeze -f /run/export/slow
	background /run/stall.log inside "/$name" "/run/$name" if=/dev/zero "of=/run/nfs/in/$name" count=1 bs=4k conv=notrunc,nocreat
	await 30 grep -qaF "] in /$text waits for " "$SCREENS"
	await 30 grep -qaF " on /run/nfs/in/$text" "$SCREENS"
	on_screen '^/a".* [0-9.]+s '
	sleep 1.5
	fsfreeze -u /run/export/slow
	wait $!
	await 10 grep -q '"client".*"slow"' "$EVENTS"
	has "$(slow_events)" '^a"\\x1b\[2J\\xff /a"\\x1b\[2J\\xff (OPEN|OPEN_NOATTR|WRITE) /run/nfs /run/nfs/in/a"\\x1b\[2J\\xff$'
	fresh
	has "$(<"$METRICS")" 'cgroup="/a\\"\\\\x1b\[2J\\\\xff"'
	same "$(cat "$METRICS" "$EVENTS" "$SCREENS" | LC_ALL=C tr -d ' -~\n' | wc -c)" 0
}

@test "a mount in another namespace that hung before the tool started is the first row" {
	background /run/pod.log unshare -m bash -c "
		mount -t nfs -o vers=3,nolock,proto=rdma,port=20049 $ADDR:/run/export/slow /run/pod
		fsfreeze -f /run/export/slow
		exec dd if=/dev/zero of=/run/pod/victim bs=4k count=1 oflag=direct conv=notrunc,nocreat"
	pod=$!
	await 30 metric_exceeds 2 /run/metrics.prom oldest_request_age_seconds "conn=$ADDR/v3#0"
	lacks "$(</proc/self/mountinfo)" /run/pod
	same "$(rdmascope top --json --count 1 --interval 0.1 | jq -r '.connections[0] | [.conn, .target, .waiting.pid, .waiting.procedure, .waiting.file] | join(" ")')" \
		"$ADDR/v3#0 /run/pod $pod WRITE /run/pod/victim"
	setpriv --bounding-set=-bpf,-sys_admin,-perfmon rdmascope top --json --count 4 >/run/counters.json
	same "$(tail -n 1 /run/counters.json | jq -r '.connections[0] | [.source, .target, .trouble] | join(" ")')" "mountstats /run/pod true"
	fsfreeze -u /run/export/slow
	wait $pod
}

@test "nothing was lost, and the kernel's log is clean" {
	fresh
	nothing_is_lost "$METRICS"
	log_lacks "$OUT/export.log" 'tenants'
	lacks "$(dmesg)" 'WARNING: |BUG: |Call [Tt]race'
}
