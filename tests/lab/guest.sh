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

# Starts, or after `rpc.nfsd 0` restarts, the kernel's NFS server on RDMA port 20049. No client has
# locks to reclaim, so its grace period is ended at once.
nfsd_start() {
	rpc.nfsd 4
	echo rdma 20049 >/proc/fs/nfsd/portlist
	echo Y 2>/dev/null >/proc/fs/nfsd/v4_end_grace || true # a new kernel has ended it already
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

# The zones of a target's disk, by their offsets. Each is 8 MiB long, and the first is sound.
# shellcheck disable=SC2034 # for the suites
FAILING=$((8 << 20)) SLOW=$((16 << 20)) SLOW_MS=600

# disk_up NAME: /dev/mapper/NAME, on a RAM disk. It fails all I/O in one zone, and delays it in another.
disk_up() {
	[ ! -e "/dev/mapper/$1" ] || return 0
	modprobe brd rd_nr=1 rd_size=16384
	modprobe dm_delay
	dmsetup create --noudevsync "$1" <<-END
		0 16384 linear /dev/ram0 0
		16384 16384 error
		32768 16384 delay /dev/ram0 16384 $SLOW_MS
	END
	dmsetup mknodes "$1"
}

# The NVMe functions act on this subsystem. Its path N leads to a port of its own, at 192.0.2.N.
NQN=nqn.2026-01.test:lab
NVMET=/sys/kernel/config/nvmet

nvme_subsystem_up() {
	local subsystem=$NVMET/subsystems/$NQN
	rxe_up
	[ -d $NVMET ] || modprobe -a nvmet-rdma nvme-rdma
	disk_up nvme
	mkdir -p "$subsystem/namespaces/1"
	echo 1 >"$subsystem/attr_allow_any_host"
	echo -n /dev/mapper/nvme >"$subsystem/namespaces/1/device_path"
	echo 1 >"$subsystem/namespaces/1/enable"
}

# nvme_target_on N, nvme_target_off N: the port listens, or hangs up and refuses.
nvme_target_on() { ln -s "$NVMET/subsystems/$NQN" "$NVMET/ports/$1/subsystems/"; }
nvme_target_off() { rm "$NVMET/ports/$1/subsystems/$NQN"; }

nvme_port_up() {
	local port=$NVMET/ports/$1 setting
	mkdir "$port"
	for setting in trtype=rdma adrfam=ipv4 "traddr=192.0.2.$1" trsvcid=4420; do
		echo "${setting#*=}" >"$port/addr_${setting%=*}"
	done
	nvme_target_on "$1"
}

nvme_connect() { echo "transport=rdma,traddr=192.0.2.$1,trsvcid=4420,nqn=$NQN${2:+,$2}" >/dev/nvme-fabrics; }

# nvme_path_up N [OPTION]: such as ctrl_loss_tmo=10. Without one, every timer is the kernel's.
nvme_path_up() {
	ip addr replace "192.0.2.$1/24" dev d0
	nvme_port_up "$1"
	nvme_connect "$@"
}

# nvme_controller N: its folder in sysfs.
nvme_controller() {
	local file
	file=$(grep -ls "^traddr=192.0.2.$1," /sys/class/nvme/*/address)
	[ -n "$file" ] && echo "${file%/*}"
}

# nvme_state_is N live|connecting
nvme_state_is() { grep -qsx "$2" "$(nvme_controller "$1")/state"; }

# NVMe-oF target and host, with one path: /dev/nvme0n1.
nvme_up() {
	nvme_subsystem_up
	nvme_path_up 1
	await_disk /dev/nvme0n1
}

ISER_GROUP=/sys/kernel/config/target/iscsi/iqn.2026-01.test:lab/tpgt_1

# The portal listens, or hangs up and refuses.
iser_target_on() {
	mkdir "$ISER_GROUP/np/$ADDR:3260"
	echo 1 >"$ISER_GROUP/np/$ADDR:3260/iser"
	echo 1 >$ISER_GROUP/enable
}

iser_target_off() { rmdir "$ISER_GROUP/np/$ADDR:3260" && echo 0 >$ISER_GROUP/enable; }

# iser_state_is REGEX: of running, blocked and transport-offline.
iser_state_is() { [[ $(</sys/block/sda/device/state) =~ ^$1$ ]]; }

iser_target_up() {
	local disk=/sys/kernel/config/target/core/iblock_0/disk group=$ISER_GROUP
	mkdir -p $disk
	echo -n udev_path=/dev/mapper/iser >$disk/control
	echo 1 >$disk/enable
	mkdir -p $group/lun/lun_0
	ln -s $disk $group/lun/lun_0/disk
	echo 0 >$group/attrib/authentication
	echo 0 >$group/attrib/demo_mode_write_protect
	echo 1 >$group/attrib/generate_node_acls
	echo 1 >$group/attrib/cache_dynamic_acls
	iser_target_on
}

iscsid_up() {
	mkdir -p /run/lock/iscsi
	iscsid
	for _ in $(seq 100); do grep -q @ISCSIADM /proc/net/unix && break; sleep .2; done
}

# LIO iSER target and open-iscsi initiator: /dev/sda.
iser_up() {
	local node=(iscsiadm -m node -T iqn.2026-01.test:lab -p "$ADDR:3260")
	rxe_up
	modprobe -q crc32c_generic || true # newer kernels have it built in
	modprobe -a target_core_iblock iscsi_target_mod ib_isert ib_iser sd_mod
	disk_up iser
	iser_target_up
	iscsid_up
	"${node[@]}" -o new >/dev/null
	"${node[@]}" -o update -n iface.transport_name -v iser
	"${node[@]}" --login >/dev/null
	await_disk /dev/sda
}

# srp_group [DEVICE]: the folder of the SRP target's portal group, which is named after the port.
# shellcheck disable=SC2120
srp_group() {
	local name
	name=$(cut -d: -f5- "/sys/class/infiniband/${1:-rxe0}/ports/1/gids/0")
	echo "/sys/kernel/config/target/srpt/$name/$name"
}

# The target takes logins, or hangs up and refuses.
srp_target_on() { echo 1 >"$(srp_group)/enable"; }
srp_target_off() { echo 0 >"$(srp_group)/enable"; }

srp_target_up() {
	local disk=/sys/kernel/config/target/core/iblock_1/disk group
	rxe_up
	modprobe -a target_core_iblock ib_srpt ib_srp sd_mod
	group=$(srp_group)
	disk_up srp
	mkdir -p $disk /sys/kernel/config/target/srpt
	echo -n udev_path=/dev/mapper/srp >$disk/control
	echo 1 >$disk/enable
	echo 5555 >/sys/kernel/config/target/srpt/discovery_auth/rdma_cm_port
	mkdir -p "$group"/{lun,acls/$ADDR}/lun_0
	ln -s $disk "$group/lun/lun_0/disk"
	ln -s "$group/lun/lun_0" "$group/acls/$ADDR/lun_0/disk"
	srp_target_on
}

srp_guid() { tr -d : </sys/class/infiniband/rxe0/node_guid; }

# srp_connect [OPTION] [PORT]: such as initiator_ext=2. By default the block layer would split a
# request of over 12 pages.
srp_connect() {
	echo "id_ext=$(srp_guid),ioc_guid=$(srp_guid),sg_tablesize=64,dest=$ADDR:${2:-5555}${1:+,$1}" >/sys/class/infiniband_srp/srp-rxe0-1/add_target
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
	# A veth answers ARP before rdma_resolve_addr() listens for that, which then waits out its timeout.
	ip neighbour replace $ADDR dev v0 lladdr "$(</sys/class/net/v1/address)"
	ip neighbour replace 192.0.2.2 dev v1 lladdr "$(</sys/class/net/v0/address)"
	rdma link add rxe0 type rxe netdev v0
	rdma link add rxe1 type rxe netdev v1
}

# rtrs_map SESSION SERVER [OPTION]
rtrs_map() {
	echo "${3:+$3 }sessname=$1 path=ip:192.0.2.2,ip:$2 device_path=/dev/mapper/rtrs" >/sys/class/rnbd-client/ctl/map_device
}

# rtrs_up [SERVER_PARAMETER]: RTRS block device /dev/rnbd0.
rtrs_up() {
	[ -e /sys/class/infiniband/rxe0 ] || wire_up
	disk_up rtrs
	insmod "$KERNEL/extra/rtrs-core.ko"
	insmod "$KERNEL/extra/rtrs-client.ko"
	insmod "$KERNEL/extra/rtrs-server.ko" sess_queue_depth=16 "$@"
	insmod "$KERNEL/extra/rnbd-server.ko"
	insmod "$KERNEL/extra/rnbd-client.ko"
	rtrs_map lab "$ADDR"
	await_disk /dev/rnbd0
}

# After wire_up: as nvme_up, across the veth pair.
wire_nvme_up() {
	nvme_subsystem_up
	nvme_port_up 1
	nvme_connect 1
	await_disk /dev/nvme0n1
}
