#!/usr/bin/env bats
# iSER under dm-multipath, and the layers above it. The tests run in this order, on one target.
# kernels: 6.12
# matrix: 6.1 6.12-vendor newest
load common
load cgroups
load counters
load ../dm.sh

ONE=192.0.2.1/$IQN TWO=192.0.2.2/$IQN RAW=/dev/mapper/iser-mp DB=/dev/mapper/db-mp

setup_file() {
	cgroups_up
	dm_modules_up
	disk_up iser
	lio_disk iser /dev/mapper/iser
	lio_disk db "$(plain_disk 32)"
	lio_disk vault "$(plain_disk 32)"
	detached iser_paths_up iser db vault
	await_disk /dev/sdf
	detached multipathd_up
	lvm_up db-mp /srv/db
	background "$OUT/export.log" rdmascope export --textfile /run/metrics.prom --interval 0.5 --cgroups \
		--socket /run/socket --record /run/recording
	echo $! >/run/export.pid
	start_counters
	await 120 test -s /run/metrics.prom
	background "$SCREENS" rdmascope top --batch --socket /run/socket
	echo $! >/run/top.pid
}

teardown_file() {
	stop_counters
	stop_views
}

setup() { mark_metrics; }

# paths_are TARGET UP DOWN
paths_are() {
	soon_is "$2" target_paths source=iser "target=$1" state=up
	soon_is "$3" target_paths source=iser "target=$1" state=down
}

# status_is CODE [PATH]
status_is() {
	local code=0
	rdmascope status --socket /run/socket "${@:2}" >/run/status || code=$?
	same "$code" "$1" || { cat /run/status >&2 && false; }
}

any_verdict_is() { has "$(verdict_of "$ONE"; verdict_of "$TWO")" "$1"; }

# tell_paths fail|reinstate NAME
tell_paths() {
	local disk
	for disk in $(paths_of "$2"); do multipathd "$1" path "$disk"; done
}

@test "the multipath device is the target, and its mount point is named, also without BPF" {
	for file in /run/metrics.prom "$COUNTERS"; do
		await 60 metric_is 2 "$file" target_paths "target=$DB" state=up
		metric_is 0 "$file" target_paths state=down
		await 10 metric_is 1 "$file" target_info "target=$DB" mount=/srv/db
		metric_is 1 "$file" target_info
	done
	same "$(rdmascope top --socket /run/socket --json --count 1 | jq -c '[.connections[] | select(.role == "client").mounts]')" \
		'[["/srv/db"],["/srv/db"]]'
	for subject in /srv/db /srv/db/table "$DB" /dev/sdb; do status_is 0 "$subject"; done
}

@test "each request counts once, with the application's wait" {
	application mixed "$RAW" threads=4 count=25 bytes=0
	counts_are_the_applications source=iser
	mark_metrics
	application read "$RAW" "from=$SLOW" threads=2 count=2
	counts_are_the_applications source=iser
	waits_are_the_applications source=iser
	total_is 0 failovers_total
}

@test "run counts its command's own I/O through LVM" {
	run -0 rdmascope run -- dd if=/srv/db/table of=/dev/null iflag=direct bs=8k count=7
	same "$(sed -n '/^What the command itself/,/^$/p' <<<"$output" | awk '/^192/ { sum += $3 } END { print sum }')" 7
}

@test "one path that multipathd has failed is a warning" {
	disk=$(paths_of db-mp | head -n 1)
	multipathd fail path "$disk"
	paths_are "$DB" 1 1
	verdict_is "$ONE" '` /srv/db: redundancy lost, multipath has failed this path'
	status_is 1 /srv/db
	multipathd reinstate path "$disk"
	paths_are "$DB" 2 0
	verdict_is "$ONE" '` /srv/db: (recovered; )?had a failed path'
}

@test "I/O without a usable path is in flight, with its waiter, even for a tool that starts later" {
	tell_paths fail db-mp
	start_application write /srv/db/table span=131072
	await 20 any_verdict_is '` /srv/db: no usable path: a request has waited.*application.[0-9]+. waits for write on /dev/mapper/db-mp'
	soon_is 2 connection_up source=iser
	status_is 2 /srv/db
	late=$(rdmascope top --no-service --json --count 1 | jq -c '.connections[] | select(.waiting)')
	same "$(jq -c '[.in_flight > 0, .oldest_seconds > 2, .severity, .waiting.pid]' <<<"$late")" "[true,true,\"critical\",$(first_application)]"
	tell_paths reinstate db-mp
	finish_application
	sync -f /srv/db
	has "$(<"$OUT/export.log")" '^(opened|changed): /srv/db via 192.* no usable path'
	fresh
	total_is 0 failovers_total
	between "$(seen longest_request_seconds) - 0.5" "$(gain request_duration_seconds_sum source=iser op=write)" 1000
}

@test "requests that dm-multipath fails are errors, though no path has seen them" {
	tell_paths fail iser-mp
	start_application read "$RAW" threads=3
	soon_is 3 requests_in_flight source=iser
	multipathd disablequeueing map iser-mp
	finish_application
	application write "$RAW" threads=2
	metric_is 5 "$SEEN" request_errors_total errno=EIO
	counts_are_the_applications source=iser
	waits_are_the_applications source=iser
	multipathd restorequeueing map iser-mp
	tell_paths reinstate iser-mp
	await 20 status_is 0
}

