/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The fabric's round trip: a signalled Send completes when the peer's adapter has acknowledged it,
 * whatever the peer's software does.
 */
#pragma once

#include "bpf/lib/kernel.bpf.h"

#define FORGOTTEN_NS 1000000000ULL

/* Each CPU times so many of a connection's Sends in each 17 ms, which is 1,900 a second. */
#define TIMED_IN_PERIOD 32
#define PERIOD_BITS 24

/* Every signalled Send has one, timed or not, so that we know how long it goes unacknowledged. */
struct trip {
	struct timestamp posted;
	__u64 is_timed;
};

/* By the address of the ib_cqe, which a Send and its completion share. */
DEFINE_INFLIGHT_MAP(trips, struct trip, 65536)

/* It is decided at the post, so that the length of a round trip has no say in it. */
static __always_inline bool may_time_trip(struct percpu_counters *percpu, __u64 now)
{
	if (!percpu)
		return true;
	if (percpu->trip_period != now >> PERIOD_BITS) {
		percpu->trip_period = now >> PERIOD_BITS;
		percpu->nr_trips = 0;
	}
	return percpu->nr_trips++ < TIMED_IN_PERIOD;
}

/* Before the post, since the completion can overtake its return. */
static __always_inline void trip_begin(const struct conn_stats *stats,
				       struct percpu_counters *percpu, __u64 cqe, __u64 now)
{
	struct trip trip = { { stats->key, stats->serial, now }, may_time_trip(percpu, now) };

	trips_put(cqe, &trip);
}

/* For a Send that was not posted after all. */
static __always_inline void trip_cancel(__u64 cqe)
{
	trips_take(cqe, &(struct trip){});
}

static __always_inline void stats_posting(struct conn_stats *stats, struct percpu_counters *percpu,
					  bool signaled, __u64 cqe, __u64 now)
{
	percpu_post(stats, percpu, signaled);
	if (signaled)
		trip_begin(stats, percpu, cqe, now);
}

static __always_inline void trip_end(struct conn_stats *stats, struct percpu_counters *percpu,
				     __u64 cqe, bool succeeded)
{
	struct trip trip;

	if (!trips_take(cqe, &trip) || trip.posted.serial != stats->serial || !succeeded)
		return;
	stats_acked(stats, percpu, trip.posted.time_ns);
	if (trip.is_timed)
		count_round_trip_in(counters_in(stats, percpu),
				    bpf_ktime_get_ns() - trip.posted.time_ns);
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

static __always_inline bool trip_goes_on(__u64 cqe, const struct trip *trip)
{
	struct conn_stats *stats = stats_of_timestamp(&trip->posted);
	__u64 posted_ns;

	if (!stats)
		return false;
	posted_ns = trip->posted.time_ns;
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
