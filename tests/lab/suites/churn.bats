#!/usr/bin/env bats
# A node on which pods come and go, and whose own disk hangs.
# limit: 1800
# kernels: -
# matrix: 6.12
load common
load cgroups

setup_file() {
	cgroups_up
	detached nfs_up
	EXPORT_FLAGS=--cgroups start_views export
}

teardown_file() { stop_views; }

# visit_cgroups FIRST LAST: one read from each, which then goes.
visit_cgroups() {
	perl -MFcntl=O_RDONLY,O_DIRECT -e '
		sub move { open my $procs, ">", "$_[0]/cgroup.procs" or die $!; print $procs $$; close $procs or die $! }
		my ($root, $first, $last) = @ARGV;
		sysopen my $file, "/run/nfs/visited", O_RDONLY | O_DIRECT or die $!;
		for my $cgroup (map { "$root/job$_" } $first .. $last) {
			mkdir $cgroup or die $!;
			move $cgroup;
			sysread $file, my $byte, 1 or die $!;
			move $root;
			rmdir $cgroup or die $!;
		}' "$CGROUPS" "$@"
}

resident_kib() { awk '/^RssAnon/ { print $2 }' "/proc/$(view_pid export)/status"; }
entries_in() { bpftool map dump name "$1" | grep -c '"key"'; }

@test "10,000 short-lived cgroups add up, in bounded memory and a bounded file" {
	head -c 5000 /dev/zero >/run/export/visited
	mark_metrics
	visit_cgroups 1 5000
	fresh
	half="$(resident_kib) KiB, $(wc -c <"$METRICS") bytes"
	read -r memory _ size _ <<<"$half"
	visit_cgroups 5001 10000
	add_up xprtrdma
	echo "# $half; then $(resident_kib) KiB, $(wc -c <"$METRICS") bytes, $(entries_in tenant_cgroups) names" >&3
	total_is 1 cgroup_requests_total cgroup=/job2
	between 1 "$(grep -c ^rdmascope_cgroup_requests_total "$METRICS")" 2304
	between 1 "$(wc -c <"$METRICS")" "$size * 1.1"
	between 1 "$(resident_kib)" "$memory + 512"
	between 1 "$(entries_in tenant_cgroups)" 6000
	between 0 "$(entries_in breakdown)" 2000
	total_is 0 lost_events_total
}

@test "a recording on a disk that hangs holds up no textfile, and loses nothing" {
	nfs_slow_up
	background /run/recorder.log rdmascope export --textfile /run/recorder.prom --interval 0.5 --record /run/export/slow/night
	recorder=$!
	await 120 test -s /run/recorder.prom
	fsfreeze -f /run/export/slow
	for _ in 1 2 3 4 5; do await 10 was_read_after "$EPOCHREALTIME" /run/recorder.prom; done
	stat -f /run/nfs
	fsfreeze -u /run/export/slow
	kill $recorder
	wait $recorder
	diff /run/recorder.prom <(rdmascope export --replay /run/export/slow/night --textfile -)
}

@test "300 pods on one transport are one connection, with the host's mount point" {
	mkdir /run/data
	for _ in $(seq 300); do
		background /dev/null unshare -m sh -c 'mount --bind /run/nfs /run/data && umount /run/nfs && exec sleep 900'
	done
	await 300 grep -qx sleep "/proc/$!/comm"
	same "$(rdmascope top --json --count 1 | jq -r '.connections[] | select(.role == "client") | .target')" /run/nfs
	umount /run/nfs
	await 60 metric_is 1 /run/metrics.prom connection_info source=xprtrdma target=/run/data
	jobs -p | xargs kill
}
