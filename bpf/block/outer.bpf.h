/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A block source at level `outer`, where the driver has neither types nor hooks. Requests come from
 * the block layer, as at level `full`. The tool finds connections, their states and their disks in
 * sysfs, and tells us.
 *
 * The source defines the four functions that are declared below.
 */
#pragma once

#include "bpf/block/disks.bpf.h"

/*
 * The first two add to own.comebacks, if they can: a connection can fall and rise unseen by the
 * tool.
 */
static void on_connection_set(struct conn_stats *stats, int folder);
static void on_established(struct conn_stats *stats, __u64 cm_context);
static void on_disk_set(struct conn_stats *stats, const struct sysfs_disk *given,
			const struct request_queue *queue);
static void on_issue(const struct request *request);

/* A source whose connections may lack their peer's address defines this. */
#ifndef owns_cm_context
#define owns_cm_context(stats, context) false
#endif

static __always_inline void take_state(struct conn_stats *stats, enum conn_state state)
{
	bool was_down = state_is_down(stats->gauges.state);
	__u64 reconnects =
		state == CONN_up ? __sync_lock_test_and_set(&stats->priv.reconnects, 0) : 0;

	if (stats->gauges.state == CONN_up && (state_is_down(state) || reconnects))
		stats_disconnected(stats, ECONNRESET, NOTE_no_cause);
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
	return stats_retire(args[0]);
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

/* A request whose issue is skipped is still counted at its end, with all its time in `queue`. */
SEC("tp_btf/block_rq_issue")
int BPF_PROG(shared_issued, const struct request *request)
{
	const struct owner *owner = owners_find(address_of(request->q->tag_set));

	if (!owner)
		return 0;
	block_dispatched(request, TYPED, owner->key, true);
	on_issue(request);
	return 0;
}

struct cm_news {
	struct address peer;
	struct cause failure;
	__u64 context;
};

/* An attempt does not say whose it is. It goes to a connection that is down, and has that peer. */
__noinline int report_cm_events(struct conn_stats *stats, struct cm_news *news)
{
	if (!stats_is_open(stats) || !news)
		return 0;
	if (!news->failure.err) {
		on_established(stats, news->context);
		return 0;
	}
	if (!state_is_down(stats->gauges.state) ||
	    !(address_equals(&stats->priv.ends.peer, &news->peer) ||
	      owns_cm_context(stats, news->context)))
		return 0;
	stats_report(stats, &news->failure);
	return 1;
}

DEFINE_STATS_WALK(spread_cm_news, cm_news, report_cm_events)

SEC("tp_bare/cm_event_handler" GIVES(causes))
int cm_event(const __u64 *args)
{
	const struct cm_id_start *id = (void *)args[0];
	struct cm_event_start event = {};
	struct cm_news news = {};

	bpf_probe_read_kernel(&event, sizeof(event), (void *)args[1]);
	news.failure = cm_failure(event.event, event.status);
	if (!news.failure.err && event.event != CM_EVENT(ESTABLISHED))
		return 0;
	bpf_probe_read_kernel(&news.context, sizeof(news.context), &id->context);
	read_address(&news.peer, id->dst_addr, true);
	spread_cm_news(&news);
	return 0;
}
