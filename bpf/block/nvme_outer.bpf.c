// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `nvme` source at level `outer`. It uses no type of nvme_core, which vendors replace. */
#include "bpf/abi/block.h"

#define HAS_NO_BTF
#define STATS_PRIV struct outer_priv
#define TRANSPORT_MODULE MODULE_nvme_rdma
#define TRANSPORT_SEES SEES_ALL_TRAFFIC
#define CONTEXT_WORDS 6 /* a context is a queue, whose fourth word is its controller */

/* The bios that a request had when it was issued. */
struct carried {
	__u64 first, last;
};
#define RQ_STATE_PRIV struct carried

struct rq_state;
static void keep_waits(const struct rq_state *rq_state);
#define rq_state_fail_over keep_waits

#include "bpf/block/nvme_waits.bpf.h"

#include "bpf/block/nvme_outer_failures.bpf.h"

#define MAX_HEAD_WORDS 512 /* of struct nvme_ns_head */

/* A disk that people use, above its paths. */
struct head {
	__u64 set_ns;
	struct head_path {
		__u64 key, set_ns, inaccessible_ns;
	} paths[MAX_PATHS];
};

/* By gendisk. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 4096);
	__type(key, __u64);
	__type(value, struct head);
} heads SEC(".maps");

static __always_inline struct head *head_find(__u64 disk)
{
	return bpf_map_lookup_elem(&heads, &disk);
}

/* Returns the index of its place, or else of one that is free, or else -1. */
__noinline int place_of_path(const struct head *head, __u64 key)
{
	for (int i = 0; head && i < MAX_PATHS; i++)
		if (head->paths[i].key == key)
			return i;
	for (int i = 0; head && i < MAX_PATHS; i++)
		if (!stats_find(head->paths[i].key))
			return i;
	return -1;
}

static __always_inline void set_head(__u64 disk, const struct sysfs_disk *given)
{
	static const struct head empty;
	struct head_path *path;
	struct head *head;
	__u64 place;

	bpf_map_update_elem(&heads, &disk, &empty, BPF_NOEXIST);
	head = head_find(disk);
	place = place_of_path(head, given->key);
	if (!head || place >= MAX_PATHS) {
		lose(LOSS_table_full, 1);
		return;
	}
	path = &head->paths[place];
	path->key = given->key;
	head->set_ns = path->set_ns = bpf_ktime_get_ns();
	if (!given->inaccessible)
		path->inaccessible_ns = 0;
	else if (!path->inaccessible_ns)
		path->inaccessible_ns = path->set_ns;
}

/*
 * The mark is the controller's first I/O queue, which is also the context of that queue's
 * rdma_cm_id.
 */
static __always_inline void on_disk_set(struct conn_stats *stats, const struct sysfs_disk *given,
					const struct request_queue *queue)
{
	const struct blk_mq_hw_ctx *hctx = hw_queue(queue, 0);

	stats->priv.mark = (__u64)BPF_CORE_READ(hctx, driver_data);
	if (given->head_folder >= 0)
		set_head((__u64)disk_of(given->head_folder), given);
}

/* Once its disks have gone, the queue's memory may pass to the next controller. */
static __always_inline void on_connection_set(struct conn_stats *stats, int folder)
{
	const struct device *device = (void *)kobject_of(folder);

	if (folder < 0)
		stats->priv.mark = 0;
	else
		set_anchor(stats, anchor_of((__u64)BPF_CORE_READ(device, driver_data)));
}

static __always_inline void on_issue(const struct request *request)
{
	struct rq_state *rq_state = rq_states_find(address_of(request));

	if (rq_state)
		rq_state->priv =
			(struct carried){ address_of(request->bio), address_of(request->biotail) };
}

/* They are on the requeue_list by now, in their old order. */
static __always_inline void keep_waits(const struct rq_state *rq_state)
{
	for_each_bio(bio, rq_state->priv.first, MAX_MERGED) {
		wait_begin(bio, rq_state);
		if (bio == rq_state->priv.last)
			break;
	}
}

