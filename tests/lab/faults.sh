# shellcheck shell=bash
# Source inside the guest, after guest.sh. Each function plants one real kernel fault, drives the I/O
# that meets it, and prints how that I/O ended. README.md lists what the kernel emits for each.
KFAULT=/sys/module/kfault/parameters

# direct_io read|write PATH BYTES [OFFSET [COMMAND]]
# One O_DIRECT call. COMMAND runs between the open and the call, so that the open meets no fault.
# Prints "ok" or the errno's name, and the seconds taken.
direct_io() {
	perl -MFcntl=:DEFAULT,O_DIRECT -MErrno -e '
		my ($op, $path, $bytes, $offset, $command) = @ARGV;
		sub now { open my $uptime, "<", "/proc/uptime"; (split " ", <$uptime>)[0] }
		sysopen my $file, $path, O_RDWR | O_DIRECT or die "$path: $!\n";
		sysseek $file, $offset // 0, 0;
		my $buffer = "x" x ($bytes + 4096);
		substr($buffer, 0, 1) = "y"; # unshare, so that the address stays
		my $skip = -unpack("Q", pack "p", $buffer) & 4095;
		system "bash", "-c", $command if $command;
		my $start = now;
		my $done = $op eq "read" ? sysread $file, $buffer, $bytes, $skip : syswrite $file, $buffer, $bytes, $skip;
		my $result = defined $done ? $done == $bytes ? "ok" : "short" : (grep $!{$_}, sort keys %!)[0];
		printf "%s %s %.1f s\n", $op, $result, now() - $start' "$@"
}

# strike read|write PATH KFAULT_PARAMETER...: one call of $BYTES (64 KiB), with kfault armed for one hit.
# Fails if the fault was not met.
strike() {
	local op=$1 path=$2 hits
	shift 2
	insmod "$KERNEL/extra/kfault.ko" "$@" || return
	direct_io "$op" "$path" "${BYTES:-65536}" 0 "echo 1 >$KFAULT/count"
	hits=$(<$KFAULT/hits)
	rmmod kfault
	[ "$hits" -gt 0 ] || { echo "strike: nothing reached $*" >&2; return 1; }
}

# NFS: after nfs_up. The file is made on the server's side, so that making it costs no RPC.
nfs_file() { [ -e /run/export/victim ] || head -c 1M /dev/zero >/run/export/victim; }
nfs_strike() { nfs_file && strike read /run/nfs/victim "$@"; }

nfs_sgerr() { nfs_strike sym=ib_dma_virt_map_sg ret=0; }
nfs_sgerr_p2p() { nfs_strike sym=ib_dma_virt_map_sg ret=0 map_errno=121; }
nfs_maperr() { nfs_strike sym=ib_map_mr_sg ret=-22; }
nfs_post_error() { nfs_strike sym=rxe_post_send caller=frwr_send ret=-12; }
nfs_bad_lkey() { nfs_strike sym=rxe_post_send caller=frwr_send mode=1; }
nfs_err_vers() { nfs_strike sym=rxe_post_send caller=frwr_send mode=2; }
nfs_err_chunk() { nfs_strike sym=rxe_post_send caller=frwr_send mode=4; }
nfs_bad_rkey() { BYTES=${BYTES:-4096} nfs_strike sym=rxe_post_send caller=svc_rdma mode=3; }

# The server stops, and starts again a second later, under one read.
nfs_server_bounce() {
	nfs_file
	direct_io read /run/nfs/victim 65536 0 "$(declare -f nfsd_start); rpc.nfsd 0; (sleep 1; nfsd_start) &"
}

# Exports an ext4 file system, seen as /run/nfs/slow: tmpfs cannot be frozen.
nfs_slow_up() {
	mountpoint -q /run/export/slow && return
	modprobe -q crc32c_generic || true # a new kernel has it built in
	modprobe -a loop ext4
	mkdir /run/export/slow
	mkfs.ext4 -q /run/slow.img 32M >/dev/null
	mount -o loop /run/slow.img /run/export/slow
	exportfs -i -o rw,fsid=1,no_root_squash,insecure,no_subtree_check 192.0.2.0/24:/run/export/slow
	head -c 1M /dev/zero >/run/export/slow/victim
}

# nfs_stall SECONDS: one WRITE waits in the server, on a frozen file system.
nfs_stall() {
	nfs_slow_up
	direct_io write /run/nfs/slow/victim 65536 0 "fsfreeze -f /run/export/slow; (sleep $1; fsfreeze -u /run/export/slow) &"
}

