// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Counts made-up reads as a source's hooks would. crowd.c says what for. */
#include "tests/crowd/crowd.h"

#define ACCOUNT_OWN struct crowd_account
#include "bpf/lib/round_trip.bpf.h"

SEC("run/")
int open_connection(const __u64 *args)
{
	struct account *account = account_open(CROWD_KEY(args[0]));

	if (account)
		account->own.origin.number = args[0];
	return account_publish(account);
}

SEC("run/")
int close_connection(const __u64 *args)
{
	return account_retire(CROWD_KEY(args[0]));
}

SEC("run/")
int sample_state(const struct sample *ctx)
{
	struct account *account = account_for_sample(ctx->key, ctx->now_ns);

	if (account)
		account_set_state(account, CONN_up);
	return 0;
}

__noinline int post_one(__u64 key, __u64 cqe)
{
	return account_posting(account_find(key), true, cqe);
}

__noinline int end_one(__u64 key, __u64 cqe)
{
	struct account *account = account_find(key);
	struct ending ending = { .now_ns = bpf_ktime_get_ns() };

	if (!account)
		return 0;
	trip_end(account, lane_of(account), cqe, true);
	account_completion(account, RDMASCOPE_OPCODE_send, 0, 0);
	ending.request.bytes = CROWD_BYTES;
	ending.request.stage_ns[RDMASCOPE_STAGE_remote] = CROWD_LATENCY_NS;
	ending.acked_ns = ending.now_ns - CROWD_LATENCY_NS;
	ending.charge.procedure = CONSTANT_TEXT("read");
	account_ending(account, &ending, NOTE_none);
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
