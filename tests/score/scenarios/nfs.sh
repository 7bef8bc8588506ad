# shellcheck shell=bash
# NFS across the veth pair: a server that fails or hangs.
# shellcheck source=../harness.sh
. "$LAB/../score/harness.sh"
V3='^192.0.2.1/v3' V4='^192.0.2.1/v4' LATE=192.0.2.0/24:/run/export/late

nfs_fast_export_and_then_a_slow_one() {
	disk_delay 60
	steady write /run/nfs/victim
	run_for 12 write /run/nfs/late/1
	run_for 1 write /run/nfs/victim count=1
	disk_delay 0
}

nfs_ordinary_answers() {
	flock /run/nfs/victim sleep 4 &
	for _ in {1..12}; do
		for mount in /run/nfs /run/nfs3; do
			stat "$mount/missing$RANDOM"
			mkdir "$mount/late"
			rmdir "$mount/late"
		done
		setpriv --reuid 1000 --regid 1000 --clear-groups cat /run/nfs/secret
		flock -n /run/nfs/victim true
	done &>/dev/null
	wait $!
}

nfs_file_deleted_by_another_client() {
	head -c 256k /dev/zero >/run/export/doomed
	exec 7<"$1/doomed"
	rm /run/export/doomed
	exportfs -f
	stat -L /dev/fd/7
	head -c 1 <&7
	exec 7<&-
	sleep 2
}

nfs_call_interrupted_by_a_signal() {
	disk_delay 400
	for _ in 1 2 3; do timeout -s KILL .7 "$AIDS/application" chmod /run/nfs/late/2 count=0 span=131072; done
	disk_delay 0
}

nfs_mount_and_unmount() {
	mkdir -p /run/more
	for _ in 1 2; do
		call mount -t nfs -o vers=4.1,proto=rdma,port=20049 "$ADDR:/" /run/more
		call umount /run/more
	done
}

nfs_many_small_files() {
	call cp -r /usr/share/common-licenses /run/nfs/late/tree
	call ls -lR /run/nfs/late
	call rm -r /run/nfs/late/tree
}

nfs_server_says_try_again() {
	echo data >/run/export/busy
	perl -e '$SIG{IO} = "IGNORE"; open my $f, "+<", $ARGV[0]; fcntl $f, 1024, 1 or die "lease: $!"; sleep 1 for 1 .. 9' /run/export/busy &
	sleep 1
	refused "$2" peer 'try again' cat "$1/busy"
	wait $!
	rm /run/export/busy
}

nfs_export_withdrawn_before_lookups() {
	exportfs -u $LATE && exportfs -f
	plant "$V3" peer ESTALE
	for _ in 1 2 3; do
		call ls /run/late3
		call touch /run/late3/new
		call stat -f /run/late3
	done 2>/dev/null
	export_late rw
	stat -f /run/late3 >/dev/null
}

export_late() { exportfs -i -o "$1,fsid=3,no_root_squash,insecure,no_subtree_check" $LATE && exportfs -f; }

nfs_export_withdrawn() { under_load 4 write /run/nfs/late/1 "$V4" peer ESTALE "exportfs -u $LATE; exportfs -f" 'export_late rw'; }
nfs_export_made_read_only() { under_load 4 write /run/late3/1 "$V3" peer EROFS 'export_late ro' 'export_late rw'; }
nfs_server_frozen_under_load() { under_load 15 write /run/nfs/late/1 "$V4" peer stalled 'fsfreeze -f /run/export/late' 'fsfreeze -u /run/export/late'; }
nfs_server_restarts_under_load() { under_load 6 read /run/nfs3/victim "$V3" peer 'disconnected' 'rpc.nfsd 0' nfsd_start; }

nfs_server_full() {
	plant "$V4" peer ENOSPC
	call dd if=/dev/zero of=/run/nfs/late/big bs=1M count=40 oflag=direct status=none
	rm /run/nfs/late/big
	dd if=/dev/zero of=/run/nfs/late/1 bs=4k count=1 oflag=direct conv=notrunc status=none
}