@test "a portal that goes away causes failovers and no error, and then I/O waits on the last to go" {
	echo 12 >/sys/class/iscsi_session/session1/recovery_tmo
	iser_path_off 1
	start_application read "$RAW" threads=8 count=3
	await 12 metric_exceeds 4 /run/metrics.prom oldest_request_age_seconds "conn=$ONE"
	metric_is 0 /run/metrics.prom connection_severity "conn=$TWO"
	finish_application
	counts_are_the_applications "conn=$TWO"
	waits_are_the_applications "conn=$TWO"
	metric_exceeds 0 "$METRICS" failovers_total "conn=$ONE"
	paths_are "$DB" 1 1
	soon_is 1 connection_redundancy_lost "conn=$ONE"
	await 15 status_is 1 /srv/db
	counters_soon_are 1 target_paths "target=$DB" state=down
	iser_path_off 2
	await 30 paths_active_are iser-mp 0
	start_application read "$RAW" threads=3
	are_waiting 3 "$TWO"
	soon_is 3 requests_in_flight source=iser
	paths_are "$DB" 0 2
	soon_is 0 connection_redundancy_lost
	iser_path_on 1
	iser_path_on 2
	finish_application
	counts_are_the_applications source=iser
	waits_are_the_applications source=iser
	await 40 status_is 0
}

@test "the submitter is charged through a partition, md and dm-crypt, and a container's mount is named" {
	modprobe -a dm_crypt raid1 xts
	dmsetup create --noudevsync vault-part1 --uuid part1-vault --table '0 40960 linear /dev/mapper/vault-mp 2048'
	dmsetup mknodes
	MDADM_NO_UDEV=1 mdadm --build /dev/md0 --level 1 --raid-devices 2 /dev/mapper/vault-part1 missing
	dmsetup create --noudevsync secret --table "0 40960 crypt aes-xts-plain64 $(printf '%032d%032d' 1 2) 0 /dev/md0 0"
	dmsetup mknodes
	await 20 sh -c 'bpftool prog show | grep -q shared_deferred && bpftool link show | grep -q block_bio_remap'
	mark_metrics
	inside /job application write /dev/mapper/secret count=9
	fresh
	total_is 9 cgroup_requests_total cgroup=/job op=write target=/dev/mapper/vault-mp
	export -f ext4_up
	background /run/pod.log unshare --mount bash -ec 'ext4_up /dev/mapper/secret /run/pod; exec sleep 600'
	await 40 metric_is 1 /run/metrics.prom target_info target=/dev/mapper/vault-mp mount=/run/pod
	kill $!
	await 20 metric_is 1 /run/metrics.prom target_info
}

# load_table GROUPS: of paths, for iser-mp.
load_table() {
	dmsetup reload iser-mp --table "0 49152 multipath 0 1 alua $1"
	dmsetup resume --noudevsync iser-mp
}

@test "a path on TCP counts towards the redundancy, and a standby path is not lost" {
	group=$LIO/core/iblock_0/iser/alua/passive
	mkdir "$group"
	echo 7 >"$group/tg_pt_gp_id"
	echo 2 >"$group/alua_access_state"
	kill -KILL "$(</run/multipathd.pid)" # without udev it would not add the path
	modprobe iscsi_tcp
	detached iscsi_path_up 3 tcp iser
	await_disk /dev/sdg
	read -r one two tcp < <(echo "$(paths_of iser-mp | xargs) sdg")
	load_table "1 1 round-robin 0 3 1 /dev/$one 1 /dev/$two 1 /dev/$tcp 1"
	paths_are "$RAW" 3 0
	for disk in $one $two; do dmsetup message iser-mp 0 fail_path "/dev/$disk"; done
	paths_are "$RAW" 1 2
	mark_metrics
	application read "$RAW" count=5
	fresh
	same "$(gain requests_total source=iser op=read)" 0
	status_is 1 "$RAW"
	echo passive >"$(iscsi_group 2)/lun/lun_1/alua_tg_pt_gp"
	echo 1 >"/sys/block/$two/device/rescan"
	# In the group that is in use, the kernel would activate it.
	load_table "2 1 round-robin 0 2 1 /dev/$one 1 /dev/$tcp 1 round-robin 0 1 1 /dev/$two 1"
	soon_is 1 target_paths "target=$RAW" state=standby
	paths_are "$RAW" 2 0
	await 20 status_is 0 "$RAW"
}

@test "a LUN that the target withdraws is an event, and so is a disk that is deleted under a mount" {
	rm "$(iscsi_group 1)/lun/lun_2/disk"
	disk=$(paths_of db-mp | head -n 1)
	run -1 dd "if=/dev/$disk" of=/dev/null iflag=direct count=1
	run -1 dd "if=/dev/$disk" of=/dev/null iflag=direct count=1
	verdict_is "$ONE" 'target has withdrawn a disk'
	soon_is 1 error_events_total event=disk_removed
	for disk in $(paths_of db-mp); do echo 1 >"/sys/block/$disk/device/delete"; done
	verdict_is "$TWO" '` /srv/db: disk is gone, and still in use; disk was removed'
	soon_is 3 error_events_total event=disk_removed
	status_is 2 /srv/db
}

@test "the report leads with the mount point, nothing was lost, and the kernel's log is clean" {
	has "$(rdmascope report /run/recording)" '^   On .*: /srv/db via 192.0.2'
	log_lacks <(rdmascope report --redact /run/recording) 'srv|db-mp'
	fresh
	nothing_is_lost "$METRICS"
	lacks "$(dmesg)" 'WARNING: |BUG: |Call [Tt]race'
}
