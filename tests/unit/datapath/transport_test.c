// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The real client against the real server. */
#include "rpc_rig.h"

static struct rig_call call;

static void call_once(uint32_t procedure, uint32_t length)
{
	rig_call_init(&call, procedure, length);
	rig_expect(&call, 0);
}

static void payloads_arrive_at_every_size_about_the_threshold(void **state)
{
	for (uint32_t length = 0; length < 4200; length = length == 9 ? 3990 : length + 1) {
		call_once(RIG_GET, length);
		call_once(RIG_PUT, length);
		call_once(RIG_ECHO, length);
	}
	assert_int_equal(tapped_errors(&tapped_client) + tapped_errors(&tapped_server), 0);
	assert_int_equal(tapped_client.bytes, tapped_server.bytes);
}

static void payload_is_inline_exactly_while_it_fits(void **state)
{
	const uint32_t most_put = 4096 - 28 - 40 - 4, most_got = 4096 - 28 - 24 - 4;

	call_once(RIG_PUT, most_put);
	call_once(RIG_GET, most_got);
	assert_int_equal(tapped_client.completions[FABRIC_INV], 0);
	call_once(RIG_PUT, most_put + 1);
	call_once(RIG_GET, most_got + 1);
	assert_int_equal(tapped_client.completions[FABRIC_INV], 2);
}

static void long_call_is_pulled_and_long_reply_pushed(void **state)
{
	call_once(RIG_ECHO, 100001);
	assert_int_equal(tapped_server.completions[FABRIC_READ], 1);
	assert_int_equal(tapped_server.signaled_posts, 1);
}

static void scattered_pages_travel_without_a_copy(void **state)
{
	for (int procedure = RIG_GET; procedure <= RIG_PUT; procedure++) {
		rig_call_init(&call, procedure, RPC_MAX_SG * RIG_PAGE - 1);
		rig_call_scatter(&call, RIG_PAGE, 2 * RIG_PAGE);
		rig_expect(&call, 0);
	}
	assert_int_equal(tapped_client.bounced_bytes, 0);
}

static void calls_of_many_segments_wait_for_room_in_the_send_queue(void **state)
{
	struct rig_call calls[4 * RIG_DEPTH];

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		rig_call_init(&calls[i], RIG_GET, RPC_MAX_SG * RIG_PAGE);
		rig_call_scatter(&calls[i], RIG_PAGE, 2 * RIG_PAGE);
		rig_submit(&calls[i]);
	}
	rig_settle();
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		rig_assert_ended(&calls[i], 0);
	assert_int_equal(tapped_errors(&tapped_client) + tapped_errors(&tapped_server), 0);
}

static void gaps_are_one_violation_and_a_bounce(void **state)
{
	for (int procedure = RIG_GET; procedure <= RIG_PUT; procedure++) {
		rig_call_init(&call, procedure, 10000);
		rig_call_scatter(&call, 1000, RIG_PAGE);
		call.fault = FABRIC_FAULT_KEY; /* and a resend is not another */
		rig_expect(&call, 0);
	}
	assert_int_equal(tapped_client.good[RDMASCOPE_EVENT_alignment_violation], 2);
	assert_int_equal(tapped_client.bounced_bytes, 20000);
}

static void one_send_in_a_batch_is_signalled(void **state)
{
	for (int i = 0; i < 10 * RPC_SIGNAL_BATCH; i++)
		call_once(RIG_NULL, 0);
	assert_int_equal(tapped_client.good[RDMASCOPE_EVENT_post_send], 10 * RPC_SIGNAL_BATCH);
	assert_int_equal(tapped_client.signaled_posts, 10);
	assert_int_equal(tapped_client.completions[FABRIC_SEND], 10);
	assert_int_equal(tapped_server.signaled_posts, 10);
}

static void every_send_that_holds_a_payload_is_signalled(void **state)
{
	for (int i = 0; i < 5; i++)
		call_once(RIG_GET, 8192);
	assert_int_equal(tapped_server.signaled_posts, 5);
}

static void failed_registration_fails_the_call_and_no_other(void **state)
{
	rig_call_init(&call, RIG_PUT, 3 * RIG_PAGE);
	rig_call_scatter(&call, RIG_PAGE, 2 * RIG_PAGE);
	call.sg[2].p2p = true;
	rig_expect(&call, -EREMOTEIO);
	assert_int_equal(tapped_client.good[RDMASCOPE_EVENT_post_send], 0);
	call_once(RIG_PUT, 3 * RIG_PAGE);
	assert_int_equal(tapped_errors(&tapped_client), 1);
}

static void result_larger_than_promised_is_a_chunk_error(void **state)
{
	rig_call_init(&call, RIG_ECHO, 8000);
	call.procedure.max_results = 4;
	rig_expect(&call, -EPROTO);
	call_once(RIG_NULL, 0);
}

static void unknown_procedure_is_refused(void **state)
{
	rig_call_init(&call, 99, 0);
	rig_expect(&call, -EOPNOTSUPP);
	assert_int_equal(tapped_server.last_request.status, EOPNOTSUPP);
}

static void stages_add_up_whenever_observation_began(void **state)
{
	for (int unobserved_turns = 0; unobserved_turns < 3; unobserved_turns++) {
		uint64_t before = tapped_client.request_ns, duration;

		rdmascope_batch_semaphore = 0;
		rig_call_init(&call, RIG_GET, 65536);
		rig_submit(&call);
		for (int i = 0; i < unobserved_turns; i++)
			rpc_loop_turn(&rig.loop);
		rdmascope_batch_semaphore = 1;
		rig_settle();
		duration = call.call.ended_ns - call.call.started_ns;
		assert_int_equal(tapped_client.request_ns - before, duration);
		for (int stage = 0; stage < RDMASCOPE_NR_STAGES; stage++)
			assert_in_range(tapped_client.last_request.stage_ns[stage], 0, duration);
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, rig_client_and_server, rig_free)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(payloads_arrive_at_every_size_about_the_threshold),
		TEST(payload_is_inline_exactly_while_it_fits),
		TEST(long_call_is_pulled_and_long_reply_pushed),
		TEST(scattered_pages_travel_without_a_copy),
		TEST(calls_of_many_segments_wait_for_room_in_the_send_queue),
		TEST(gaps_are_one_violation_and_a_bounce),
		TEST(one_send_in_a_batch_is_signalled),
		TEST(every_send_that_holds_a_payload_is_signalled),
		TEST(failed_registration_fails_the_call_and_no_other),
		TEST(result_larger_than_promised_is_a_chunk_error),
		TEST(unknown_procedure_is_refused),
		TEST(stages_add_up_whenever_observation_began),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
