// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Tells which paths of a dm-multipath device have been failed, which sysfs does not show. dm's own
 * ioctl would too, but whoever may call that may also remove the device. This is apart from the
 * sources, since dm's modules may be loaded long after they have started.
 */
#define MAX_STATS 1
#include "bpf/abi/block.h"
#include "bpf/block/folders.bpf.h"
#include "bpf/lib/walk.bpf.h"

#include "vmlinux/dm.h"

struct failed_paths failed_paths;

__noinline int read_path(__u64 address)
{
	const struct pgpath *path = (void *)address;
	const struct gendisk *disk = BPF_CORE_READ(path, path.dev, bdev, bd_disk);
	__u64 index = failed_paths.count;

	if (BPF_CORE_READ_BITFIELD_PROBED(path, is_active) || index >= MAX_PATHS)
		return 0;
	BPF_CORE_READ_STR_INTO(&failed_paths.disks[index], disk, disk_name);
	failed_paths.count++;
	return 0;
}

__noinline int read_group(__u64 group)
{
	const struct list_head *paths = &((struct priority_group *)group)->pgpaths;

	for_each_link(at, paths, MAX_PATHS)
		read_path((__u64)core_container_of(at, struct pgpath, list));
	return 0;
}

/* Its argument is the device's folder. */
SEC("raw_tp")
int read_failed_paths(const __u64 *args)
{
	const struct gendisk *disk = disk_of((int)args[0]);
	const struct mapped_device *device = BPF_CORE_READ(disk, private_data);
	const struct multipath *multipath = BPF_CORE_READ(device, immutable_target, private);
	const struct list_head *groups = &multipath->priority_groups;

	failed_paths.count = 0;
	for_each_link(at, groups, MAX_PATHS)
		read_group((__u64)core_container_of(at, struct priority_group, list));
	return 0;
}
