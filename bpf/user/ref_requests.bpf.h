/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Counts a batch's requests, and attributes them to its process. */
#pragma once

#include "bpf/lib/breakdown.bpf.h"
#include "bpf/user/ref_chunks.bpf.h"

/* Over a year. With a bound, no one request can wrap a total. */
#define MAX_STAGE_NS (1ULL << 55)

static __always_inline bool request_is_valid(const struct rdmascope_request *request)
{
	const __u64 *stages = request->stage_ns;

	return request->op < RDMASCOPE_NR_OPS && request->status <= MAX_ERRNO &&
	       (stages[0] | stages[1] | stages[2] | stages[3]) < MAX_STAGE_NS;
}

/* A bucket in which a request may be slow or stalled is never usual. */
static __always_inline void remember_usual(struct usual_bucket *usual, __u64 duration_ns)
{
	__u64 bucket = latency_bucket(duration_ns), most_ns = 1000ULL << bucket;
	__u64 least_ns = bucket ? most_ns / 2 + 1 : 0;

	if (most_ns >= STALL_NS || most_ns >= settings.slower_ns)
		return;
	usual->least_ns = least_ns;
	usual->span_ns = most_ns + 1 - least_ns;
	usual->bucket = bucket;
}

/* Global, so that the verifier checks it once, and not on each turn of the loop. */
__noinline int count_request(struct conn_stats *stats, const struct rdmascope_request *shared)
{
	struct rdmascope_request request;
	__u64 op;

	if (!stats || !shared)
		return 0;
	request = *shared;
	barrier();
	if (!request_is_valid(&request)) {
		lose(LOSS_bad_batch, 1);
		return 0;
	}
	op = request.op % RDMASCOPE_NR_OPS;
	count(stats->counters.busy_ns, request.busy_ns);
	usage_add_request(&stats->priv.usage[op], &request);
	stats_request(stats, &request, NOTE_none, &stats->priv.rq_owner);
	remember_usual(&stats->priv.usual[op], request_duration_ns(&request));
	return 0;
}

static __always_inline void add_usual_request(struct conn_stats *stats, __u64 op, __u64 duration_ns,
					      __u32 bytes)
{
	__u64 bucket = stats->priv.usual[op].bucket;

	stats_succeeded(stats, op, bytes);
	count(stats->counters.duration_ns[op], duration_ns);
	stats->priv.usage[op].requests++;
	stats->priv.usage[op].duration_ns += duration_ns;
	stats->priv.usage[op].bytes += bytes;
	barrier_var(bucket);
	if (bucket < NR_BUCKETS)
		count(stats->counters.latency[op][bucket], 1);
}

/*
 * What count_request() does, for a good request that took about as long as the one before. It
 * returns false for any other. This spares most requests a search for their bucket, and a call,
 * which is expensive where the kernel guards each return against speculation.
 */
static __always_inline bool count_usual_request(struct conn_stats *stats,
						const volatile struct rdmascope_request *request)
{
	__u64 op = request->op, bits = 0, duration_ns = 0, stage_ns[RDMASCOPE_NR_STAGES];

	if (op >= RDMASCOPE_NR_OPS || request->status)
		return false;
	/* The verifier would not carry that bound to a copy that the compiler has spilled. */
	barrier_var(op);
	op %= RDMASCOPE_NR_OPS;
	for (int stage = 0; stage < RDMASCOPE_NR_STAGES; stage++) {
		stage_ns[stage] = request->stage_ns[stage];
		duration_ns += stage_ns[stage];
		bits |= stage_ns[stage];
	}
	if (bits >> 32 ||
	    duration_ns - stats->priv.usual[op].least_ns >= stats->priv.usual[op].span_ns)
		return false;
	for (int stage = 0; stage < RDMASCOPE_NR_STAGES; stage++)
		count(stats->counters.stage_ns[stage], stage_ns[stage]);
	count(stats->counters.busy_ns, request->busy_ns);
	add_usual_request(stats, op, duration_ns, request->bytes);
	return true;
}

__noinline int count_fetched_requests(struct conn_stats *stats, __u64 items)
{
	if (!stats)
		return 0;
	for (__u64 i = 0; i < CHUNK_REQUESTS && i < items; i++)
		if (unlikely(!count_usual_request(stats, &stats->priv.requests[i])))
			count_request(stats, &stats->priv.requests[i]);
	return 0;
}

static long count_requests(__u32 chunk, const struct walk *walk)
{
	__u64 items = fetch(walk, chunk, sizeof(struct rdmascope_request), CHUNK_REQUESTS);

	count_fetched_requests(walk->stats, items);
	return !items;
}

/* Once for a whole batch. Its procedures are its ops. */
__noinline int attribute_batch(struct conn_stats *stats)
{
	for (int op = 0; stats && op < RDMASCOPE_NR_OPS; op++) {
		if (stats->priv.usage[op].requests)
			stats_attribute(stats, &stats->priv.rq_owner, op, &stats->priv.usage[op]);
		stats->priv.usage[op] = (struct usage){};
	}
	return 0;
}
