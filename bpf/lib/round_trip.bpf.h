/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The fabric's round trip: a signalled Send completes when the peer's adapter has acknowledged it,
 * whatever the peer's software does.
 */
#pragma once

#include "bpf/lib/kernel.bpf.h"

#define FORGOTTEN_NS 1000000000ULL

/* By the address of the ib_cqe, which a Send and its completion share. */
DEFINE_INFLIGHT_MAP(trips, struct timestamp, 65536)

/* Before the post, since the completion can overtake its return. @stats may be NULL. */
static __always_inline int stats_posting(struct conn_stats *stats, bool signaled, __u64 cqe)
{
	struct timestamp posted;

	if (!stats)
		return 0;
	stats_post(stats, signaled);
	if (!signaled)
		return 0;
	posted = timestamp_now(stats);
	trips_put(cqe, &posted);
	return 0;
}

static __always_inline void trip_end(struct conn_stats *stats, struct percpu_counters *percpu,
				     __u64 cqe, bool succeeded)
{
	struct timestamp posted;
	__u64 now;

	if (!trips_take(cqe, &posted) || posted.serial != stats->serial || !succeeded)
		return;
	now = bpf_ktime_get_ns();
	percpu_round_trip(stats, percpu, now - posted.time_ns, now);
}

/* As COMPLETION(), for that of a Send. */
#define SEND_COMPLETION(hook_prefix, name)                                         \
	COMPLETION_GIVING(hook_prefix, name, send, GIVES(completions, round_trip), \
			  trip_end(stats, percpu, address_of(wc->wr_cqe), succeeded))

/*
 * Its post has failed, or we have missed its completion, if a later Send has had its own and no
 * request is as old.
 */
static __always_inline bool trip_is_forgotten(const struct gauges *gauges, __u64 posted_ns)
{
	return posted_ns + FORGOTTEN_NS < gauges->acked_ns &&
	       (!gauges->oldest_start_ns || gauges->oldest_start_ns > posted_ns);
}

static __always_inline bool trip_goes_on(__u64 cqe, const struct timestamp *posted)
{
	struct conn_stats *stats = stats_of_timestamp(posted);
	__u64 posted_ns;

	if (!stats)
		return false;
	posted_ns = posted->time_ns;
	/* The state is that of a moment ago, and the connection may have come up since. */
	if (state_is_down(stats->gauges.state))
		return posted_ns > stats->gauges.read_ns;
	if (trip_is_forgotten(&stats->gauges, posted_ns))
		return false;
	if (!stats->gauges.unacked_ns || posted_ns < stats->gauges.unacked_ns)
		stats->gauges.unacked_ns = posted_ns;
	return true;
}

DEFINE_SWEEP(trips, trip_goes_on)

SEC("run/trips" GIVES(round_trip))
int sweep_trips(void *ctx)
{
	trips_sweep();
	return 0;
}