/* Returns false if it can take I/O. One that the last read did not tell of has left the disk. */
__noinline int consider_path(struct last_down *last, const struct head_path *path)
{
	const struct conn_stats *stats = path ? stats_find(path->key) : NULL;
	__u64 since_ns;

	if (!stats || !last)
		return true;
	since_ns = path->inaccessible_ns ? path->inaccessible_ns : stats->down_ns;
	if (since_ns >= last->since_ns)
		*last = (struct last_down){ stats->key, since_ns };
	return since_ns || path->set_ns < sample_ns;
}

/* Returns true if no path can take I/O. Either way @last names the one that went down last. */
__noinline int is_stranded(struct last_down *last, const struct head *head)
{
	int stranded = 1;

	for (int i = 0; head && i < MAX_PATHS && head->paths[i].key; i++)
		stranded &= consider_path(last, &head->paths[i]);
	return stranded;
}

/* Only at its first submission. One that begins to wait before we know why is found by a sample. */
SEC("tp_btf/block_bio_queue")
int BPF_PROG(shared_submitted, const struct bio *bio)
{
	const struct head *head = head_find((__u64)bio->bi_bdev->bd_disk);
	struct last_down last = {};

	if (head && is_stranded(&last, head) && last.key)
		strand_now(address_of(bio), last.key);
	return 0;
}

/* A bio that went to a path belongs to that path's disk, so one that fails on the head had none. */
SEC("tp_btf/block_bio_complete")
int BPF_PROG(shared_bio_completed, void *queue, const struct bio *bio)
{
	const struct head *head = bio->bi_status ? head_find((__u64)bio->bi_bdev->bd_disk) : NULL;
	struct last_down last = {};

	if (head)
		is_stranded(&last, head);
	if (last.key)
		strand_now(address_of(bio), last.key);
	return nr_waits ? wait_completed(bio) : 0;
}

/*
 * The driver's struct for the head has a pointer to the disk, and the requeue_list directly behind
 * that. We look for the one, and believe the other only if it leads to a bio of this disk.
 */
__noinline __u64 first_waiting_bio(__u64 disk)
{
	const void *head = BPF_CORE_READ((struct gendisk *)disk, private_data);

	for (int i = 0; i < MAX_HEAD_WORDS; i++) {
		if (array_element(head, i) == disk) {
			const struct bio *bio = (void *)array_element(head, i + 1);

			return (__u64)BPF_CORE_READ(bio, bi_bdev, bd_disk) == disk ? (__u64)bio : 0;
		}
	}
	return 0;
}

/* The address of a disk that has gone may pass to any other. */
static long sweep_head(void *map, const __u64 *disk, const struct head *head, void *unused)
{
	if (head->set_ns < previous_sample_ns)
		bpf_map_delete_elem(map, disk);
	return 0;
}

SEC("run/state")
int sample_state(const struct sample *ctx)
{
	if (block_begin_sample(ctx->now_ns)) {
		waits_sweep();
		bpf_for_each_map_elem(&heads, sweep_head, NULL, 0);
	}
	return sample_attempt(stats_for_sample(ctx->key, ctx->now_ns));
}

static long sample_head(void *map, const __u64 *disk, const struct head *head, void *unused)
{
	struct last_down last = {};

	if (is_stranded(&last, head) && last.key)
		sample_waiting_bios(first_waiting_bio(*disk), last.key);
	return 0;
}

__u64 heads_sampled_ns;

SEC("run/in_flight" GIVES(in_flight, age))
int sample_rq_state(const struct sample *ctx)
{
	if (heads_sampled_ns != ctx->now_ns)
		bpf_for_each_map_elem(&heads, sample_head, NULL, 0);
	heads_sampled_ns = ctx->now_ns;
	return sample_outer_tags(ctx);
}
