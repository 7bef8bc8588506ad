/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What every block source includes. It adds whether a disk is open, which sysfs does not show. */
#pragma once

#include "bpf/block/dm.bpf.h"

struct known_disk {
	__u64 address, diskseq;
};

/* By a number of the tool's, which also deletes the entries. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 16384);
	__type(key, __u64);
	__type(value, struct known_disk);
} known_disks SEC(".maps");

/*
 * The arguments are that number, and the disk's folder or -1 once it has gone. A disk that has been
 * removed is freed only when it is closed.
 */
SEC("run/open")
int is_disk_open(const __u64 *args)
{
	__u64 number = args[0];
	int folder = (int)args[1];
	const struct gendisk *disk = disk_of(folder);
	struct known_disk found = { (__u64)disk, BPF_CORE_READ(disk, diskseq) }, *known;

	if (!bpf_core_field_exists(struct block_device, bd_openers))
		return false;
	if (folder >= 0)
		bpf_map_update_elem(&known_disks, &number, &found, BPF_ANY);
	known = bpf_map_lookup_elem(&known_disks, &number);
	if (!known)
		return false;
	disk = (void *)known->address;
	return BPF_CORE_READ(disk, diskseq) == known->diskseq &&
	       BPF_CORE_READ(disk, part0, bd_disk) == disk &&
	       BPF_CORE_READ(disk, part0, bd_openers.counter) > 0;
}
