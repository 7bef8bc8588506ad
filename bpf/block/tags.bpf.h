/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Samples the block requests in flight from the block layer's own bitmaps of tags. A request holds
 * a tag from when it is made, so this also finds what waits above a driver that takes nothing, and
 * what was hanging before we came. Reserved tags are the driver's own, for keep-alives and such.
 */
#pragma once

#include "bpf/block/block.bpf.h"

#define MAX_HW_QUEUES 512
#define MAX_RESERVED_TAGS 2
#define MAX_DISKS 1024	  /* of one controller or session */
#define MAX_TAG_WORDS 128 /* of one hardware queue, with up to 64 tags each */

/* Only the tool's one thread runs samples. */
__u64 sample_ns, previous_sample_ns;
bool samples_dm_device; /* the tags are not a path's, but those of the device above */

/*
 * Gives an rq_state to a request that has none, unless a hook does so first. If the request ends
 * just now, the rq_state stays until the next sample, and is not counted as a loss.
 */
__noinline int block_adopt(__u64 request, __u64 key)
{
	struct rq_state rq_state;

	rq_state_init(&rq_state, request, key, sample_ns);
	rq_states_offer(request, &rq_state);
	return 0;
}

__noinline int count_bios(__u64 first)
{
	int bios = 0;

	for_each_bio(bio, first, MAX_MERGED)
		bios++;
	return bios;
}

/*
 * A request without a stamp ages from when we first see it. One that is passing by is left alone:
 * the next request at its address could not be told from it, and would inherit its age.
 */
static __always_inline void adopt_if_stuck(const struct request *request,
					   const struct conn_stats *stats)
{
	if (stats->down_ns ||
	    (int)BPF_CORE_READ(request, state) == KERNEL(mq_rq_state, MQ_RQ_IN_FLIGHT))
		block_adopt((__u64)request, stats->key);
}

/* @rq_state, which may be NULL, is that of the oldest request so far. */
__noinline int update_oldest(struct conn_stats *stats, const struct rq_state *rq_state, __u32 flags)
{
	struct request_owner rq_owner = { .procedure = procedure_of(flags) };

	if (rq_state)
		owner_of_rq_state(&rq_owner, rq_state);
	if (stats)
		copy_owner_names(&stats->oldest, &rq_owner);
	return 0;
}

/* Last in a source's sample_rq_state. */
__noinline int record_stalled_request(__u64 key)
{
	struct conn_stats *stats = stats_find(key);
	const struct request *request;
	const struct rq_state *known;
	struct rq_state rq_state;

	if (!stats || !stats->oldest_request || !stats_is_stalled(stats))
		return 0;
	request = (void *)stats->oldest_request;
	known = rq_states_find(stats->oldest_request);
	if (known && known->stamp == BPF_CORE_READ(request, start_time_ns))
		rq_state = *known;
	else
		rq_state_init(&rq_state, stats->oldest_request, key, sample_ns);
	rq_state_find_tenant(&rq_state, stats->oldest_request);
	return update_oldest(stats, &rq_state, BPF_CORE_READ(request, cmd_flags));
}

static __always_inline const struct rq_state *current_state_of(const struct request *request)
{
	const struct rq_state *rq_state = rq_states_find((__u64)request);

	return rq_state && rq_state->stamp == BPF_CORE_READ(request, start_time_ns) ? rq_state
										    : NULL;
}

static __always_inline __u64 start_of(const struct request *request,
				      const struct rq_state *rq_state)
{
	if (rq_state)
		return rq_state->start_ns;
	return is_stamped(request) ? stamp_of(request) : 0;
}

/*
 * What waits in the device above a stalled clone waits for the same path. That includes those who
 * have asked for a flush, and who stand for it. So this returns false for a flush.
 */
