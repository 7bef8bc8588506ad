/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The transport of a source at level `outer`: its port, posts, completions, round trips and causes.
 * They come from the records that the `qp` source keeps of its module's queue pairs.
 *
 * The source defines TRANSPORT_MODULE as an enum module, TRANSPORT_SEES as what it has at level
 * `full`, and key_of_queue_pair().
 */
#pragma once

#include "bpf/lib/traffic_stats.bpf.h"

/* The key of the stats entry whose queue pair this is, or 0. It is asked until it knows. */
static __u64 key_of_queue_pair(const struct qp_traffic *traffic);

/* A record's owner that is older than this was a stats entry of an earlier start of the source. */
static __u64 first_collected_ns;

static __always_inline struct conn_stats *stats_of_traffic(const struct qp_traffic *traffic)
{
	return traffic->owner.time_ns >= first_collected_ns ? stats_of_timestamp(&traffic->owner)
							    : NULL;
}

/* A new queue pair also shows a reconnect that was too quick for the tool to see. */
__noinline int transport_adopt(struct qp_traffic *traffic)
{
	struct conn_stats *stats;

	if (!traffic || traffic->ended_ns || !traffic->port || stats_of_traffic(traffic))
		return 0;
	stats = stats_find(key_of_queue_pair(traffic));
	if (!stats || !stats->generation)
		return 0;
	traffic->owner = timestamp_now(stats);
	class_device_offset = traffic->device_layout;
	stats_set_port(stats, (void *)traffic->device, traffic->port);
	if (stats->gauges.state == CONN_up && stats->priv.ends.role == RDMASCOPE_CLIENT &&
	    !traffic->has_flushed)
		stats->cause_reported = false;
	return stats_publish(stats);
}

/* sysfs does not have each address. */
static __always_inline void take_addresses(struct conn_stats *stats,
					   const struct qp_traffic *traffic)
{
	struct endpoints *ends = &stats->priv.ends;

	if (!traffic->peer.family || (ends->peer.family && ends->local.family))
		return;
	ends->peer = ends->peer.family ? ends->peer : traffic->peer;
	ends->local = traffic->local;
	ends->local.port = 0;
	stats_publish(stats);
}

/* A server does not report that a client has gone, and a flush may have a cause elsewhere. */
static __always_inline void take_causes(struct conn_stats *stats, struct qp_traffic *traffic,
					__u64 qp)
{
	bool is_client = stats->priv.ends.role == RDMASCOPE_CLIENT;
	struct cause cause;

	if (traffic->hung_up_ns > stats->priv.ends.hung_up_ns)
		stats->priv.ends.hung_up_ns = traffic->hung_up_ns;
	if (traffic_take_cause(traffic, &cause) && (is_client || cause.kind != EVENT_disconnect))
		report_handed_over(stats, &cause);
	if (!traffic->has_flushed)
		return;
	qp_error_take(stats, qp);
	device_error_take(stats, traffic->device);
	device_error_take(stats, traffic->netdev);
}

struct collection {
	__u64 key; /* of one stats entry; or 0 for all, whose gauges are then sampled too */
	__u64 now_ns;
};

static __always_inline void take_traffic(struct qp_traffic *traffic, __u64 qp,
					 const struct collection *collection)
{
	struct conn_stats *stats = stats_of_traffic(traffic);

	if (!stats || (collection->key && collection->key != stats->key))
		return;
	traffic_move_counts(stats, traffic);
	take_causes(stats, traffic, qp);
	stats_set_sees(stats, stats->priv.ends.sees | (traffic_sees(traffic) & (TRANSPORT_SEES)));
	if (collection->key || traffic->ended_ns || traffic->has_flushed)
		return;
	take_addresses(stats, traffic);
	if (read_device_name(stats))
		stats_publish(stats);
	traffic_sample(stats_for_sample(stats->key, collection->now_ns), traffic);
}

static long take_if_ours(void *map, const __u64 *qp, struct qp_traffic *traffic,
			 struct collection *collection)
{
	if (traffic->module == TRANSPORT_MODULE)
		take_traffic(traffic, *qp, collection);
	return 0;
}

static long adopt_if_ours(void *map, const __u64 *qp, struct qp_traffic *traffic, void *unused)
{
	if (traffic->module == TRANSPORT_MODULE)
		transport_adopt(traffic);
	return 0;
}

/* Before a disconnect is reported, whose cause may be there, and before the stats entry ends. */
static __always_inline void transport_collect(__u64 key)
{
	struct collection collection = { .key = key };

	if (key)
		bpf_for_each_map_elem(&common_traffic, take_if_ours, &collection, 0);
}

static __always_inline int transport_retire(__u64 key)
{
	if (stats_find(key))
		transport_collect(key);
	return stats_retire(key);
}

/* The tool runs this before the samples, with the time that it gives them. */
SEC("run/traffic")
int collect_traffic(const struct sample *ctx)
{
	struct collection collection = { .now_ns = ctx->now_ns };

	if (!first_collected_ns)
		first_collected_ns = bpf_ktime_get_ns();
	bpf_for_each_map_elem(&common_traffic, adopt_if_ours, NULL, 0);
	bpf_for_each_map_elem(&common_traffic, take_if_ours, &collection, 0);
	return 0;
}

/* Its err is 0 unless the tracepoint cm_event_handler tells of an attempt that has failed. */
static __always_inline struct cause cm_failure_of(const struct call *call)
{
	struct cm_event_start event = cm_event_read(call->args[1]);

	return cm_failure(event.event, event.status);
}

#define cm_id_is_of(id, module)                                         \
	({                                                              \
		struct module_name name_;                               \
		read_cm_id_module(&name_, id);                          \
		KERNEL_TEXT_IS((char *)address_of(name_.text), module); \
	})
