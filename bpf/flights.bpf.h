/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The requests in flight, for the sources whose driver has no list of them that is cheap to walk.
 * A request that began before we came is not here, and is not counted.
 */
#ifndef BPF_FLIGHTS_BPF_H
#define BPF_FLIGHTS_BPF_H

#include "bpf/kernel.bpf.h"

/* Younger than this, a request may not yet look busy to flight_is_live(). */
#define FLIGHT_TRUSTED_NS 1000000000ULL

struct flight {
	__u64 key;		 /* of its account */
	__u64 start_ns, sent_ns; /* a resend changes neither */
	__u32 bytes;
	__u8 op;
	__u8 explained; /* if it fails, an event has said why */
	__u8 mapped;
};

/* By the address of the kernel's request. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 65536);
	__type(key, __u64);
	__type(value, struct flight);
} flights SEC(".maps");

__u64 flights_sampled_ns;

/* The source defines it. Should we miss a request's end, it must not look stalled for ever. */
static bool flight_is_live(__u64 request);

static __always_inline struct flight *flight_find(__u64 request)
{
	return bpf_map_lookup_elem(&flights, &request);
}

static __always_inline void flight_begin(__u64 request, const struct flight *flight)
{
	if (bpf_map_update_elem(&flights, &request, flight, BPF_ANY))
		lose(LOSS_table_full, 1);
}

static __always_inline void flight_explain(__u64 request)
{
	struct flight *flight = flight_find(request);

	if (flight)
		flight->explained = true;
}

/* @err is 0 or a positive errno. */
static __always_inline void flight_end(__u64 request, const struct flight *flight, __u16 err)
{
	struct rdmascope_request ended = { .op = flight->op,
					   .bytes = flight->bytes,
					   .status = err };
	struct account *account = account_find(flight->key);

	ended.stage_ns[RDMASCOPE_STAGE_queue] = flight->sent_ns - flight->start_ns;
	ended.stage_ns[RDMASCOPE_STAGE_remote] = bpf_ktime_get_ns() - flight->sent_ns;
	/* What a broken connection takes down with it is no news. */
	ended.explained = flight->explained || (account && account->explained);
	bpf_map_delete_elem(&flights, &request);
	if (account && account_request(account, &ended, NOTE_none))
		account_slow(account, &ended, NULL);
}

static long sample_flight(void *map, const __u64 *request, const struct flight *flight,
			  const __u64 *now_ns)
{
	struct account *account = account_for_sample(flight->key, *now_ns);

	if (!account ||
	    (flight->sent_ns + FLIGHT_TRUSTED_NS < *now_ns && !flight_is_live(*request)))
		bpf_map_delete_elem(map, request);
	else
		gauges_add(&account->gauges, flight->start_ns);
	return 0;
}

/* One walk over the flights serves all the accounts. */
static __always_inline int flights_sample(const struct sample *sample, bool is_down)
{
	__u64 now_ns = sample->now_ns;
	struct account *account = account_for_sample(sample->key, now_ns);

	if (account)
		account->gauges.down = is_down;
	if (flights_sampled_ns != now_ns)
		bpf_for_each_map_elem(&flights, sample_flight, &now_ns, 0);
	flights_sampled_ns = now_ns;
	return 0;
}

#endif
