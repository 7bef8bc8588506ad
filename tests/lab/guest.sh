# shellcheck shell=bash
# Source inside the guest. Every address here exists only in that guest.
ADDR=192.0.2.1

# Soft-RoCE device rxe0 on a dummy link.
rxe_up() {
	[ -e /sys/class/infiniband/rxe0 ] && return
	modprobe -a dummy rdma_rxe rdma_ucm ib_uverbs configfs
	mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
	ip link add d0 type dummy
	ip addr add $ADDR/24 dev d0
	ip link set d0 mtu 4200 up
	rdma link add rxe0 type rxe netdev d0
}

# Starts, or after `rpc.nfsd 0` restarts, the kernel's NFS server on RDMA port 20049.
nfsd_start() {
	rpc.nfsd --grace-time 10 --lease-time 10 4
	echo rdma 20049 >/proc/fs/nfsd/portlist
	echo Y >/proc/fs/nfsd/v4_end_grace
}

# Exports /run/export.
nfsd_up() {
	rxe_up
	modprobe -a rpcrdma nfsd nfsv3 nfsv4
	mkdir -p /run/export
	mount -t tmpfs none /run/export
	mount -t tmpfs none /var/lib/nfs
	mkdir /var/lib/nfs/{v4recovery,rpc_pipefs,sm,sm.bak}
	touch /var/lib/nfs/{etab,rmtab}
	mount -t nfsd nfsd /proc/fs/nfsd
	echo 1048576 >/proc/fs/nfsd/max_block_size # the default depends on the memory
	rpcbind
	exportfs -i -o rw,fsid=0,no_root_squash,insecure,no_subtree_check $ADDR:/run/export
	rpc.mountd
	nfsd_start
}

# Mounts the export over RDMA at /run/nfs. Arguments are further mount options, such as nconnect=2.
nfs_up() {
	nfsd_up
	mkdir -p /run/nfs
	mount -t nfs -o "vers=4.2,proto=rdma,port=20049${1:+,$1}" $ADDR:/ /run/nfs
}

await_disk() {
	for _ in $(seq 100); do [ -b "$1" ] && return; sleep .2; done
	return 1
}

# NVMe-oF target and host: /dev/nvme0n1.
nvme_up() {
	local name=nqn.2026-01.test:lab nvmet=/sys/kernel/config/nvmet
	local subsystem=$nvmet/subsystems/$name port=$nvmet/ports/1
	rxe_up
	modprobe -a nvmet-rdma nvme-rdma
	modprobe brd rd_nr=2 rd_size=65536
	mkdir -p $subsystem/namespaces/1 $port
	echo 1 >$subsystem/attr_allow_any_host
	echo -n /dev/ram0 >$subsystem/namespaces/1/device_path
	echo 1 >$subsystem/namespaces/1/enable
	echo rdma >$port/addr_trtype
	echo ipv4 >$port/addr_adrfam
	echo $ADDR >$port/addr_traddr
	echo 4420 >$port/addr_trsvcid
	ln -s $subsystem $port/subsystems/
	nvme connect -t rdma -a $ADDR -s 4420 -n $name --reconnect-delay=2 >/dev/null
	await_disk /dev/nvme0n1
}

# LIO iSER target and open-iscsi initiator: /dev/sda.
iser_up() {
	local name=iqn.2026-01.test:lab target=/sys/kernel/config/target
	local disk=$target/core/iblock_0/disk group=$target/iscsi/$name/tpgt_1
	local node=(iscsiadm -m node -T "$name" -p "$ADDR:3260")
	rxe_up
	modprobe -a crc32c_generic target_core_iblock iscsi_target_mod ib_isert ib_iser sd_mod
	modprobe brd rd_nr=2 rd_size=65536
	mkdir -p $disk
	echo -n udev_path=/dev/ram1 >$disk/control
	echo 1 >$disk/enable
	mkdir -p $group/lun/lun_0 $group/np/$ADDR:3260 /run/lock/iscsi
	ln -s $disk $group/lun/lun_0/disk
	echo 1 >$group/np/$ADDR:3260/iser
	echo 0 >$group/attrib/authentication
	echo 0 >$group/attrib/demo_mode_write_protect
	echo 1 >$group/attrib/generate_node_acls
	echo 1 >$group/attrib/cache_dynamic_acls
	echo 1 >$group/enable
	iscsid
	"${node[@]}" -o new >/dev/null
	"${node[@]}" -o update -n iface.transport_name -v iser
	"${node[@]}" --login >/dev/null
	await_disk /dev/sda
}

# Instead of rxe_up: client rxe0 (192.0.2.2) and server rxe1 ($ADDR) at the ends of a veth pair, so that
# nft, netem and link state act on the packets. One rxe device alone loops back below IP.
wire_up() {
	modprobe -a veth rdma_rxe rdma_ucm ib_uverbs configfs
	mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
	ip link add v0 mtu 4200 type veth peer name v1 mtu 4200
	sysctl -qw net.ipv4.conf.{all,v0,v1}.{accept_local=1,rp_filter=0,arp_ignore=1} net.ipv6.conf.{v0,v1}.disable_ipv6=1
	ip addr add 192.0.2.2/24 dev v0
	ip addr add $ADDR/24 dev v1
	ip link set v0 up
	ip link set v1 up
	ip rule add pref 100 lookup local
	ip rule del pref 0
	ip rule add pref 10 iif lo to $ADDR lookup 10
	ip rule add pref 11 iif lo to 192.0.2.2 lookup 11
	ip route replace $ADDR dev v0 src 192.0.2.2 table 10
	ip route replace 192.0.2.2 dev v1 src $ADDR table 11
	rdma link add rxe0 type rxe netdev v0
	rdma link add rxe1 type rxe netdev v1
}

# rtrs_map SESSION SERVER [OPTION]
rtrs_map() {
	echo "${3:+$3 }sessname=$1 path=ip:192.0.2.2,ip:$2 device_path=/dev/dm-0" >/sys/class/rnbd-client/ctl/map_device
}

# RTRS block device /dev/rnbd0: its first 8 MiB work, and the server fails all I/O to the second 8 MiB.
rtrs_up() {
	[ -e /sys/class/infiniband/rxe1 ] || wire_up
	modprobe -a brd dm_mod
	insmod "$KERNEL/extra/rtrs-core.ko"
	insmod "$KERNEL/extra/rtrs-client.ko"
	insmod "$KERNEL/extra/rtrs-server.ko" sess_queue_depth=16
	insmod "$KERNEL/extra/rnbd-server.ko"
	insmod "$KERNEL/extra/rnbd-client.ko"
	dmsetup create --noudevsync half --table $'0 16384 linear /dev/ram0 0\n16384 16384 error'
	# On 6.12 a connect now and then times out.
	rtrs_map lab "$ADDR" || rtrs_map lab "$ADDR" || rtrs_map lab "$ADDR"
	await_disk /dev/rnbd0
}