# nfs_starve [CREDITS]: remounts with few credits, then reads with 16 requests at a time.
nfs_starve() {
	local limit=/proc/sys/sunrpc/svc_rdma/max_requests old
	old=$(<$limit)
	nfs_file
	umount /run/nfs
	echo "${1:-4}" >$limit
	mount -t nfs -o vers=4.2,proto=rdma,port=20049 "$ADDR:/" /run/nfs
	echo "$old" >$limit
	fio --name=starve --filename=/run/nfs/victim --direct=1 --ioengine=libaio --iodepth=16 --bs=16k >/dev/null &&
		echo "64 reads ok"
}

# Instead of nfs_up: the same mount across the veth pair, where the client is 192.0.2.2.
wire_nfs_up() {
	wire_up
	nfsd_up
	exportfs -i -o rw,fsid=0,no_root_squash,insecure,no_subtree_check 192.0.2.2:/run/export
	mkdir -p /run/nfs
	mount -t nfs -o "vers=4.2,proto=rdma,port=20049${1:+,$1}" "$ADDR:/" /run/nfs
}

# wire_drop SECONDS: after wire_nfs_up. Drops every RoCE packet for that long, under one read.
wire_drop() {
	nfs_file
	direct_io read /run/nfs/victim 65536 0 "$(declare -f wire_loss); wire_loss 1000; (sleep $1; wire_loss 0) &"
	while nft list table ip lab &>/dev/null; do sleep .5; done
}

# iSER: after iser_up.
iser_maperr() { strike read /dev/sda sym=ib_map_mr_sg caller=ib_iser ret=-22; }
iser_short_map() { strike read /dev/sda sym=ib_map_mr_sg caller=ib_iser ret=0; }
iser_post_error() { strike read /dev/sda sym=rxe_post_send caller=ib_iser ret=-12; }
iser_bad_lkey() { strike read /dev/sda sym=rxe_post_send caller=ib_iser mode=1; }
iser_sgerr() { strike read /dev/sda sym=ib_dma_virt_map_sg caller=ib_iser ret=0; }

# Reads 16 times into one page. That makes 16 entries, whereas a buffer's pages might be adjacent.
iser_scattered_read() {
	perl -MFcntl=:DEFAULT,O_DIRECT -e '
		sysopen my $disk, "/dev/sda", O_RDONLY | O_DIRECT or die "/dev/sda: $!\n";
		my $buffer = "x" x 8192;
		substr($buffer, 0, 1) = "y"; # unshare, so that the address stays
		my $vector = pack("Q2", (unpack("Q", pack "p", $buffer) + 4095) & ~4095, 4096) x 16;
		print syscall(19, fileno $disk, $vector, 16) == 65536 ? "read ok\n" : "read failed\n"'
}

# Below the block layer, where alone a gap can reach iSER.
iser_short_entry() {
	insmod "$KERNEL/extra/kfault.ko" sym=ib_map_mr_sg caller=ib_iser mode=5 count=1 || return
	iser_scattered_read
	rmmod kfault
}

# iser_sg_gap sg_io|readv: reads 8 KiB into two pieces that meet off a page boundary.
iser_sg_gap() {
	perl -MFcntl=:DEFAULT,O_DIRECT -e '
		sysopen my $disk, "/dev/sda", O_RDONLY | O_DIRECT or die "/dev/sda: $!\n";
		my ($buffer, $sense, $read10) = ("x" x 32768, "\0" x 32, pack "CCNCnC", 0x28, 0, 0, 0, 16, 0);
		substr($buffer, 0, 1) = "y"; # unshare, so that the address stays
		my $page = (unpack("Q", pack "p", $buffer) + 4095) & ~4095;
		my $vector = pack "Q4", $page + 1024, 2048, $page + 8192 + 512, 6144;
		my $header = pack "iiCCSIpppIIix36", ord "S", -3, 10, 32, 2, 8192, $vector, $read10, $sense, 20000, 0, 0;
		my $ok = $ARGV[0] eq "readv" ? syscall(19, fileno $disk, $vector, 2) == 8192
			: ioctl($disk, 0x2285, $header) && !(unpack("x80I", $header) & 1);
		print $ok ? "read ok\n" : "read failed\n"' "${1:-sg_io}"
}

