/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Follows the requests of dm-multipath from path to path. The application's request is the one that
 * has an rq_state and is counted; its clones only tell where it is. These hooks are the block
 * layer's, so they need neither dm's types nor the driver's.
 */
#pragma once

#include "bpf/block/tags.bpf.h"

#include "bpf/block/folders.bpf.h"

/*
 * Only dm fires this. A first attempt on a path of ours is left to the driver's hook, unless that
 * path is down: it will then refuse the clone before the driver sees it.
 */
SEC("tp_btf/block_rq_remap")
int BPF_PROG(shared_cloned, const struct request *clone)
{
	const struct owner *owner = owners_find(address_of(clone->q->tag_set));
	const struct request *original = original_of(clone, TYPED);
	__u64 disk = disk_of_request(original), key = owner ? owner->key : 0;

	if (key) {
		const struct conn_stats *stats = stats_find(key);
		bool is_down = stats && stats->down_ns;

		dm_device_add(disk, key);
		if (is_down || rq_states_find((__u64)original))
			rq_state_move((__u64)original, key, is_down);
	} else if (dm_device_find(disk)) {
		rq_state_dispatch((__u64)original, ON_FOREIGN_PATH, true, bpf_ktime_get_ns());
	}
	return 0;
}

/* After a path has failed it, and then every 100 ms until a path takes it. */
SEC("tp_btf/block_rq_requeue")
int BPF_PROG(shared_requeued, const struct request *request)
{
	if (may_be_owned(address_of(request->q->tag_set)) &&
	    dm_device_find(address_of(request->q->disk)))
		rq_state_move(address_of(request), ON_NO_PATH, false);
	return 0;
}

/* Returns 0 for a disk that is not ours. */
__noinline __u64 key_of_folder(int folder)
{
	const struct gendisk *disk = folder < 0 ? NULL : disk_of(folder);
	const struct owner *owner = owners_find((__u64)BPF_CORE_READ(disk, queue, tag_set));

	return owner ? owner->key : 0;
}

/* The tool tells of each device, so that we also know one whose I/O reaches no path. */
SEC("run/multipath")
int set_multipath(const __u64 *args)
{
	struct sysfs_multipath given;
	struct dm_device *device;
	__u64 disk, any = 0;

	if (bpf_probe_read_user(&given, sizeof(given), (void *)args[0]))
		return 0;
	disk = (__u64)disk_of(given.folder);
	if (!BPF_CORE_READ((struct gendisk *)disk, queue, tag_set))
		return 0; /* with `queue_mode bio` it has no requests */
	dm_device_add(disk, 0);
	device = dm_device_find(disk);
	for (int i = 0; device && i < MAX_PATHS; i++)
		any |= device->keys[i] = key_of_folder(given.path_folders[i]);
	if (device)
		device->failed = given.failed;
	if (!any)
		bpf_map_delete_elem(&dm_devices, &disk);
	return 0;
}

static long sample_dm_device(void *map, const __u64 *disk, const struct dm_device *device,
			     void *unused)
{
	__u64 queue = (__u64)BPF_CORE_READ((struct gendisk *)*disk, queue), tag_set, key;

	/* Without a number it is just being added. */
	if (!dm_device_exists(*disk, device)) {
		if (device->diskseq)
			bpf_map_delete_elem(map, disk);
		return 0;
	}
	key = device->held_ns == sample_ns ? device->held_key : dm_waiting_key(*disk);
	tag_set = (__u64)BPF_CORE_READ((struct request_queue *)queue, tag_set);
	sample_disk(queue, key);
	walk_while(i, sample_driver_tags(tag_set, i, key), MAX_HW_QUEUES);
	record_stalled_request(key);
	return 0;
}

/*
 * After the paths have been sampled. Programs run in the order in which their sections first occur,
 * so sharing "run/in_flight" would put each source's sample_rq_state before its sample_state.
 */
SEC("run/dm_devices" GIVES(in_flight, age))
int sweep_dm_devices(const struct sample *ctx)
{
	samples_dm_device = true;
	if (sample_ns == ctx->now_ns)
		bpf_for_each_map_elem(&dm_devices, sample_dm_device, NULL, 0);
	samples_dm_device = false;
	return 0;
}
