// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What holds for any mix of calls, buffers, depths and faults. SEED chooses another mix. */
#include <stdio.h>
#include <stdlib.h>

#include "datapath/rpc/slot.h"
#include "tracepoints/joint.h"
#include "watch.h"

#define ROUNDS 40
#define CALLS_PER_ROUND 150
#define MAX_AT_ONCE 32
#define SHARE (RPC_MAX_SG * 4 * RIG_PAGE) /* of the pool, for each call in flight */
#define SURELY_INLINE 3900
#define PATIENCE_NS (60 * NS_PER_S)

static _Alignas(RIG_PAGE) char pool[MAX_AT_ONCE][SHARE];
static struct rig_call calls[MAX_AT_ONCE];
static unsigned short random_state[3];

/* What the round's calls should add up to. */
static struct expected {
	uint64_t submitted, ended, failed, bytes, violations, bounced_bytes;
	int status[MAX_AT_ONCE];
	bool in_flight[MAX_AT_ONCE];
} expected;

static uint32_t below(uint32_t bound)
{
	return nrand48(random_state) % bound;
}

/* The rule once more, byte by byte: a boundary is a gap if it skips, and leaves a page partly used.
 */
static bool is_gap(uint64_t last_byte, uint64_t next_byte)
{
	bool ends_its_page = last_byte / 4096 != (last_byte + 1) / 4096;
	bool begins_its_page = next_byte / 4096 * 4096 == next_byte;

	return next_byte != last_byte + 1 && !(ends_its_page && begins_its_page);
}

static bool has_gap(const struct rig_call *call)
{
	for (const struct fabric_sg *sg = call->sg; sg + 1 < call->sg + call->call.nents; sg++)
		if (is_gap((uintptr_t)sg->addr + sg->length - 1, (uintptr_t)sg[1].addr))
			return true;
	return false;
}

/* Mostly on a page boundary, else beside one, on a lesser boundary, or anywhere. */
static size_t choose_after(size_t offset, uint32_t tidiness)
{
	size_t boundary = roundup(offset + 2, RIG_PAGE);
	const size_t untidy[] = { boundary - 1, boundary + 1, boundary + RIG_PAGE / 2,
				  offset + 1 + below(300) };

	return below(tidiness) ? boundary : untidy[below(ARRAY_SIZE(untidy))];
}

static void choose_buffer(struct rig_call *call)
{
	uint32_t tidiness = 1 << below(6);
	size_t start = below(2) * below(RIG_PAGE);

	call->call.nents = 1 + below(1 << below(5));
	call->length = 0;
	for (int i = 0; i < call->call.nents; i++) {
		size_t end = choose_after(start, tidiness);

		call->sg[i] = (struct fabric_sg){ pool[call - calls] + start, end - start };
		call->length += end - start;
		start = below(2) ? end : choose_after(end, tidiness);
	}
}

/* Returns the status with which the call must then end. */
static int choose_fault(struct rig_call *call)
{
	call->fault = below(FABRIC_FAULT_POST + 1);
	call->call.force_chunk = true;
	if (call->fault == FABRIC_FAULT_NONE && call->call.nents) {
		call->sg[0].p2p = true;
		return -EREMOTEIO;
	}
	return call->fault == FABRIC_FAULT_MAP || call->fault == FABRIC_FAULT_SHORT_MAP ? -EIO : 0;
}

static void expect(const struct rig_call *call, int status)
{
	expected.status[call - calls] = status;
	expected.in_flight[call - calls] = true;
	expected.submitted++;
	expected.failed += status != 0;
	expected.bytes += call->call.nents && !status ? call->length : 0;
	if (call->call.force_chunk && status != -EREMOTEIO && has_gap(call)) {
		expected.violations++;
		expected.bounced_bytes += call->length;
	}
}

static void check_end(struct rpc_call *rpc_call)
{
	struct rig_call *call = container_of(rpc_call, struct rig_call, call);

	call->ends++;
	rig.put_bytes = call->length; /* serve_and_check() has seen to these */
	rig_assert_ended(call, expected.status[call - calls]);
	assert_int_equal(watch_reachable(pool[call - calls], SHARE), 0);
	expected.in_flight[call - calls] = false;
	expected.ended++;
}

/* One call in @fault_period has a fault; none if that is 0. */
static void submit(struct rig_call *call, uint32_t fault_period)
{
	uint32_t procedure = below(RIG_PUT + 1);

	rig_call_init(call, procedure, below(3 * RIG_PAGE));
	if (procedure == RIG_GET || procedure == RIG_PUT)
		choose_buffer(call);
	call->call.done = check_end;
	call->call.force_chunk = (call->call.nents && call->length > SURELY_INLINE) || !below(4);
	expect(call, fault_period && !below(fault_period) ? choose_fault(call) : 0);
	rig_submit(call);
}