# NVMe-oF: after nvme_up.
nvme_sgerr() { strike read /dev/nvme0n1 sym=ib_dma_virt_map_sg caller=nvme_rdma ret=0; }
nvme_maperr() { strike read /dev/nvme0n1 sym=ib_map_mr_sg caller=nvme_rdma ret=-22; }
nvme_post_error() { strike read /dev/nvme0n1 sym=rxe_post_send caller=nvme_rdma ret=-12; }
nvme_bad_lkey() { strike read /dev/nvme0n1 sym=rxe_post_send caller=nvme_rdma mode=1; }
nvme_adapter_dies() { strike read /dev/nvme0n1 sym=rxe_post_send caller=nvme_rdma mode=6; }

# RTRS: after rtrs_up.
rtrs_maperr() { strike read /dev/rnbd0 sym=ib_map_mr_sg caller=rtrs_client ret=-22; }

# rtrs_post_error read|write. A heartbeat posts from another function, and is spared.
rtrs_post_error() { strike "$1" /dev/rnbd0 sym=rxe_post_send caller=rtrs_iu_post_rdma_write_imm ret=-12; }

# disk_hold NAME, disk_release NAME: in between, all I/O to that disk hangs at the target.
disk_hold() { dmsetup suspend --noudevsync --nolockfs "$1"; }
disk_release() { dmsetup resume --noudevsync "$1"; }

# nvme_ana N optimized|inaccessible: the target tells the host, and the connection stays up.
nvme_ana() { echo "$2" >"$NVMET/ports/$1/ana_groups/1/ana_state"; }

# nvme_reset N: returns once the controller is live again, or has failed its first attempt.
nvme_reset() { echo 1 >"$(nvme_controller "$1")/reset_controller"; }

# iser_unit_ready COUNT: sends TEST UNIT READY, as multipathd does to an idle path.
iser_unit_ready() {
	perl -e 'open my $disk, "<", "/dev/sda" or die "/dev/sda: $!\n";
		my ($command, $sense) = ("\0" x 6, "\0" x 32);
		for (1 .. $ARGV[0]) {
			my $header = pack "iiCCSIQppIIix36", ord "S", -1, 6, 32, 0, 0, 0, $command, $sense, 20000, 0, 0;
			ioctl $disk, 0x2285, $header or die "SG_IO: $!\n";
		}' "$1"
}

# Slow, with nothing failing. A 0 ends each.

# wire_delay MS: after wire_up. Delays every packet, in each direction. Make the first call while
# the wire is idle: attaching netem drops what is sent meanwhile, and rxe then fails the queue pair.
wire_delay() { for link in v0 v1; do tc qdisc replace dev $link root netem delay "$1ms"; done; }

# wire_loss PER_MILLE: after wire_up. Drops that share of RoCE's packets.
wire_loss() {
	modprobe nf_tables
	nft delete table ip lab 2>/dev/null || true
	[ "$1" = 0 ] || nft "add table ip lab; add chain ip lab in { type filter hook input priority 0; }
		add rule ip lab in udp dport 4791 numgen random mod 1000 <= $(($1 - 1)) drop"
}

# wire_mtu BYTES: after wire_up. Drops RoCE's larger packets, as a switch does, until `wire_loss 0`.
wire_mtu() {
	modprobe nf_tables
	nft "add table ip lab; add chain ip lab in { type filter hook input priority 0; }
		add rule ip lab in udp dport 4791 ip length > $1 drop"
}

# disk_delay MS [NAME]: the first zone of /dev/mapper/NAME takes that long over each I/O, from now on.
disk_delay() {
	local name=${2:-late}
	dmsetup table "$name" | awk -v ms="$1" 'NR == 1 { $3 = "delay"; $6 = ms } 1' | dmsetup reload "$name"
	dmsetup resume --noudevsync --nolockfs "$name"
}

# Exports a file system on the disk that disk_delay slows by default, seen as /run/nfs/late.
nfs_late_up() {
	modprobe -q crc32c_generic || true
	modprobe -a loop dm_delay ext4
	mkfs.ext4 -q /run/late.img 32M >/dev/null
	dmsetup create --noudevsync late --table "0 65536 linear $(losetup -f --show /run/late.img) 0"
	dmsetup mknodes late
	mkdir /run/export/late
	mount /dev/mapper/late /run/export/late
	exportfs -i -o rw,fsid=3,no_root_squash,insecure,no_subtree_check 192.0.2.0/24:/run/export/late
	for file in {1..8}; do dd if=/dev/zero "of=/run/export/late/$file" bs=128k count=1 conv=fsync status=none; done
}
