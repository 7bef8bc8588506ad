/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Moves what has been counted of a queue pair's traffic to its connection's stats entry. */
#pragma once

#include "bpf/lib/kernel.bpf.h"
#include "bpf/lib/traffic.bpf.h"

/* BeeGFS polls every 10 s while it waits. */
#define EMPTY_POLL_HOLDS_NS 15000000000ULL
#define LOST_COMPLETION_NS 1000000000ULL

static __always_inline void move_counts(__u64 *to, __u64 *from, size_t number)
{
	for (size_t i = 0; i < number; i++)
		count(to[i], __sync_lock_test_and_set(&from[i], 0));
}

#define MOVE_ARRAY(name) move_counts(to->name, from->name, LENGTH(from->name))

__noinline int traffic_move_counts(struct conn_stats *stats, struct qp_traffic *traffic)
{
	struct traffic_counts *from;
	struct counters *to;

	if (!stats || !traffic)
		return 0;
	from = &traffic->counts;
	to = &stats->counters;
	MOVE_ARRAY(posts);
	MOVE_ARRAY(completed);
	MOVE_ARRAY(flushed);
	MOVE_ARRAY(round_trips);
	move_counts(&to->round_trip_ns, &from->round_trip_ns, 1);
	move_counts(&to->bytes[RDMASCOPE_OP_read], &from->posted_bytes[RDMASCOPE_OPCODE_read], 1);
	move_counts(&to->bytes[RDMASCOPE_OP_write], &from->posted_bytes[RDMASCOPE_OPCODE_write], 1);
	move_counts(&to->sent_bytes, &from->posted_bytes[RDMASCOPE_OPCODE_send], 1);
	move_counts(&to->received_bytes, &from->received_bytes, 1);
	return 0;
}

/* Of several CPUs, one gets it. */
static __always_inline bool traffic_take_cause(struct qp_traffic *traffic, struct cause *cause)
{
	*cause = traffic->cause;
	return traffic->has_cause && __sync_lock_test_and_set(&traffic->has_cause, false);
}

/* Only a count shows that this driver is hooked, and that we read its structs right. */
static __always_inline __u32 traffic_sees(const struct qp_traffic *traffic)
{
	bool is_timed = traffic->has_posted && traffic->has_completed && traffic->reaps_promptly;

	return (traffic->has_posted ? SEES_POSTS : 0) |
	       (traffic->has_completed ? SEES_COMPLETIONS : 0) | (is_timed ? SEES_ROUND_TRIPS : 0);
}

static __always_inline void stats_set_sees(struct conn_stats *stats, __u32 sees)
{
	if (sees == stats->priv.ends.sees)
		return;
	stats->priv.ends.sees = sees;
	stats_publish(stats);
}

/* A module that reaps late is known to wait only until it last polled in vain. */
static __always_inline __u64 traffic_waiting_since(const struct qp_traffic *traffic, __u64 now)
{
	__u64 since_ns = traffic->has_completed ? traffic->waiting_ns : 0, cq = traffic->send_cq;
	const __u64 *emptied_ns;

	if (!since_ns || traffic->reaps_promptly)
		return since_ns;
	emptied_ns = bpf_map_lookup_elem(&common_emptied, &cq);
	if (!emptied_ns || *emptied_ns <= since_ns || *emptied_ns + EMPTY_POLL_HOLDS_NS < now)
		return 0;
	return now - (*emptied_ns - since_ns);
}

/* After a missed completion, we would otherwise never time another Send. */
static __always_inline void traffic_forget_lost_work(struct qp_traffic *traffic, __u64 now)
{
	if (!traffic->waiting_ns && traffic->latest.time_ns + LOST_COMPLETION_NS < now &&
	    traffic->reaps_promptly)
		traffic->nr_outstanding = 0;
	if (traffic->timed.time_ns + LOST_COMPLETION_NS < (traffic->waiting_ns ?: now))
		traffic->timed.time_ns = 0;
}

/* @stats has been through stats_for_sample(). */
__noinline int traffic_sample(struct conn_stats *stats, struct qp_traffic *traffic)
{
	struct gauges *gauges;
	__u64 since_ns;

	if (!stats || !traffic)
		return 0;
	gauges = &stats->gauges;
	traffic_forget_lost_work(traffic, gauges->read_ns);
	since_ns = traffic_waiting_since(traffic, gauges->read_ns);
	if (since_ns && (!gauges->unacked_ns || since_ns < gauges->unacked_ns))
		gauges->unacked_ns = since_ns;
	stats_acked(stats, NULL, traffic->acked_ns);
	gauges->has_silent_send = traffic->has_silent_send;
	return 0;
}