__noinline int sample_clone(__u64 address, __u64 key)
{
	const struct request *original = (void *)address;
	__u64 start_ns = start_of(original, current_state_of(original));
	struct dm_device *device = start_ns && start_ns + STALL_NS / 2 < sample_ns
					   ? dm_device_find(disk_of_request(original))
					   : NULL;

	if (device) {
		device->held_key = key;
		device->held_ns = sample_ns;
	}
	return !is_flush(BPF_CORE_READ(original, cmd_flags));
}

/* Of a request of dm-multipath. One that a path has is found there, by its clone. */
static __always_inline bool waits_for_path(const struct request *request,
					   const struct rq_state *rq_state)
{
	return rq_state
		       ? rq_state->key == ON_NO_PATH
		       : (int)BPF_CORE_READ(request, state) != KERNEL(mq_rq_state, MQ_RQ_IN_FLIGHT);
}

__noinline int sample_request(__u64 address, __u64 key)
{
	const struct request *request = (void *)application_request(address);
	bool is_clone = (__u64)request != address;
	const struct rq_state *rq_state;
	struct conn_stats *stats;
	__u64 start_ns;

	/* Under a scheduler a request has two tags, and belongs to the scheduler's. */
	if (!BPF_CORE_READ((struct request *)address, mq_hctx) ||
	    (is_clone && !sample_clone((__u64)request, key)))
		return 0;
	rq_state = current_state_of(request);
	if (samples_dm_device && !waits_for_path(request, rq_state))
		return 0;
	stats = stats_for_sample(rq_state && !is_clone ? rq_state->key ?: key : key, sample_ns);
	if (!stats)
		return 0;
	start_ns = start_of(request, rq_state);
	if (!start_ns && !samples_dm_device)
		adopt_if_stuck(request, stats);
	if (gauges_add(&stats->gauges, start_ns ? start_ns : sample_ns))
		stats->oldest_request = (__u64)request;
	if (start_ns && start_ns + STALL_NS < sample_ns)
		stats->gauges.in_flight += count_bios((__u64)BPF_CORE_READ(request, bio, bi_next));
	return 0;
}

static __always_inline const struct sbitmap *bitmap_of(const struct blk_mq_tags *tags)
{
	if (bpf_core_field_exists(tags->__bitmap_tags))
		return &tags->__bitmap_tags.sb;
	return &tags->bitmap_tags.sb;
}

__noinline int sample_tag(__u64 tags_address, __u32 bit, __u64 is_used, __u64 key)
{
	const struct blk_mq_tags *tags = (void *)tags_address;

	if (!is_used)
		return 0;
	bit += BPF_CORE_READ(tags, nr_reserved_tags);
	return sample_request(array_element(BPF_CORE_READ(tags, static_rqs), bit), key);
}

/* Returns false past the last word. */
__noinline int sample_tag_word(__u64 tags, __u32 index, __u64 key)
{
	const struct sbitmap *bitmap = bitmap_of((void *)tags);
	const struct sbitmap_word *word = (void *)BPF_CORE_READ(bitmap, map) +
					  index * bpf_core_type_size(struct sbitmap_word);
	__u32 first = index << BPF_CORE_READ(bitmap, shift);
	__u64 used;

	if (index >= BPF_CORE_READ(bitmap, map_nr))
		return false;
	used = BPF_CORE_READ(word, word) & ~BPF_CORE_READ(word, cleared);
	for (int bit = 0; bit < 64 && used; bit++, used >>= 1)
		sample_tag(tags, first + bit, used & 1, key);
	return true;
}

static __always_inline void sample_tags(__u64 tags, __u64 key)
{
	walk_while(i, sample_tag_word(tags, i, key), MAX_TAG_WORDS);
}

static __always_inline const struct blk_mq_hw_ctx *hw_queue(const struct request_queue *queue,
							    __u32 index)
{
	if (bpf_core_field_exists(queue->hctx_table))
		return (void *)xarray_load((__u64)&queue->hctx_table, index);
	return (void *)array_element(BPF_CORE_READ(queue, queue_hw_ctx), index);
}