/* The gaps between a call's entries are as private as other calls' buffers. */
static void check_only_payloads_are_reachable(void)
{
	size_t in_payloads = 0;

	for (int i = 0; i < MAX_AT_ONCE; i++)
		for (int j = 0; expected.in_flight[i] && j < calls[i].call.nents; j++)
			in_payloads += watch_reachable(calls[i].sg[j].addr, calls[i].sg[j].length);
	assert_int_equal(watch_reachable(pool[0], sizeof(pool)), in_payloads);
}

static void check_totals(void)
{
	rig_settle();
	assert_int_equal(expected.ended, expected.submitted);
	assert_int_equal(watch_mapped_regions(), 0);
	assert_int_equal(watch_reachable(NULL, SIZE_MAX), 0);
	assert_int_equal(tapped_client.requests, expected.submitted);
	assert_int_equal(tapped_client.failed, expected.failed);
	assert_int_equal(tapped_client.unexplained + tapped_server.failed, 0);
	assert_int_equal(tapped_client.bytes, expected.bytes);
	assert_int_equal(tapped_client.good[RDMASCOPE_EVENT_alignment_violation],
			 expected.violations);
	assert_int_equal(tapped_client.bounced_bytes, expected.bounced_bytes);
}

static void run_round(uint32_t at_once, uint32_t fault_period)
{
	uint64_t goal = expected.submitted + CALLS_PER_ROUND, deadline = now_ns() + PATIENCE_NS;

	while (expected.ended < goal) {
		for (uint32_t i = 0; i < at_once && expected.submitted < goal; i++)
			if (!expected.in_flight[i] && below(2))
				submit(&calls[i], fault_period);
		rig.client->backoff_ns = 0; /* waiting would only cost time */
		rpc_loop_turn(&rig.loop);
		check_only_payloads_are_reachable();
		assert_true(rig.loop.now < deadline);
	}
	check_totals();
}

static void replace_client(uint32_t depth)
{
	struct rpc_client_config config = rig.client->config;

	rpc_client_destroy(rig.client);
	config.depth = depth;
	assert_int_equal(rpc_client_create(&rig.loop, &config, &rig.client), 0);
}

static void calls_end_once_and_rightly_within_credits_and_leak_nothing(void **state)
{
	for (int round = 0; round < ROUNDS; round++) {
		uint32_t at_once = 1 + below(MAX_AT_ONCE);

		replace_client(1 + below(3 * RIG_DEPTH));
		run_round(at_once, round % 4 ? 1 << below(6) : 0);
	}
	assert_true(expected.failed && tapped_client.reconnects);
}

static void buffer_is_bounced_exactly_if_it_is_a_chunk_with_a_gap(void **state)
{
	replace_client(1);
	for (int i = 0; i < ROUNDS * CALLS_PER_ROUND; i++) {
		submit(calls, 0);
		check_totals();
	}
	assert_in_range(expected.violations, 1, expected.submitted / 2);
}

static uint64_t choose_address(uint64_t base)
{
	return base + choose_after(below(3) * RIG_PAGE, 2);
}

static void gap_rule_agrees_with_its_statement_anywhere_in_memory(void **state)
{
	for (int i = 0; i < 100000; i++) {
		uint64_t base = (uint64_t)below(1 << 30) << (12 + below(23));
		uint64_t end = choose_address(base), start = choose_address(below(4) ? base : 0);

		assert_int_equal(rdmascope_joint_is_good(end, start), !is_gap(end - 1, start));
	}
}

static struct rpc_service rig_service;

static enum rpc_verdict serve_and_check(const struct rpc_service *service,
					struct rpc_request *request)
{
	enum rpc_verdict verdict = rig_service.serve(service, request);

	assert_true(request->procedure != RIG_PUT || rig.put_bytes);
	return verdict;
}

static unsigned long seed = 1;

static int set_up(void **state)
{
	random_state[0] = 0x330e;
	random_state[1] = seed;
	random_state[2] = seed >> 16;
	expected = (struct expected){};
	rig_client_and_server(state);
	rig_service = rig.service;
	rig.service.serve = serve_and_check;
	watch_attach();
	return 0;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, rig_free)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(calls_end_once_and_rightly_within_credits_and_leak_nothing),
		TEST(buffer_is_bounced_exactly_if_it_is_a_chunk_with_a_gap),
		TEST(gap_rule_agrees_with_its_statement_anywhere_in_memory),
	};
	const char *chosen = getenv("SEED");

	if (chosen)
		seed = strtoul(chosen, NULL, 0);
	printf("SEED=%lu\n", seed);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
