# shellcheck shell=bash
# Loads that change, and slowdowns, across the veth pair. Each disk always takes 10 ms.
# shellcheck source=../harness.sh
. "$LAB/../score/harness.sh"
V3='^192.0.2.1/v3' V4='^192.0.2.1/v4' NVME='^192.0.2.1/nqn'

slow_disk() { disk_delay $((10 + $1)) "${@:2}"; }

nfs_buffered_writes_and_fsync() {
	for kib in 4 1024 16 2048 4; do call dd if=/dev/zero of=/run/nfs/late/buffered bs=1k "count=$kib" conv=fsync status=none; done
}

nfs4_slow_server_disk() { start write /run/nfs/late/1 && slowed "$V4" peer slow_disk 100; }
nfs4_slow_wire() { start write /run/nfs/late/1 && slowed "$V4" fabric wire_delay 60; }
nfs4_lossy_wire() { start write /run/nfs/late/1 && slowed "$V4" fabric wire_loss 100; }
nvme_slow_target_disk() { start read /dev/nvme0n1 && slowed "$NVME" peer slow_disk 100 nvme; }
nvme_slow_wire() { start read /dev/nvme0n1 && slowed "$NVME" fabric wire_delay 40; }

# Reads come from the server's cache, and stay fast.
nfs3_only_metadata_is_slow() {
	"$AIDS/application" read /run/late3/2 count=0 span=131072 pause_ms=50 >/dev/null &
	applications+=($!)
	start chmod /run/late3/3
	sleep 15
	slowed "$V3" peer slow_disk 150
}

# Two or three are always in flight, so that a slower disk only makes the queue deeper.
nvme_slow_disk_under_a_load_that_does_not_wait() {
	slow_disk 30 nvme
	start write /dev/nvme0n1 threads=32 period_ms=20 pause_ms=0
	sleep 15
	slowed "$NVME" peer slower_disk 200
}
slower_disk() { slow_disk $((30 + $1)) nvme; }

nfs3_too_few_server_threads() {
	for file in {1..8}; do start write "/run/late3/$file"; done
	sleep 15
	slowed "$V3" peer take_threads 15
}
take_threads() { rpc.nfsd $((16 - $1)); }

wire_nfs_up
wire_delay 0
nfs_late_up
nfs_file
rpc.nfsd 16
mkdir /run/late3
mount -t nfs -o vers=3,proto=rdma,port=20049,nolock "$ADDR:/run/export/late" /run/late3
wire_nvme_up
slow_disk 0
slow_disk 0 nvme
start_recording

scenario healthy steady write /run/nfs/late/1
scenario slowdown nfs4_slow_server_disk
scenario slowdown nfs4_slow_wire
scenario slowdown nfs4_lossy_wire
scenario healthy briefly write /run/nfs/late/1 threads=12
scenario healthy briefly write /run/nfs/late/1 bytes=65536 stride=65536
scenario healthy bursts mixed /run/nfs/late/1
scenario healthy nfs_buffered_writes_and_fsync
scenario healthy steady read /dev/nvme0n1
scenario slowdown nvme_slow_target_disk
scenario slowdown nvme_slow_wire
scenario healthy briefly read /dev/nvme0n1 threads=32 pause_ms=0
scenario healthy briefly read /dev/nvme0n1 pause_ms=500
scenario slowdown nvme_slow_disk_under_a_load_that_does_not_wait
scenario slowdown nfs3_only_metadata_is_slow
scenario slowdown nfs3_too_few_server_threads