/* These two return false past the last hardware queue. */
__noinline int sample_scheduler_tags(__u64 address, __u32 index, __u64 key)
{
	const struct request_queue *queue = (void *)address;
	const struct blk_mq_hw_ctx *hctx;

	if (!BPF_CORE_READ(queue, elevator) || index >= BPF_CORE_READ(queue, nr_hw_queues))
		return false;
	hctx = hw_queue(queue, index);
	sample_tags((__u64)BPF_CORE_READ(hctx, sched_tags), key);
	return true;
}

__noinline int sample_driver_tags(__u64 address, __u32 index, __u64 key)
{
	const struct blk_mq_tag_set *set = (void *)address;

	if (index >= BPF_CORE_READ(set, nr_hw_queues))
		return false;
	sample_tags(array_element(BPF_CORE_READ(set, tags), index), key);
	return true;
}

/* Of the first hardware queue. A request that is free is passed over. */
static __always_inline void sample_reserved_tags(const struct blk_mq_tag_set *set, __u64 key)
{
	const struct blk_mq_tags *tags = (void *)array_element(BPF_CORE_READ(set, tags), 0);

	for (__u32 i = 0; i < MAX_RESERVED_TAGS && i < BPF_CORE_READ(tags, nr_reserved_tags); i++)
		sample_request(array_element(BPF_CORE_READ(tags, static_rqs), i), key);
}

__noinline int sample_disk(__u64 queue, __u64 key)
{
	walk_while(i, sample_scheduler_tags(queue, i, key), MAX_HW_QUEUES);
	return 0;
}

/* Once in a read, however many paths share the set. */
__noinline int sample_tag_set(__u64 address)
{
	const struct blk_mq_tag_set *set = (void *)address;
	struct owner *owner = owners_find(address);
	const struct list_head *disks = &set->tag_list;
	__u64 key;

	if (!owner || owner->sampled_ns == sample_ns)
		return 0;
	owner->sampled_ns = sample_ns;
	key = owner->key;
	for_each_link(at, disks, MAX_DISKS)
		sample_disk((__u64)core_container_of(at, struct request_queue, tag_set_list), key);
	walk_while(i, sample_driver_tags(address, i, key), MAX_HW_QUEUES);
	return 0;
}

/*
 * An rq_state is deleted before its request is freed. So if the request is free, and the same
 * rq_state is still there after we have seen that, its end was missed.
 */
__noinline int rq_state_goes_on(__u64 request, const struct rq_state *seen)
{
	__u64 start_ns = seen ? seen->start_ns : 0;
	struct rq_state *rq_state;

	if (!seen || (seen->key > ON_FOREIGN_PATH && !stats_find(seen->key)))
		return false;
	if (BPF_CORE_READ((struct request *)request, mq_hctx))
		return true;
	rq_state = rq_states_find(request);
	if (!rq_state || rq_state->start_ns != start_ns)
		return true;
	rq_state_was_missed(rq_state);
	return false;
}

DEFINE_SWEEP(rq_states, rq_state_goes_on)

static __always_inline bool owner_lives(__u64 tag_set, const struct owner *owner)
{
	return stats_find(owner->key);
}

DEFINE_SWEEP(owners, owner_lives)

/* In two samples, since a stats entry ends a moment before its key goes. */
static __always_inline void sweep_owners(void)
{
	static __u64 ended_by_last, ended_by_last_but_one;
	__u64 ended = health.stats_ended;

	if (ended != ended_by_last_but_one)
		owners_sweep();
	ended_by_last_but_one = ended_by_last;
	ended_by_last = ended;
}

/* First in a source's sample_state. Returns true for the first stats entry of a read. */
static __always_inline bool block_begin_sample(__u64 now_ns)
{
	if (sample_ns == now_ns)
		return false;
	previous_sample_ns = sample_ns;
	sample_ns = now_ns;
	rq_states_sweep();
	sweep_owners();
	return true;
}
