#!/usr/bin/env bats
# dm-multipath and the layers above it, at level `counters`, on a made-up /sys and /proc.
load common
load counters

# lay_out PATHS LUNS: path P of LUN N is the disk sdPxN, under dm-N, which is named mpathN and mounted on /srv/N.
lay_out() {
	awk -v paths="$1" -v luns="$2" '
		function put(folder, file, text) { print folder >"folders"; print folder "/" file, text >"files" }
		BEGIN {
			for (n = 0; n < luns; n++) {
				put("sys/block/dm-" n, "dev", "253:" n)
				put("sys/block/dm-" n "/dm", "name", "mpath" n)
				print "sys/block/dm-" n "/mq" >"folders"
				printf "%d 1 253:%d / /srv/%d rw - ext4 /dev/dm-%d rw\n", n + 2, n, n, n >"proc/self/mountinfo"
				for (p = 1; p <= paths; p++) {
					disk = sprintf("devices/host%d/session%d/target%d:0:0/%d:0:0:%d/block/sd%dx%d", p, p, p, p, n, p, n)
					print "../" disk >"disks"
					print 8, 0, "sd" p "x" n, "5 0 40 10 0 0 0 0 0 0 0" >"proc/diskstats"
					put("sys/" disk "/device", "state", "running")
					put("sys/" disk "/holders", "dm-" n)
					put("sys/block/dm-" n "/slaves", "sd" p "x" n)
				}
			}
		}'
	xargs mkdir -p <folders
	awk '{ file = $1; $1 = ""; print substr($0, 2) >file; close(file) }' files
	xargs ln -s -t sys/block <disks
	for path in $(seq "$1"); do session_up "$path" iscsi_iser LOGGED_IN; done
}

# layer NAME NUMBER BELOW: a device that holds the one in that folder.
layer() { put "sys/block/$1/dev" "$2" && put "$3/holders/$1" ''; }

session_is() { put "sys/class/iscsi_session/session$1/state" "$2"; }

# paths_are UP DOWN
paths_are() {
	soon "$1" target_paths target=/dev/mapper/mpath0 state=up
	soon "$2" target_paths target=/dev/mapper/mpath0 state=down
}

setup() {
	enter_test
	mkdir -p proc/self
}

@test "the multipath device is the target, with the paths of all its connections" {
	lay_out 2 2
	exported
	metric_is 2 m.prom connection_info target=/dev/mapper/mpath0,/dev/mapper/mpath1
	metric_is 2 m.prom target_paths target=/dev/mapper/mpath1 state=up
	metric_is 1 m.prom target_info target=/dev/mapper/mpath1 mount=/srv/1
	metric_is 2 m.prom target_info
	metric_is absent m.prom connection_redundancy_lost
}

@test "one lost path is a warning and all are critical, and the verdict leads with the mount point" {
	lay_out 2 1
	watching
	exporting
	paths_are 2 0
	session_is 1 FAILED
	paths_are 1 1
	soon 1 connection_redundancy_lost conn=192.0.2.1/iqn.2026-01.test:b
	await 10 screen_says '"\(.severity) \(.mounts) \(.verdict)"' '^warning \["/srv/0"\] /srv/0: redundancy lost, reconnecting'
	session_is 2 FAILED
	paths_are 0 2
	soon 0 connection_redundancy_lost
	await 10 screen_says '"\(.severity) \(.verdict)"' '^critical /srv/0: reconnecting'
}

@test "a path on TCP counts towards the redundancy, and a standby path is not lost" {
	lay_out 3 1
	put sys/devices/host3/scsi_host/host3/proc_name iscsi_tcp
	put sys/block/sd2x0/device/access_state standby
	exporting
	paths_are 2 0
	metric_is 1 m.prom target_paths state=standby
	metric_is 2 m.prom connection_info
	session_is 1 FAILED
	paths_are 1 1
	put sys/block/sd3x0/device/state transport-offline
	paths_are 0 3
}

@test "mount points are found through partitions and layers, and their names stay text" {
	lay_out 1 1
	rmdir sys/block/dm-0/mq # as with `queue_mode bio`
	put sys/block/dm-0/dm/uuid mpath-36001405
	layer dm-7 253:7 sys/block/dm-0
	layer md0 9:0 sys/block/dm-7
	put sys/block/md0/md0p1/dev 259:1
	layer dm-8 253:8 sys/block/md0/md0p1
	cat >proc/self/mountinfo <<-'END'
		2 1 253:8 / /srv/my\040"db",1 rw - ext4 /dev/dm-8 rw
		3 1 253:8 /log /var/log/db rw - ext4 /dev/dm-8 rw
		4 1 253:9 / /home rw - ext4 /dev/dm-9 rw
	END
	exported
	metric_is 2 m.prom target_info target=/dev/mapper/mpath0
	watching
	same "$(latest '.mounts | tojson')" '["/srv/my \"db\",1","/var/log/db"]'
}

cpu_ms() { awk '{ print int($1 / 1e6) }' "/proc/$1/schedstat"; }
has_screens() { (($(wc -l <top.json) >= $1)); }

# refresh_ms LUNS: the CPU time of a refresh.
refresh_ms() {
	local pid before screens
	mkdir -p "$1/proc/self" && cd "$1" && lay_out 8 "$1"
	start top.json rdmascope top --procfs proc --sysfs sys --json --interval 0.25
	pid=$!
	await 30 has_screens 2
	before=$(cpu_ms $pid) screens=$(wc -l <top.json)
	await 60 has_screens $((screens + 20))
	refresh_ms=$((($(cpu_ms $pid) - before) / ($(wc -l <top.json) - screens)))
	echo "# $1 LUNs: $refresh_ms ms" >&3
	same "$(latest '.mounts | length')" "$1"
	stop_started
	cd ..
}

# bats test_tags=cost
@test "a refresh of 1,000 LUNs on 8 paths takes under 100 ms of CPU, and grows in proportion" {
	refresh_ms 250
	quarter=$refresh_ms
	refresh_ms 1000
	between 1 "$refresh_ms" 100
	between 1 "$refresh_ms" $((6 * quarter))
}
