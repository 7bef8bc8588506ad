/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The dm-multipath devices that have a path on one of this source's connections. */
#pragma once

#include "bpf/abi/block.h"
#include "bpf/block/block_requests.bpf.h"

struct dm_device {
	__u64 diskseq;
	__u64 keys[MAX_PATHS];	 /* of its paths' stats entries; 0 for a path that is not ours */
	__u64 failed;		 /* a bit for each of those that multipathd has failed */
	__u64 held_key, held_ns; /* a sample found one of its requests stalled on that path */
};

/* By gendisk. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 8192);
	__type(key, __u64);
	__type(value, struct dm_device);
} dm_devices SEC(".maps");

/* dm clears private_data before it frees anything, and any other disk may then get the address. */
static __always_inline bool dm_device_exists(__u64 disk, const struct dm_device *device)
{
	return BPF_CORE_READ((struct gendisk *)disk, diskseq) == device->diskseq &&
	       BPF_CORE_READ((struct gendisk *)disk, private_data);
}

static __always_inline struct dm_device *dm_device_find(__u64 disk)
{
	struct dm_device *device = bpf_map_lookup_elem(&dm_devices, &disk);

	return device && dm_device_exists(disk, device) ? device : NULL;
}

/* @key is that of one of its paths. */
__noinline int dm_device_add(__u64 disk, __u64 key)
{
	static const struct dm_device empty;
	struct dm_device *device;

	if (dm_device_find(disk))
		return 0;
	bpf_map_update_elem(&dm_devices, &disk, &empty, BPF_ANY);
	device = bpf_map_lookup_elem(&dm_devices, &disk);
	if (!device) {
		lose(LOSS_table_full, 1);
		return 0;
	}
	device->keys[0] = key;
	device->diskseq = BPF_CORE_READ((struct gendisk *)disk, diskseq);
	add_to_filter((__u64)BPF_CORE_READ((struct gendisk *)disk, queue, tag_set));
	return 0;
}

/* The path on whose connection I/O waits while no path takes it. */
struct last_down {
	__u64 key, since_ns;
};

/*
 * A connection that is up counts as the last if multipathd has failed its path. Otherwise it is the
 * least likely cause: I/O also waits while ALUA's questions hang on another path that is dead.
 */
__noinline int consider_dm_path(struct last_down *last, __u64 key, __u64 is_failed)
{
	const struct conn_stats *stats = key ? stats_find(key) : NULL;
	__u64 since_ns = !stats ? 0 : stats->down_ns ?: is_failed ? ~0ULL : 1;

	if (last && since_ns > last->since_ns)
		*last = (struct last_down){ key, since_ns };
	return 0;
}

/* Returns 0 if no connection of ours leads to @disk. */
__noinline __u64 dm_waiting_key(__u64 disk)
{
	const struct dm_device *device = dm_device_find(disk);
	struct last_down last = {};

	for (int i = 0; device && i < MAX_PATHS; i++)
		consider_dm_path(&last, device->keys[i], device->failed >> i & 1);
	return last.key;
}
