# shellcheck shell=bash
# Programs that use the verbs, and a veth pair that fails.
# shellcheck source=../harness.sh
. "$LAB/../score/harness.sh"
V4='^192.0.2.1/v4' JOB='^ib_write_bw@rxe0' LATE=192.0.2.0/24:/run/export/late
LIBRARY=$BUILD/librdmascope-verbs.so

# verbs_orderly_exit SERVER CLIENT
verbs_orderly_exit() {
	for _ in 1 2; do
		timeout 20 bash -c "$1" >/dev/null &
		sleep 1.5
		timeout 20 bash -c "$2" >/dev/null
		wait $!
	done
}

verbs_computes_without_polling() { LD_PRELOAD=$LIBRARY "$AIDS/verbs_user" channel=1 count=4 before_ms=1500 away_ms=5000 >/dev/null; }
verbs_bad_remote_key() { refused '^verbs_user@rxe0' 'host|peer' 'REM_ACCESS_ERR' env "LD_PRELOAD=$LIBRARY" sh -c "$AIDS/verbs_user bad_key=1 count=1 before_ms=1500 after_ms=1500; false"; }
verbs_memlock_limit() { refused verbs_user host 'lock memory' prlimit --memlock=65536 setpriv --bounding-set=-ipc_lock "$AIDS/verbs_user" bytes=1000000; }

# verbs_job_dies alone|preloaded BLAME FAULT CURE: of status 12. The fault may use $server.
verbs_job_dies() {
	local job=(ib_write_bw -x 1 -p $((18000 + RANDOM % 1000)) -s 4096 -t 1 -D 40 -F) server client
	local preloads=$AIDS/preloads/few_retries.so
	"${job[@]}" -d rxe1 &>/dev/null &
	server=$!
	sleep 2
	[ "$1" = alone ] || preloads+=" $LIBRARY"
	LD_PRELOAD=$preloads "${job[@]}" -d rxe0 "$ADDR" &>/dev/null &
	client=$!
	sleep 5
	plant "$JOB" "$2" RETRY_EXC_ERR
	eval "$3"
	call wait $client
	eval "$4"
	kill -9 $server 2>/dev/null
}

# shellcheck disable=SC2016 # for eval
verbs_peer_killed() { verbs_job_dies "$1" peer 'kill -9 $server' :; }
verbs_packets_dropped() { verbs_job_dies "$1" fabric 'wire_loss 1000' 'wire_loss 0'; }
nfs_all_packets_dropped() { under_load 15 write /run/nfs/late/1 "$V4" fabric 'stalled|RETRY_EXC_ERR' 'wire_loss 1000' 'wire_loss 0'; }

nfs_cable_pulled() {
	ip link set v1 down
	refused "$V4" fabric 'link went down' timeout -s KILL 7 stat -f /run/nfs
}

nfs_export_withdrawn_after_an_outage() {
	under_load 3 write /run/nfs/late/1 '' '' '' 'wire_loss 1000' 'wire_loss 0'
	sleep 4
	plant "$V4" peer '^[^;]*ESTALE'
	exportfs -u $LATE && exportfs -f
	sleep 4
	exportfs -i -o rw,fsid=3,no_root_squash,insecure,no_subtree_check $LATE && exportfs -f
	mend
}

# nfs_large_packets_dropped read|write
nfs_large_packets_dropped() {
	wire_mtu 1500
	plant "$V4" fabric 'fabric loses|get through'
	start "$1" /run/nfs/late/1 bytes=65536 stride=65536 pause_ms=100
	sleep 14
	wire_loss 0
	mend
}

nvme_connect_hangs() {
	wire_mtu 600
	(sleep 7 && wire_loss 0) &
	refused 'discovery' fabric 'stalled|cannot connect' nvme discover -t rdma -a "$ADDR" -s 4420
}

wire_nfs_up
nfs_late_up
nvme_subsystem_up
nvme_port_up 1
start_recording

scenario healthy verbs_orderly_exit "rping -s -a $ADDR -C 20" "rping -c -a $ADDR -C 20"
scenario healthy verbs_orderly_exit "ucmatose -b $ADDR" "ucmatose -s $ADDR"
scenario healthy verbs_orderly_exit "rdma_server -s $ADDR" "rdma_client -s $ADDR"
scenario healthy verbs_orderly_exit 'ib_write_bw -d rxe1 -R -n 50 -F' "ib_write_bw -d rxe0 -R -n 50 -F $ADDR"
scenario healthy verbs_computes_without_polling
scenario failure verbs_bad_remote_key
scenario failure verbs_memlock_limit
scenario failure verbs_peer_killed alone
scenario failure verbs_packets_dropped alone
scenario failure verbs_peer_killed preloaded
scenario failure nvme_connect_hangs
scenario failure nfs_export_withdrawn_after_an_outage
scenario failure nfs_large_packets_dropped read
scenario failure nfs_large_packets_dropped write
scenario failure nfs_all_packets_dropped
LASTING=. scenario failure nfs_cable_pulled
