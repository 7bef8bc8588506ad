// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The BPF program that reads event batches, compiled natively, with a process that sends anything.
 */
#include "bpf_shim.h"

/* Fine for BPF: CO-RE, pragmas that only clang knows, and programs that no header declares. */
#pragma GCC diagnostic ignored "-Wunused-variable"
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
#pragma GCC diagnostic ignored "-Wattributes"
#pragma GCC diagnostic ignored "-Wunknown-pragmas"
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#include "bpf/user/ref.bpf.c" // NOLINT(bugprone-suspicious-include)

#define MAX_STEPS 16
#define MAX_ITEMS 40 /* several chunks of either kind */

enum { HONEST_PID = 100, ROGUE_PID };

const volatile struct settings settings = { .error_interval_ns = NS_PER_S,
					    .error_burst = 3,
					    .slower_ns = NS_PER_MS,
					    .tracks_tenants = true,
					    .max_stats = MAX_STATS };

static struct rdmascope_batch batch;

static void begin_batch(__u32 conn_id, __u64 sequence)
{
	memset(&batch, 0, sizeof(batch));
	batch.header = (struct rdmascope_batch_header){ RDMASCOPE_BATCH_VERSION, .conn_id = conn_id,
							.sequence = sequence };
	batch.identity.name[0] = 'a';
	shim.user = (const char *)&batch;
	shim.user_size = sizeof(batch);
}

/* Returns the size that the process claims. */
static long choose_batch(struct fuzz_input *input, __u64 sequence)
{
	uint32_t choice = input_number(input, 1);

	begin_batch(choice % 4, sequence);
	batch.header.nr_records = input_below(input, MAX_ITEMS);
	batch.header.nr_requests = input_below(input, MAX_ITEMS);
	input_copy(input, batch.records, batch.header.nr_records * sizeof(*batch.records));
	input_copy(input, batch.requests, batch.header.nr_requests * sizeof(*batch.requests));
	for (uint32_t i = 0; i < (choice >> 2) % 4; i++) {
		uint32_t at = input_below(input, offsetof(struct rdmascope_batch, records));

		((uint8_t *)&batch)[at] ^= input_number(input, 1);
	}
	if (choice & 16)
		memset(batch.identity.name, 'a',
		       input_below(input, sizeof(batch.identity.name) + 1));
	if (choice & 32)
		shim.user_size = input_below(input, sizeof(batch));
	return sizeof(batch) + (choice & 64 ? (int8_t)input_number(input, 1) : 0);
}

static bool header_is_wrong(long size)
{
	return size != sizeof(batch) || batch.header.version != RDMASCOPE_BATCH_VERSION ||
	       batch.header.nr_records > RDMASCOPE_BATCH_RECORDS ||
	       batch.header.nr_requests > RDMASCOPE_BATCH_REQUESTS;
}

static __u64 sum(const void *counts, size_t size)
{
	__u64 total = 0;

	for (size_t i = 0; i < size / sizeof(total); i++)
		total += ((const __u64 *)counts)[i];
	return total;
}

static __u64 requests_counted(void)
{
	__u64 total = 0;

	shim_for_each(it, &stats_overflow)
	{
		const struct conn_stats *stats = it->value;

		total += sum(stats->counters.latency, sizeof(stats->counters.latency));
	}
	return total;
}

/* The tool indexes its tables with these. */
static void check_what_the_tool_reads(void)
{
	shim_for_each(it, &stats_overflow)
	{
		const struct conn_stats *stats = it->value;
		const struct rdmascope_identity *identity = &stats->priv.identity;

		if (stats->generation)
			assert(identity->role < RDMASCOPE_NR_ROLES && *identity->name &&
			       memchr(identity->name, 0, sizeof(identity->name)));
		for (const __u32 *key = stats->error_counts.keys;
		     key < stats->error_counts.keys + NR_ERROR_COUNTS && *key; key++)
			assert(ERROR_COUNT_KIND(*key) < NR_ERROR_EVENTS &&
			       ERROR_COUNT_OPCODE(*key) < RDMASCOPE_NR_OPCODES);
	}
	shim_for_each(it, &breakdown)
		assert(((const struct breakdown_key *)it->key)->op < RDMASCOPE_NR_OPS);
	for (size_t i = 0; i < shim.nr_ring_events; i++) {
		const struct cause *cause = &((const struct raw_event *)shim.ring[i])->cause;

		assert(cause->kind < NR_EVENT_KINDS && cause->note < NR_NOTES);
		assert(cause->opcode < RDMASCOPE_NR_OPCODES && cause->op < RDMASCOPE_NR_OPS);
	}
}

static void send_batch(struct fuzz_input *input, __u64 sequence)
{
	long size = choose_batch(input, sequence);
	__u64 lost = sum(health.lost, sizeof(health.lost)), counted = requests_counted();

	take_batch(&batch, size);
	lost = sum(health.lost, sizeof(health.lost)) - lost;
	counted = requests_counted() - counted;
	if (header_is_wrong(size))
		assert(lost && !counted);
	/* Requests go missing without a word only with a batch that is taken for a repeat. */
	assert(counted <= batch.header.nr_requests);
	assert(!counted || counted == batch.header.nr_requests || lost);
}

static void step(struct fuzz_input *input, __u64 sequence)
{
	uint32_t choice = input_number(input, 1);

	shim.pid = ROGUE_PID + choice % 2;
	shim.now += (choice >> 4) * NS_PER_S / 8;
	if ((choice & 14) == 14)
		on_exit(NULL);
	else
		send_batch(input, sequence);
	check_what_the_tool_reads();
	if (choice & 2)
		shim_drain_ring();
}

static const struct conn_stats *open_honest_stats(void)
{
	shim.pid = HONEST_PID;
	shim.now = NS_PER_S;
	begin_batch(1, 1);
	batch.header.nr_requests = 1;
	take_batch(&batch, sizeof(batch));
	assert(requests_counted() == 1);
	shim_for_each(it, &stats_overflow) return it->value;
	abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fuzz_input input = { data, size };
	const struct conn_stats *honest = open_honest_stats();
	char before[sizeof(*honest)];

	memcpy(before, honest, sizeof(before));
	for (int i = 1; i <= MAX_STEPS && input.left; i++)
		step(&input, i);
	assert(!memcmp(before, (const char *)honest, sizeof(before)));
	shim_reset();
	health = (struct health){};
	emitters_seen = 0;
	return 0;
}