nfs_stall_after_a_mapping_failure() {
	nfs_maperr >/dev/null
	start read /run/nfs/victim pause_ms=500
	sleep 1
	fsfreeze -f /run/export/late
	(sleep 14 && fsfreeze -u /run/export/late) &
	plant "$V4" peer '^stalled((?!registration).)*$'
	call dd if=/dev/zero of=/run/nfs/late/1 bs=4k count=1 oflag=direct conv=notrunc status=none
}

nfs_soft_mount_times_out() {
	mkdir /run/soft
	mount -t nfs -o vers=3,proto=rdma,port=20049,nolock,soft,timeo=20,retrans=1,nosharecache "$ADDR:/run/export/late" /run/soft
	under_load 9 write /run/soft/3 "$V3" peer 'stalled|ETIMEDOUT|EIO' 'fsfreeze -f /run/export/late' 'fsfreeze -u /run/export/late'
}

nfs_server_restarts_under_an_idle_mount() {
	plant "$V4" peer disconnected
	rpc.nfsd 0
	sleep 6
	nfsd_start
	mend
	stat -f /run/nfs /run/nfs3 /run/late3 >/dev/null
}

nfs_grace_period() {
	echo new >/run/export/fresh
	mv /sbin/nfsdcltrack /run # with no list of its clients, the server waits out the whole period
	rpc.nfsd 0
	rpc.nfsd 4
	echo rdma 20049 >/proc/fs/nfsd/portlist
	(sleep 16 && echo Y >/proc/fs/nfsd/v4_end_grace) &
	refused "$V4" peer 'grace' cat /run/nfs/fresh
	stat -f /run/nfs3 /run/late3 >/dev/null
}

mount_elsewhere() { mount -t nfs -o "vers=4.2,proto=rdma,retry=0,timeo=10,port=$2" "$1:/" /run/more; }
nfs_mount_of_a_closed_port() { refused 20050 peer 'ECONNREFUSED' mount_elsewhere "$ADDR" 20050; }
nfs_route_without_device() { route_without_device && refused 192.0.2.201 host ENODEV mount_elsewhere 192.0.2.201 20049; }
nfs_dma_mapping_fails() { struck "$V4" 'mapping fails' nfs_sgerr /run/nfs/victim; }
nfs_registration_fails() { struck "$V4" 'registration fails' nfs_maperr /run/nfs/victim; }

wire_nfs_up
echo Y >/proc/fs/lockd/nlm_end_grace # or each lock waits for the grace period of lockd
nfs_late_up
nfs_file
install -m 600 /run/export/victim /run/export/secret
exportfs -i -o rw,fsid=0,no_root_squash,insecure,no_subtree_check 192.0.2.0/24:/run/export
mkdir /run/nfs3 /run/late3
mount -t nfs -o vers=3,proto=rdma,port=20049,nolock "$ADDR:/run/export" /run/nfs3
mount -t nfs -o vers=3,proto=rdma,port=20049,nolock "$ADDR:/run/export/late" /run/late3
start_recording

scenario healthy nfs_fast_export_and_then_a_slow_one
scenario healthy nfs_ordinary_answers
scenario healthy nfs_file_deleted_by_another_client /run/nfs3
scenario healthy nfs_file_deleted_by_another_client /run/nfs
scenario healthy nfs_call_interrupted_by_a_signal
scenario healthy nfs_mount_and_unmount
scenario healthy nfs_many_small_files
scenario failure nfs_server_says_try_again /run/nfs3 "$V3"
scenario failure nfs_server_says_try_again /run/nfs "$V4"
scenario failure nfs_export_withdrawn_before_lookups
scenario failure nfs_export_withdrawn
scenario failure nfs_export_made_read_only
scenario failure nfs_server_full
scenario failure nfs_server_frozen_under_load
scenario failure nfs_dma_mapping_fails
scenario failure nfs_registration_fails
scenario failure nfs_stall_after_a_mapping_failure
scenario failure nfs_mount_of_a_closed_port
scenario failure nfs_route_without_device
scenario failure nfs_server_restarts_under_an_idle_mount
scenario failure nfs_grace_period
scenario failure nfs_soft_mount_times_out
umount /run/soft
LASTING=/v4 scenario failure nfs_server_restarts_under_load
