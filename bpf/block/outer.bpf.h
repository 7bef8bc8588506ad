/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A block source at level `outer`, where the driver has neither types nor hooks. Requests come from
 * the block layer, as at level `full`. The tool finds connections, their states and their disks in
 * sysfs, and tells us.
 *
 * The source defines what bpf/lib/transport.bpf.h needs, CONTEXT_WORDS for key_of_context(), and
 * the three functions that are declared below.
 */
#pragma once

#include "bpf/block/disks.bpf.h"

#include "bpf/lib/transport.bpf.h"

/* This sets the anchor, and adds to priv.reconnects if it can. @folder is -1 once it has gone. */
static void on_connection_set(struct conn_stats *stats, int folder);
static void on_disk_set(struct conn_stats *stats, const struct sysfs_disk *given,
			const struct request_queue *queue);
static void on_issue(const struct request *request);

/* The key of a stats entry, by its anchor. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, __u64);
	__type(value, __u64);
} anchors SEC(".maps");

static __always_inline void set_anchor(struct conn_stats *stats, __u64 anchor)
{
	stats->priv.anchor = anchor;
	if (anchor)
		bpf_map_update_elem(&anchors, &anchor, &stats->key, BPF_ANY);
}

__noinline __u64 key_of_anchor(__u64 anchor)
{
	const __u64 *key = bpf_map_lookup_elem(&anchors, &anchor);
	const struct conn_stats *stats = key ? stats_find(*key) : NULL;

	return stats && stats->priv.anchor == anchor ? stats->key : 0;
}

/* The context of a queue pair or of an rdma_cm_id is an anchor, or has a pointer to one. */
static __always_inline __u64 key_of_context(__u64 context)
{
	__u64 key = key_of_anchor(context);

	for (int i = 0; i < CONTEXT_WORDS && !key; i++)
		key = key_of_anchor(word_at(context, i));
	return key;
}

static __always_inline __u64 key_of_queue_pair(const struct qp_traffic *traffic)
{
	return key_of_context(traffic->context ?: traffic->cq_context);
}

/* A connection can fall and rise again unseen by the tool. */
static __always_inline void take_state(struct conn_stats *stats, enum conn_state state)
{
	bool was_down = state_is_down(stats->gauges.state);
	__u64 reconnects =
		state == CONN_up ? __sync_lock_test_and_set(&stats->priv.reconnects, 0) : 0;

	if (stats->gave_up && state == CONN_unknown)
		state = CONN_given_up;
	if (stats->gauges.state == CONN_up && (state_is_down(state) || reconnects)) {
		transport_collect(stats->key);
		stats_recovering(stats);
	}
	if (state == CONN_up && (was_down || reconnects)) {
		count(COUNTER(stats, reconnects), reconnects ? reconnects : 1);
		stats_connected(stats, false);
	}
	stats->gave_up = state == CONN_given_up;
	stats_set_state(stats, state);
}

/* Returns the serial of its stats entry, or 0. */
SEC("run/connection")
int set_connection(const __u64 *args)
{
	struct sysfs_conn given;
	struct conn_stats *stats;

	if (bpf_probe_read_user(&given, sizeof(given), (void *)args[0]))
		return 0;
	stats = stats_find(given.key);
	stats = stats ? stats : stats_open(given.key);
	if (!stats)
		return 0;
	if (!stats->generation) {
		bpf_probe_read_user(&stats->priv.identity, sizeof(*given.name), given.name);
		stats->priv.ends.local = given.local;
		stats->priv.ends.peer = given.peer;
		stats_publish(stats);
	}
	on_connection_set(stats, given.folder);
	take_state(stats, given.state);
	return (int)stats->serial;
}

SEC("run/disk")
int set_disk(const __u64 *args)
{
	const struct request_queue *queue;
	const struct gendisk *disk;
	struct conn_stats *stats;
	struct sysfs_disk given;

	if (bpf_probe_read_user(&given, sizeof(given), (void *)args[0]))
		return 0;
	stats = stats_find(given.key);
	disk = disk_of(given.folder);
	queue = BPF_CORE_READ(disk, queue);
	if (!stats || !BPF_CORE_READ(queue, tag_set))
		return 0;
	stats->priv.tag_set = (__u64)BPF_CORE_READ(queue, tag_set);
	on_disk_set(stats, &given, queue);
	return block_priv(stats->priv.tag_set, given.key);
}

SEC("run/gone")
int remove_connection(const __u64 *args)
{
	return transport_retire(args[0]);
}

/* The tag set is freed with its connection, so we trust it only while sysfs shows a disk on it. */
static __always_inline int sample_outer_tags(const struct sample *ctx)
{
	struct conn_stats *stats = stats_find(ctx->key);
	__u64 tag_set = stats ? stats->priv.tag_set : 0;

	if (!tag_set)
		return 0;
	stats->priv.tag_set = 0;
	sample_tag_set(tag_set);
	return record_stalled_request(ctx->key);
}

/* The request that a task has last handed to the driver on this CPU. */
struct issue {
	__u64 task, request, key;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct issue);
} issues SEC(".maps");

static __always_inline struct issue *latest_issue(void)
{
	__u32 first = 0;

	return bpf_map_lookup_elem(&issues, &first);
}

/* A request whose issue is skipped is still counted at its end, with all its time in `queue`. */
SEC("tp_btf/block_rq_issue")
int BPF_PROG(shared_issued, const struct request *request)
{
	const struct owner *owner = owners_find(address_of(request->q->tag_set));
	struct issue *issue = owner ? latest_issue() : NULL;

	if (!issue)
		return 0;
	*issue = (struct issue){ bpf_get_current_task(), address_of(request), owner->key };
	block_dispatched(request, TYPED, owner->key, true);
	on_issue(request);
	return 0;
}

/* The driver could not map or post the request that this task is issuing. */
__noinline int issue_failed(__u32 kind, int err)
{
	const struct issue *issue = latest_issue();

	if (!issue || issue->task != bpf_get_current_task())
		return 0;
	stats_failure(stats_find(issue->key), kind, err, 0);
	rq_state_mark_reported(issue->request);
	return 0;
}

/* @stats may be NULL, here and in the next. */
static __always_inline int report_failed_reconnect(struct conn_stats *stats,
						   const struct cause *failure)
{
	return stats && state_is_down(stats->gauges.state) ? stats_report(stats, failure) : 0;
}

static __always_inline int report_timeout(struct conn_stats *stats)
{
	if (!stats || stats->gauges.state != CONN_up)
		return 0;
	transport_collect(stats->key);
	stats_disconnected(stats, ETIMEDOUT, NOTE_timeout);
	return 0;
}
