# shellcheck shell=bash
# Source inside the guest, after guest.sh. dm-multipath under a real multipathd, with two paths on
# each transport. A device is named after the disk behind it, with "-mp" added.
LIO=/sys/kernel/config/target IQN=iqn.2026-01.test:lab
SRP_ADDRESSES=('' "$ADDR" 198.51.100.1)
aliases=()

# lio_disk NAME DEVICE: a disk of the SCSI target, with a serial number by which its paths are matched.
lio_disk() {
	local disk=$LIO/core/iblock_0/$1 serial=a$((${#aliases[@]} + 1000))
	mkdir -p "$disk"
	echo -n "udev_path=$2" >"$disk/control"
	echo "$serial" >"$disk/wwn/vpd_unit_serial"
	echo 1 >"$disk/enable"
	aliases+=("36001405$(printf %-25s "$serial" | tr ' ' 0) $1-mp")
}

# plain_disk MIB: prints the name of a new disk that has no zones.
plain_disk() {
	local file
	file=$(mktemp -p /run)
	truncate -s "$1M" "$file"
	losetup -f --show "$file"
}

# lio_map GROUP LUN NAME
lio_map() {
	mkdir -p "$1/lun/lun_$2"
	ln -s "$LIO/core/iblock_0/$3" "$1/lun/lun_$2/disk"
}

dm_modules_up() {
	rxe_up
	modprobe -q crc32c_generic || true # newer kernels have it built in
	modprobe -a loop ext4 dm_multipath dm_service_time dm_round_robin scsi_dh_alua sd_mod target_core_iblock
}

# Path N of iSCSI leads to a portal group of its own, at 192.0.2.N.
iscsi_group() { echo "$LIO/iscsi/$IQN/tpgt_$1"; }

# iser_path_on N [IS_ISER], iser_path_off N
iser_path_on() {
	local portal
	portal=$(iscsi_group "$1")/np/192.0.2.$1:3260
	mkdir "$portal"
	[ "${2:-1}" = 0 ] || echo 1 >"$portal/iser"
	echo 1 >"$(iscsi_group "$1")/enable"
}

iser_path_off() { rmdir "$(iscsi_group "$1")/np/192.0.2.$1:3260" && echo 0 >"$(iscsi_group "$1")/enable"; }

# iscsi_path_up N iser|tcp NAME...: those disks are its LUNs, from 1 on.
iscsi_path_up() {
	local group lun=0 name node=(iscsiadm -m node -T "$IQN" -p "192.0.2.$1:3260")
	group=$(iscsi_group "$1")
	ip addr replace "192.0.2.$1/24" dev d0
	for name in "${@:3}"; do lio_map "$group" $((++lun)) "$name"; done
	for name in authentication=0 demo_mode_write_protect=0 generate_node_acls=1 cache_dynamic_acls=1; do
		echo "${name#*=}" >"$group/attrib/${name%=*}"
	done
	iser_path_on "$1" "$([ "$2" = iser ] && echo 1 || echo 0)"
	"${node[@]}" -o new >/dev/null
	"${node[@]}" -o update -n iface.transport_name -v "$2"
	"${node[@]}" --login >/dev/null
}

# iser_paths_up NAME...
iser_paths_up() {
	modprobe -a iscsi_target_mod ib_isert ib_iser
	iscsid_up
	iscsi_path_up 1 iser "$@"
	iscsi_path_up 2 iser "$@"
}

# The SRP target can only be switched off for a whole port, so path N has the device rxe(N - 1).
srp_path_on() { echo 1 >"$(srp_group "rxe$(($1 - 1))")/enable"; }
srp_path_off() { echo 0 >"$(srp_group "rxe$(($1 - 1))")/enable"; }

# srp_paths_up NAME
srp_paths_up() {
	local path group address
	ip link add d1 mtu 4200 up type dummy
	ip addr add "${SRP_ADDRESSES[2]}/24" dev d1
	rdma link add rxe1 type rxe netdev d1
	modprobe -a ib_srpt ib_srp
	mkdir -p $LIO/srpt
	echo 5555 >$LIO/srpt/discovery_auth/rdma_cm_port
	for path in 1 2; do
		group=$(srp_group "rxe$((path - 1))") address=${SRP_ADDRESSES[path]}
		lio_map "$group" 0 "$1"
		mkdir -p "$group/acls/$address/lun_0"
		ln -s "$group/lun/lun_0" "$group/acls/$address/lun_0/disk"
		srp_path_on "$path"
		echo "id_ext=$(srp_guid),ioc_guid=$(srp_guid),sg_tablesize=64,dest=$address:5555" \
			>"/sys/class/infiniband_srp/srp-rxe$((path - 1))-1/add_target"
	done
}

# Before any other NVMe function, since it turns off NVMe's own multipath.
nvme_paths_up() {
	modprobe nvme_core multipath=N
	nvme_subsystem_up
	nvme_path_up 1 "$@"
	nvme_path_up 2 "$@"
	await_disk /dev/nvme1n1
	aliases+=("$(</sys/block/nvme0n1/wwid) nvme-mp")
}

# Every timer is the default. multipathd would check LIO's paths with reads, which the application
# has not made.
write_multipath_conf() {
	local entry
	cat <<-END
		defaults {
			find_multipaths strict
			detect_checker no
		}
		devices {
			device {
				vendor LIO-ORG
				product .*
				path_checker tur
			}
		}
		overrides {
			no_path_retry queue
			path_grouping_policy multibus
		}
		multipaths {
	END
	for entry in "${aliases[@]}"; do printf 'multipath {\nwwid %s\nalias %s\n}\n' "${entry% *}" "${entry##* }"; done
	echo '}'
}

# paths_active NAME: how many of its paths dm-multipath would use.
paths_active() { dmsetup status "$1" | grep -oE ' [0-9]+:[0-9]+ A ' | wc -l; }
paths_active_are() { [ "$(paths_active "$1")" = "$2" ]; }

# Once the paths are there. udev runs only until multipathd has its devices, since it reads each
# disk whose state changes.
multipathd_up() {
	local entry
	write_multipath_conf >/etc/multipath.conf
	mkdir -p /etc/multipath
	for entry in "${aliases[@]}"; do echo "/${entry% *}/"; done >/etc/multipath/wwids
	/lib/systemd/systemd-udevd --daemon --children-max=2 2>/dev/null
	udevadm trigger --settle --action=add --subsystem-match=block --sysname-match='sd*' --sysname-match='nvme*'
	multipathd
	for entry in "${aliases[@]}"; do await 60 test -b "/dev/mapper/${entry##* }"; done
	udevadm settle
	udevadm control --exit
}

# paths_of NAME: its disks, in the order in which they were connected.
paths_of() { ls "/sys/block/$(basename "$(realpath "/dev/mapper/$1")")/slaves"; }

# lvm_up NAME FOLDER: a volume on that device, with ext4 and the file `table`.
lvm_up() {
	local settings=(--config "devices{filter=[\"a|$1|\",\"r|.*|\"] obtain_device_list_from_udev=0}
		activation{monitoring=0 udev_sync=0 udev_rules=0}")
	export LVM_SUPPRESS_FD_WARNINGS=1
	lvm vgcreate -q "${settings[@]}" "vg_${1%-mp}" "/dev/mapper/$1"
	lvm lvcreate -qy "${settings[@]}" -Zn -l 100%FREE -n data "vg_${1%-mp}"
	ext4_up "/dev/mapper/vg_${1%-mp}-data" "$2"
}

# ext4_up DEVICE FOLDER
ext4_up() {
	mkfs.ext4 -q -b 4096 -E nodiscard,lazy_itable_init=0 "$1"
	mkdir -p "$2"
	mount -o noatime "$1" "$2"
	dd if=/dev/zero "of=$2/table" bs=64k count=16 conv=fsync status=none
	sync -f "$2" # or its metadata is written back 30 s later, among another test's requests
}
