/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * For the `nvme` source: I/O that native multipath holds above its paths.
 *
 * The disk that people use takes bios, and passes each to a path, where it becomes a request. With
 * no usable path the bio waits on the disk's requeue_list, or fails, and no request exists. When a
 * path fails, nvme_failover_req() puts each request's bios on that list too, and ends the request
 * as a success. So a bio's wait is kept here, until a request inherits it or the bio fails.
 */
#ifndef BPF_NVME_MULTIPATH_BPF_H
#define BPF_NVME_MULTIPATH_BPF_H

#include "bpf/nvme_account.h"

#define ACCOUNT_OWN struct nvme_account

struct flight;
static void inherit_wait(struct flight *flight, __u64 request);
#define flight_inherit inherit_wait

#include "bpf/lib/tags.bpf.h"

#include "vmlinux/nvme.h"

#define MAX_PATHS 32	 /* of one disk */
#define MAX_WAITING 4096 /* bios of one disk that a sample walks */

/* A bio that is on its way from the list to a path is seen by no sample. */
#define UNSEEN_GRACE_NS 10000000000ULL

struct wait {
	struct flight flight;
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

static __always_inline __u64 key_of(const struct nvme_ctrl *ctrl)
{
	return (__u64)core_container_of(ctrl, struct nvme_rdma_ctrl, ctrl);
}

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

__noinline int wait_begin(__u64 bio, const struct flight *flight)
{
	struct wait wait = { .seen_ns = bpf_ktime_get_ns() };
	long err;

	if (!flight)
		return 0;
	wait.flight = *flight;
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

__noinline int inherit_from_bio(struct flight *flight, __u64 bio)
{
	const struct wait *wait = wait_find(bio);

	if (!flight || !wait)
		return 0;
	if (wait->flight.start_ns < flight->start_ns)
		flight->start_ns = wait->flight.start_ns;
	if (wait->flight.sent_ns && !flight->sent_ns) {
		flight->sent_ns = wait->flight.sent_ns;
		flight->sent_key = wait->flight.sent_key;
	}
	wait_end(bio);
	return 0;
}

/* A flush has no bio. It borrows the tag of the first request that asked for it, and that has. */
static __always_inline const struct request *asker_of(const struct request *flush)
{
	const struct blk_mq_hw_ctx *hctx = BPF_CORE_READ(flush, mq_hctx);
	const struct blk_mq_tags *scheduler = BPF_CORE_READ(hctx, sched_tags);

	if (scheduler)
		return (void *)array_element(BPF_CORE_READ(scheduler, static_rqs),
					     BPF_CORE_READ(flush, internal_tag));
	return (void *)array_element(BPF_CORE_READ(hctx, tags, static_rqs),
				     BPF_CORE_READ(flush, tag));
}

__noinline int inherit_from_bios(struct flight *flight, __u64 address)
{
	const struct request *request = (void *)address;

	if (is_flush(BPF_CORE_READ(request, cmd_flags)))
		request = asker_of(request);
	for_each_bio(bio, BPF_CORE_READ(request, bio), MAX_MERGED)
		inherit_from_bio(flight, bio);
	return 0;
}

static __always_inline void inherit_wait(struct flight *flight, __u64 request)
{
	if (unlikely(nr_waits))
		inherit_from_bios(flight, request);
}

static __always_inline bool is_accessible(int ana_state)
{
	return ana_state == NVME_ANA_OPTIMIZED || ana_state == NVME_ANA_NONOPTIMIZED;
}

struct last_down {
	__u64 key, since_ns;
};

/* Returns false if the path can take I/O. One on another transport has no account. */
__noinline int consider_path(struct last_down *last, __u64 address)
{
	const struct nvme_ns *path = (void *)address;
	const struct nvme_ctrl *ctrl = BPF_CORE_READ(path, ctrl);
	bool accessible = is_accessible(BPF_CORE_READ(path, ana_state));
	const struct account *account;
	__u64 since_ns;

	if (accessible && BPF_CORE_READ(ctrl, state) == NVME_CTRL_LIVE)
		return false;
	account = account_find(key_of(ctrl));
	if (!account || !last)
		return true;
	since_ns = accessible ? account->down_ns : account->own.inaccessible_ns;
	if (since_ns >= last->since_ns)
		*last = (struct last_down){ account->key, since_ns };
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

/* Returns when its wait began. */
__noinline __u64 strand(__u64 bio, __u64 key, __u64 start_ns)
{
	struct flight flight = { .key = key, .start_ns = start_ns };
	struct wait *wait = wait_find(bio);

	if (wait) {
		wait->flight.key = key;
		wait->seen_ns = bpf_ktime_get_ns();
		flight = wait->flight;
	}
	wait_begin(bio, &flight);
	return flight.start_ns;
}

/* Each bio comes here, and again each time that the list is tried. It is still the caller's. */
SEC("?fentry/nvme_ns_head_submit_bio")
int BPF_PROG(submitted, const struct bio *bio)
{
	__u64 key = stranded_on(address_of(bio->bi_bdev->bd_disk->private_data));

	if (key)
		strand(address_of(bio), key, bpf_ktime_get_ns());
	return 0;
}

/* Without its flight, and without data, the request's own end then counts for nothing. */
SEC("?fentry/nvme_failover_req")
int BPF_PROG(failing_over, const struct request *request)
{
	const struct owner *owner = owner_find((__u64)request->q->tag_set);
	__u64 address = address_of(request), first = address_of(request->bio);
	const struct flight *known = flight_of(address, request->start_time_ns);
	struct flight flight;

	if (!owner || !first)
		return 0;
	if (known) {
		flight = *known;
	} else {
		flight_init(&flight, address, owner->key, bpf_ktime_get_ns());
		flight_send(&flight, flight.start_ns);
	}
	for_each_bio(bio, first, MAX_MERGED)
		wait_begin(bio, &flight);
	bpf_map_delete_elem(&flights, &address);
	return 0;
}

/*
 * A bio that fails above the paths ends here, in the thread that submits it, which no run of this
 * program can be holding up. One that went to a path of another transport comes with no status.
 */
SEC("tp_btf/block_bio_complete")
int BPF_PROG(shared_bio_completed, void *queue, const struct bio *bio)
{
	const struct wait *wait = nr_waits ? wait_find(address_of(bio)) : NULL;
	struct flight flight;
	__u32 bytes;

	if (!wait)
		return 0;
	flight = wait->flight;
	flight.err = errno_of(bio->bi_status);
	bytes = bio->bi_iter.bi_size;
	if (flight.err)
		flight_count(&flight, bytes ? op_of(bio->bi_opf) : RDMASCOPE_OP_sync, bytes);
	wait_end(address_of(bio));
	return 0;
}

SEC("?fentry/nvme_update_ana_state")
int BPF_PROG(ana_told, const struct nvme_ctrl *ctrl, const struct nvme_ana_group_desc *group)
{
	struct account *account = account_find(key_of((void *)address_of(ctrl)));

	if (account && group->nnsids && !is_accessible(group->state))
		account->own.inaccessible_ns = bpf_ktime_get_ns();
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
	struct account *account = account_for_sample(key, sample_ns);
	__u64 now = bpf_ktime_get_ns(), tried_ns = last_tried_ns((void *)bio, now);

	if (account)
		gauges_add(&account->gauges, strand(bio, key, tried_ns < now ? tried_ns : now));
	return 0;
}

__noinline int sample_path(__u64 path, __u64 key)
{
	const struct nvme_ns_head *disk = BPF_CORE_READ((struct nvme_ns *)path, head);
	const struct bio *first = BPF_CORE_READ(disk, requeue_list.head);

	if (!first || stranded_on((__u64)disk) != key)
		return 0;
	for_each_bio(bio, first, MAX_WAITING)
		sample_waiting_bio(bio, key);
	return 0;
}

static __always_inline void multipath_sample(const struct nvme_ctrl *ctrl)
{
	const struct list_head *paths = &ctrl->namespaces;

	if (!bpf_core_field_exists(struct nvme_ns_head, requeue_list))
		return;
	for_each_link(at, paths, MAX_DISKS)
		sample_path((__u64)core_container_of(at, struct nvme_ns, list), key_of(ctrl));
}

static long sweep_wait(void *map, const __u64 *bio, const struct wait *wait, void *unused)
{
	if (wait->seen_ns + UNSEEN_GRACE_NS < previous_sample_ns)
		wait_end(*bio);
	return 0;
}

static __always_inline void multipath_sweep(void)
{
	bpf_for_each_map_elem(&waits, sweep_wait, NULL, 0);
}

#endif
