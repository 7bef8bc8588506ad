/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * For the `nvme` source, at either level: I/O that native multipath holds above its paths.
 *
 * The disk that people use takes bios, and passes each to a path, where it becomes a request. With
 * no usable path the bio waits on the disk's requeue_list, or fails, and no request exists. When a
 * path fails, nvme_failover_req() puts each request's bios on that list too, and ends the request
 * as a success. So a bio's wait is kept here, until a request inherits it or the bio fails.
 */
#pragma once

struct rq_state;
static void inherit_wait(struct rq_state *rq_state, __u64 request);
#define rq_state_inherit inherit_wait

#include "bpf/block/disks.bpf.h"

#define MAX_WAITING 4096 /* bios of one disk that a sample walks */

/* A bio that is on its way from the list to a path is seen by no sample. */
#define UNSEEN_GRACE_NS 10000000000ULL

struct wait {
	struct rq_state rq_state;
	__u64 seen_ns;
};

/* By the address of the bio. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 65536);
	__type(key, __u64);
	__type(value, struct wait);
} waits SEC(".maps");

/* While this is 0, as it is on a healthy host, no hook looks into the map. */
__u64 nr_waits;

/* A piece that was split off has waited as long as the rest, which follows it. */
static __always_inline struct wait *wait_find(__u64 bio)
{
	struct wait *wait = bpf_map_lookup_elem(&waits, &bio);
	__u64 whole;

	if (wait)
		return wait;
	whole = (__u64)BPF_CORE_READ((struct bio *)bio, bi_private);
	return bpf_map_lookup_elem(&waits, &whole);
}

__noinline int wait_begin(__u64 bio, const struct rq_state *rq_state)
{
	struct wait wait = { .seen_ns = bpf_ktime_get_ns() };
	long err;

	if (!rq_state)
		return 0;
	wait.rq_state = *rq_state;
	err = bpf_map_update_elem(&waits, &bio, &wait, BPF_NOEXIST);
	if (!err)
		__sync_fetch_and_add(&nr_waits, 1);
	else if ((int)err != -EEXIST)
		lose(LOSS_table_full, 1);
	return 0;
}

static __always_inline void wait_end(__u64 bio)
{
	if (!bpf_map_delete_elem(&waits, &bio))
		__sync_fetch_and_add(&nr_waits, -1);
}

__noinline int inherit_from_bio(struct rq_state *rq_state, __u64 bio)
{
	const struct wait *wait = wait_find(bio);

	if (!rq_state || !wait)
		return 0;
	if (wait->rq_state.start_ns < rq_state->start_ns)
		rq_state->start_ns = wait->rq_state.start_ns;
	if (wait->rq_state.sent_ns && !rq_state->sent_ns) {
		rq_state->sent_ns = wait->rq_state.sent_ns;
		rq_state->sent_key = wait->rq_state.sent_key;
	}
	/* A worker has submitted it again. */
	if (rq_state->tenant.kind != TENANT_process)
		rq_state->tenant = wait->rq_state.tenant;
	wait_end(bio);
	return 0;
}

__noinline int inherit_from_bios(struct rq_state *rq_state, __u64 address)
{
	const struct request *request = (void *)address;

	if (is_flush(BPF_CORE_READ(request, cmd_flags)))
		request = asker_of(request);
	for_each_bio(bio, BPF_CORE_READ(request, bio), MAX_MERGED)
		inherit_from_bio(rq_state, bio);
	return 0;
}

static __always_inline void inherit_wait(struct rq_state *rq_state, __u64 request)
{
	if (unlikely(nr_waits))
		inherit_from_bios(rq_state, request);
}

