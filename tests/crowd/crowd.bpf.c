// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Counts made-up reads as a source's hooks would. crowd.c says what for. */
#include "tests/crowd/crowd.h"

#define STATS_PRIV struct crowd_priv
#include "bpf/lib/round_trip.bpf.h"

SEC("run/")
int open_connection(const __u64 *args)
{
	struct conn_stats *stats = stats_open(CROWD_KEY(args[0]));

	if (stats)
		stats->priv.identity.number = args[0];
	return stats_publish(stats);
}

SEC("run/")
int close_connection(const __u64 *args)
{
	return stats_retire(CROWD_KEY(args[0]));
}

SEC("run/")
int sample_state(const struct sample *ctx)
{
	struct conn_stats *stats = stats_for_sample(ctx->key, ctx->now_ns);

	if (stats)
		stats_set_state(stats, CONN_up);
	return 0;
}

__noinline int post_one(__u64 key, __u64 cqe)
{
	struct conn_stats *stats = stats_find(key);

	if (stats)
		stats_posting(stats, percpu_of(stats), true, cqe, bpf_ktime_get_ns());
	return 0;
}

__noinline int end_one(__u64 key, __u64 cqe)
{
	struct conn_stats *stats = stats_find(key);
	struct ending ending = { .now_ns = bpf_ktime_get_ns() };

	if (!stats)
		return 0;
	trip_end(stats, percpu_of(stats), cqe, true);
	stats_completion(stats, RDMASCOPE_OPCODE_send, 0, 0);
	ending.request.bytes = CROWD_BYTES;
	ending.request.stage_ns[RDMASCOPE_STAGE_remote] = CROWD_LATENCY_NS;
	ending.acked_ns = ending.now_ns - CROWD_LATENCY_NS;
	ending.rq_owner.procedure = CONSTANT_TEXT("read");
	stats_ending(stats, &ending, NOTE_none);
	return 0;
}

/* The arguments of these two are a connection's number, and the first of the Sends' addresses. */
SEC("run/")
int post_burst(const __u64 *args)
{
	for (__u64 i = 0; i < CROWD_BURST; i++)
		post_one(CROWD_KEY(args[0]), args[1] + i * CROWD_SPACING);
	return 0;
}

SEC("run/")
int end_burst(const __u64 *args)
{
	for (__u64 i = 0; i < CROWD_BURST; i++)
		end_one(CROWD_KEY(args[0]), args[1] + i * CROWD_SPACING);
	return 0;
}
