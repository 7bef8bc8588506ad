/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* For the `nvme` source at level `full`: which path has the I/O that waits above them all. */
#pragma once

#include "bpf/abi/block.h"

#define STATS_PRIV struct nvme_priv
#include "bpf/block/nvme_waits.bpf.h"

#include "vmlinux/nvme.h"

#define STATE(name) KERNEL(nvme_ctrl_state, NVME_CTRL_##name)

static __always_inline __u64 key_of(const struct nvme_ctrl *ctrl)
{
	return (__u64)core_container_of(ctrl, struct nvme_rdma_ctrl, ctrl);
}

static __always_inline bool is_accessible(int ana_state)
{
	return ana_state == KERNEL(nvme_ana_state, NVME_ANA_OPTIMIZED) ||
	       ana_state == KERNEL(nvme_ana_state, NVME_ANA_NONOPTIMIZED);
}

/*
 * When some path was last found unable to take I/O, or not yet known to be able. Each read looks at
 * them all, and if two in a row find nothing, then no bio can be stranded until a hook says so.
 */
__u64 doubted_ns;

static __always_inline void recheck_paths(void)
{
	doubted_ns = bpf_ktime_get_ns();
}

/* Returns false if the path can take I/O. One on another transport has no stats entry. */
__noinline int consider_path(struct last_down *last, __u64 address)
{
	const struct nvme_ns *path = (void *)address;
	const struct nvme_ctrl *ctrl = BPF_CORE_READ(path, ctrl);
	bool accessible = is_accessible(BPF_CORE_READ(path, ana_state));
	const struct conn_stats *stats;
	__u64 since_ns;

	if (accessible && (int)BPF_CORE_READ(ctrl, state) == STATE(LIVE))
		return false;
	stats = stats_find(key_of(ctrl));
	if (!stats || !last)
		return true;
	since_ns = accessible ? stats->down_ns : stats->priv.inaccessible_ns;
	if (since_ns >= last->since_ns)
		*last = (struct last_down){ stats->key, since_ns };
	return true;
}

/* Returns the key of the path that went down last; or 0, if any path can take I/O. */
__noinline __u64 stranded_on(__u64 disk)
{
	const struct list_head *paths = &((struct nvme_ns_head *)disk)->list;
	struct last_down last = {};

	for_each_link(at, paths, MAX_PATHS)
		if (!consider_path(&last, (__u64)core_container_of(at, struct nvme_ns, siblings)))
			return 0;
	return last.key;
}

/* Each bio comes here, and again each time that the list is tried. It is still the caller's. */
SEC("?fentry/nvme_ns_head_submit_bio")
int BPF_PROG(submitted, const struct bio *bio)
{
	__u64 key;

	if (likely(doubted_ns < previous_sample_ns))
		return 0;
	key = stranded_on(address_of(bio->bi_bdev->bd_disk->private_data));
	if (key)
		strand_now(address_of(bio), key);
	return 0;
}

/* Without its rq_state, and without data, the request's own end then counts for nothing. */
SEC("?fentry/nvme_failover_req")
int BPF_PROG(failing_over, const struct request *request)
{
	const struct owner *owner = owners_find(address_of(request->q->tag_set));
	__u64 address = address_of(request), first = address_of(request->bio);
	struct rq_state rq_state;

	if (!owner || !first)
		return 0;
	if (!rq_state_take(&rq_state, address, request->start_time_ns)) {
		rq_state_init(&rq_state, address, owner->key, bpf_ktime_get_ns());
		rq_state_send(&rq_state, rq_state.start_ns);
	}
	rq_state_find_tenant(&rq_state, address);
	for_each_bio(bio, first, MAX_MERGED)
		wait_begin(bio, &rq_state);
	return 0;
}

SEC("tp_btf/block_bio_complete")
int BPF_PROG(shared_bio_completed, void *queue, const struct bio *bio)
{
	return nr_waits ? wait_completed(bio) : 0;
}

SEC("?fentry/nvme_update_ana_state")
int BPF_PROG(ana_changed, const struct nvme_ctrl *ctrl, const struct nvme_ana_group_desc *group)
{
	struct conn_stats *stats = stats_find(key_of((void *)address_of(ctrl)));

	recheck_paths();
	if (stats && group->nnsids && !is_accessible(group->state))
		stats->priv.inaccessible_ns = bpf_ktime_get_ns();
	return 0;
}

SEC("?fentry/nvme_mpath_add_disk")
int path_added(void *ctx)
{
	recheck_paths();
	return 0;
}

__noinline int sample_path(__u64 path, __u64 key)
{
	const struct nvme_ns_head *disk = BPF_CORE_READ((struct nvme_ns *)path, head);
	const struct bio *first = BPF_CORE_READ(disk, requeue_list.head);

	if (!is_accessible(BPF_CORE_READ((struct nvme_ns *)path, ana_state)))
		recheck_paths();
	if (!first || stranded_on((__u64)disk) != key)
		return 0;
	return sample_waiting_bios((__u64)first, key);
}

static __always_inline void multipath_sample(const struct nvme_ctrl *ctrl)
{
	const struct list_head *paths = &ctrl->namespaces;

	if (!bpf_core_field_exists(struct nvme_ns_head, requeue_list))
		return;
	for_each_link(at, paths, MAX_DISKS)
		sample_path((__u64)core_container_of(at, struct nvme_ns, list), key_of(ctrl));
}