/* Returns when its wait began. @tenant may be NULL. */
__noinline __u64 strand(__u64 bio, __u64 key, __u64 start_ns, const struct tenant *tenant)
{
	struct rq_state rq_state = { .key = key, .start_ns = start_ns };
	struct wait *wait = wait_find(bio);

	if (wait) {
		wait->rq_state.key = key;
		wait->seen_ns = bpf_ktime_get_ns();
		rq_state = wait->rq_state;
	} else if (tenant) {
		rq_state.tenant = *tenant;
	}
	if (settings.tracks_tenants)
		rq_state.disk = (__u64)BPF_CORE_READ((struct bio *)bio, bi_bdev, bd_disk);
	wait_begin(bio, &rq_state);
	return rq_state.start_ns;
}

/* In the task that submits it. */
static __always_inline void strand_now(__u64 bio, __u64 key)
{
	struct tenant tenant = {};

	tenant_of_bio(&tenant, bio);
	strand(bio, key, bpf_ktime_get_ns(), &tenant);
}

/* A flush is asked for by an empty write. */
static __always_inline __u32 flags_of_bio(__u32 flags, __u32 bytes)
{
	return bytes ? flags : KERNEL(req_op, REQ_OP_FLUSH);
}

/*
 * A bio that fails above the paths ends in block_bio_complete, in the thread that submits it, which
 * no run of that program can be holding up. One that went to a path of another transport comes with
 * no status.
 */
static __noinline int wait_completed(const struct bio *bio)
{
	const struct wait *wait = wait_find(address_of(bio));
	struct rq_state rq_state;
	__u32 bytes;

	if (!wait)
		return 0;
	rq_state = wait->rq_state;
	rq_state.err = errno_of(bio->bi_status);
	bytes = bio->bi_iter.bi_size;
	if (rq_state.err)
		rq_state_count(&rq_state, flags_of_bio(bio->bi_opf, bytes), bytes);
	wait_end(address_of(bio));
	return 0;
}

/* Of a bio that was waiting before we came: when it was last tried, if the kernel notes that. */
static __always_inline __u64 last_tried_ns(const struct bio *bio, __u64 now)
{
	if (!bpf_core_field_exists(bio->bi_issue))
		return now;
	return now - ((now - BPF_CORE_READ(bio, bi_issue.value)) & BIO_ISSUE_TIME_MASK);
}

__noinline int sample_waiting_bio(__u64 bio, __u64 key)
{
	struct conn_stats *stats = stats_for_sample(key, sample_ns);
	__u64 now = bpf_ktime_get_ns(), tried_ns = last_tried_ns((void *)bio, now);
	const struct wait *wait;

	if (!stats ||
	    !gauges_add(&stats->gauges, strand(bio, key, tried_ns < now ? tried_ns : now, NULL)))
		return 0;
	stats->oldest_request = 0;
	wait = wait_find(bio);
	return update_oldest(stats, wait ? &wait->rq_state : NULL,
			     flags_of_bio(BPF_CORE_READ((struct bio *)bio, bi_opf),
					  BPF_CORE_READ((struct bio *)bio, bi_iter.bi_size)));
}

/* Returns the bio after them. */
__noinline __u64 sample_stride_of_bios(__u64 bio, __u64 key)
{
	for (int i = 0; i < STRIDE && bio; i++) {
		sample_waiting_bio(bio, key);
		bio = (__u64)BPF_CORE_READ((struct bio *)bio, bi_next);
	}
	return bio;
}

static __always_inline int sample_waiting_bios(__u64 bio, __u64 key)
{
	for (int i = 0; bio && may_walk_on(NR_STRIDES(MAX_WAITING) - i); i++)
		bio = sample_stride_of_bios(bio, key);
	return 0;
}

static long sweep_wait(void *map, const __u64 *bio, const struct wait *wait, void *unused)
{
	if (wait->seen_ns + UNSEEN_GRACE_NS < previous_sample_ns)
		wait_end(*bio);
	return 0;
}

static __always_inline void waits_sweep(void)
{
	if (nr_waits)
		bpf_for_each_map_elem(&waits, sweep_wait, NULL, 0);
}
