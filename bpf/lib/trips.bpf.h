/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The fabric's round trip: a signalled Send completes when the peer's adapter has acknowledged it,
 * whatever the peer's software does. The source's ACCOUNT_OWN has a `struct trips trips`.
 *
 * A Send and its completion share the address of an ib_cqe. From that come a pair of slots in the
 * account, and a tag. A slot holds the tag and the low bits of the post's time in one word, so no
 * map is touched and no lock needed. A Send that finds both slots taken goes untimed: the older
 * ones stay, since in a stall they are the evidence.
 */
#ifndef BPF_LIB_TRIPS_BPF_H
#define BPF_LIB_TRIPS_BPF_H

#include "bpf/lib/kernel.bpf.h"

#define TAG_BITS 16
#define TAG_MASK ((1 << TAG_BITS) - 1)
#define FORGOTTEN_NS 1000000000ULL

struct trip_place {
	__u64 *first, *second;
	__u64 tag; /* never 0, so a slot that is 0 is free */
};

static __always_inline struct trip_place trip_place(struct account *account, __u64 cqe)
{
	__u64 hash = cqe * 0x9e3779b97f4a7c15, *slots = account->own.trips.slots;

	return (struct trip_place){ &slots[(hash >> 58) % TRIP_SLOTS],
				    &slots[(hash >> 52) % TRIP_SLOTS],
				    (hash >> 32 & TAG_MASK) | 1 };
}

static __always_inline __u64 trip_age_ns(__u64 slot, __u64 now)
{
	return ((now << TAG_BITS) - (slot & ~(__u64)TAG_MASK)) >> TAG_BITS;
}

/* Before the post, since the completion can overtake its return. Its own tag is that of a post that
 * failed. */
__noinline int trip_begin(struct account *account, __u64 cqe)
{
	struct trip_place place;
	__u64 stamp;

	if (!account)
		return 0;
	place = trip_place(account, cqe);
	stamp = bpf_ktime_get_ns() << TAG_BITS | place.tag;
	if ((*place.first & TAG_MASK) == place.tag)
		*place.first = stamp;
	else if ((*place.second & TAG_MASK) == place.tag)
		*place.second = stamp;
	else if (__sync_val_compare_and_swap(place.first, 0, stamp))
		__sync_val_compare_and_swap(place.second, 0, stamp);
	return 0;
}

__noinline int trip_end(struct account *account, __u64 cqe, bool succeeded)
{
	struct trip_place place;
	__u64 *slot, stamp, now;

	if (!account)
		return 0;
	place = trip_place(account, cqe);
	slot = (*place.first & TAG_MASK) == place.tag ? place.first : place.second;
	stamp = *slot;
	if ((stamp & TAG_MASK) != place.tag)
		return 0;
	*slot = 0;
	now = bpf_ktime_get_ns();
	return succeeded ? account_round_trip(account, trip_age_ns(stamp, now), now) : 0;
}

/* As COMPLETION(), for that of a Send. */
#define SEND_COMPLETION(hook_prefix, name)                                         \
	COMPLETION_GIVING(hook_prefix, name, send, GIVES(completions, round_trip), \
			  trip_end(account, address_of(wc->wr_cqe), !wc->status))

/* We have missed its completion if a later Send has had its own, and no request is as old. */
static __always_inline bool trip_is_forgotten(const struct gauges *gauges, __u64 posted_ns)
{
	return posted_ns + FORGOTTEN_NS < gauges->acked_ns &&
	       (!gauges->oldest_start_ns || gauges->oldest_start_ns > posted_ns);
}

__noinline int sample_trip(struct account *account, __u32 index)
{
	__u64 *slot, stamp, posted_ns;

	if (!account)
		return 0;
	slot = &account->own.trips.slots[index % TRIP_SLOTS];
	stamp = *(volatile __u64 *)slot;
	if (!stamp)
		return 0;
	posted_ns = bpf_ktime_get_ns();
	posted_ns -= trip_age_ns(stamp, posted_ns);
	if (conn_is_down(account->gauges.state) || trip_is_forgotten(&account->gauges, posted_ns))
		__sync_val_compare_and_swap(slot, stamp, 0);
	else if (!account->gauges.unacked_ns || posted_ns < account->gauges.unacked_ns)
		account->gauges.unacked_ns = posted_ns;
	return 0;
}

/* For a sample program that follows those of the state and of what is in flight. */
static __always_inline int sample_trips_of(__u64 key)
{
	struct account *account = account_find(key);

	if (!account)
		return 0;
	account->gauges.unacked_ns = 0;
	for (int i = 0; i < TRIP_SLOTS; i++)
		sample_trip(account, i);
	return 0;
}

#endif
