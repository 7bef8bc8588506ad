// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The server against a scripted client. */
#include "rpc_rig.h"
#include "tools/load/pattern.h"

#define CALL(xid, procedure) xid, 0, 2, RIG_PROGRAM, RIG_VERSION, procedure, 0, 0, 0, 0
#define PLAIN(xid) xid, 1, 4, RDMA_MSG, 0, 0, 0
#define ACCEPTED(xid, verdict) PLAIN(xid), xid, 1, 0, 0, 0, verdict

static struct rpcrdma_header header;
static char message[RPC_INLINE_SIZE];

static void expect_answer(const uint32_t *words, size_t count)
{
	const struct peer_message *answer = peer_take();

	assert_words(answer->bytes, answer->length, words, count);
}

static void send_call(const uint32_t *words, size_t count)
{
	peer_send(&header, message, words_encode(message, words, count));
}

/* Segment N lies at page 2N of the rig's memory. */
static void offer(struct rpcrdma_chunk *chunk, enum fabric_access access, const uint32_t *lengths,
		  size_t count)
{
	const char *data = rig.data;

	chunk->present = true;
	for (size_t i = 0; i < count; data += lengths[i++]) {
		char *addr = rig.memory + 2 * i * RIG_PAGE;

		if (access == FABRIC_REMOTE_READ)
			memcpy(addr, data, lengths[i]);
		chunk->segments[chunk->count++] = peer_expose(addr, lengths[i], access);
	}
}

static void assert_lengths(const struct rpcrdma_chunk *chunk, const uint32_t *lengths, size_t count)
{
	assert_int_equal(chunk->count, count);
	for (size_t i = 0; i < count; i++)
		assert_int_equal(chunk->segments[i].length, lengths[i]);
}

static void grant_is_what_was_asked_within_one_and_the_limit(void **state)
{
	static const uint32_t asked[] = { 0, 3, 1000 }, granted[] = { 1, 3, RIG_DEPTH };

	for (size_t i = 0; i < ARRAY_SIZE(asked); i++) {
		header.credits = asked[i];
		send_call(WORDS(CALL(7, RIG_NULL)));
		assert_int_equal(peer_take()->header.credits, granted[i]);
	}
}

static void write_chunk_is_filled_in_order_and_never_padded(void **state)
{
	offer(&header.write, FABRIC_REMOTE_WRITE, WORDS(100, 200, 300));
	send_call(WORDS(CALL(7, RIG_GET), 151));
	assert_lengths(&peer_take()->header.write, WORDS(100, 51, 0));
	assert_memory_equal(rig.memory, rig.data, 100);
	assert_memory_equal(rig.memory + 2 * RIG_PAGE, rig.data + 100, 51);
	assert_int_equal(rig.memory[2 * RIG_PAGE + 51], 0);
}

static void reply_chunk_of_several_segments_holds_the_whole_reply(void **state)
{
	const struct peer_message *answer;

	offer(&header.reply, FABRIC_REMOTE_WRITE, WORDS(28, 4000, 4000, 4000));
	send_call(WORDS(CALL(7, RIG_GET), 5001));
	answer = peer_take();
	assert_int_equal(answer->header.procedure, RDMA_NOMSG);
	assert_int_equal(xdr_left(&answer->body), 0);
	assert_lengths(&answer->header.reply, WORDS(28, 4000, 1004, 0));
	assert_words(rig.memory, 28, WORDS(7, 1, 0, 0, 0, 0, 5001));
	assert_memory_equal(rig.memory + 4 * RIG_PAGE, rig.data + 4000, 1001);
}

static void read_chunk_is_taken_with_or_without_padding(void **state)
{
	header.position = 44;
	offer(&header.read, FABRIC_REMOTE_READ, WORDS(100, 3, 897));
	for (uint32_t length = 997; length <= 1000; length++) {
		send_call(WORDS(CALL(7, RIG_PUT), length));
		expect_answer(WORDS(ACCEPTED(7, RPC_ACCEPTED)));
		assert_int_equal(rig.put_bytes, length);
	}
	send_call(WORDS(CALL(7, RIG_PUT), 1001));
	expect_answer(WORDS(ACCEPTED(7, RPC_GARBAGE_ARGS)));
}

static void long_call_may_have_segments_and_a_read_chunk(void **state)
{
	words_encode(message, WORDS(CALL(7, RIG_PUT), 3000));
	header.procedure = RDMA_NOMSG;
	header.position = 44;
	header.call = (struct rpcrdma_chunk){ true, 2 };
	header.call.segments[0] = peer_expose(message, 10, FABRIC_REMOTE_READ);
	header.call.segments[1] = peer_expose(message + 10, 34, FABRIC_REMOTE_READ);
	offer(&header.read, FABRIC_REMOTE_READ, WORDS(1000, 2000));
	peer_send(&header, "", 0);
	expect_answer(WORDS(ACCEPTED(7, RPC_ACCEPTED)));
	assert_int_equal(rig.put_bytes, 3000);
}

static void result_larger_than_its_chunk_writes_nothing(void **state)
{
	offer(&header.write, FABRIC_REMOTE_WRITE, WORDS(100));
	send_call(WORDS(CALL(7, RIG_GET), 101));
	expect_answer(WORDS(7, 1, 4, RDMA_ERROR, ERR_CHUNK));
	assert_int_equal(rig.memory[0] | rig.memory[99], 0);
}

static void reply_never_exceeds_what_the_client_can_receive(void **state)
{
	peer_hang_up();
	rig.peer.greeting.length = 0;
	peer_connect();
	send_call(WORDS(CALL(7, RIG_GET), 1024 - 56));
	assert_int_equal(peer_take()->length, 1024);
	send_call(WORDS(CALL(7, RIG_GET), 1024 - 55));
	expect_answer(WORDS(7, 1, 4, RDMA_ERROR, ERR_CHUNK));
}

static void other_version_gets_the_range_that_is_spoken(void **state)
{
	peer_send_words(WORDS(7, 2, 4, RDMA_MSG, 0, 0, 0, CALL(7, RIG_NULL)));
	expect_answer(WORDS(7, 2, 4, RDMA_ERROR, ERR_VERS, 1, 1));
}

/* Sends @words between two healthy calls, which must both be answered. */
static void expect_amid_health(bool answered, const uint32_t *words, size_t count)
{
	peer_send_words(WORDS(PLAIN(1), CALL(1, RIG_NULL)));
	peer_send_words(words, count);
	peer_send_words(WORDS(PLAIN(2), CALL(2, RIG_NULL)));
	expect_answer(WORDS(ACCEPTED(1, RPC_ACCEPTED)));
	if (answered)
		expect_answer(WORDS(7, 1, 4, RDMA_ERROR, ERR_CHUNK));
	expect_answer(WORDS(ACCEPTED(2, RPC_ACCEPTED)));
	assert_int_equal(peer_unread(), 0);
}

static void malformed_header_gets_err_chunk_and_harms_no_other(void **state)
{
	expect_amid_health(true, WORDS(7, 1, 4, RDMA_MSGP, 0, 0, 0, 0, 0, CALL(7, RIG_NULL)));
	expect_amid_health(true, WORDS(7, 1, 4, 99, 0, 0, 0));
	expect_amid_health(true, WORDS(7, 1, 4, RDMA_NOMSG, 0, 0, 0));
	expect_amid_health(true, WORDS(PLAIN(7)));
	expect_amid_health(true, WORDS(PLAIN(7), CALL(8, RIG_NULL)));
	expect_amid_health(true, WORDS(7, 1, 4, RDMA_MSG, 2, 0, 0, CALL(7, RIG_NULL)));
	expect_amid_health(true, WORDS(7, 1, 4, RDMA_MSG, 0, 1, UINT32_MAX, CALL(7, RIG_NULL)));
	expect_amid_health(true, WORDS(7, 1, 4, RDMA_MSG, 0, 1, 0, 1, 0, 0, 0, CALL(7, RIG_NULL)));
}

#define READ_LIST(position, length) 7, 1, 4, RDMA_MSG, 1, position, 1, length, 0, 0, 0, 0, 0

static void senseless_read_chunk_is_not_pulled(void **state)
{
	expect_amid_health(true, WORDS(READ_LIST(42, 8), CALL(7, RIG_PUT), 8));
	expect_amid_health(true, WORDS(READ_LIST(48, 8), CALL(7, RIG_PUT), 8));
	expect_amid_health(true, WORDS(READ_LIST(0, 8), CALL(7, RIG_PUT), 8));
	expect_amid_health(true, WORDS(READ_LIST(44, RPC_MAX_PAYLOAD + 1), CALL(7, RIG_PUT), 8));
}

static void what_deserves_no_answer_is_dropped_and_leaks_nothing(void **state)
{
	for (int i = 0; i < 4 * RIG_DEPTH; i++) {
		expect_amid_health(false, WORDS(7, 1, 4, RDMA_MSG, 0, 0));
		expect_amid_health(false, WORDS(7, 1, 4, RDMA_DONE, 0, 0, 0));
		expect_amid_health(false, WORDS(7, 1, 4, RDMA_ERROR, ERR_VERS, 1, 1));
		expect_amid_health(false, WORDS(ACCEPTED(7, RPC_ACCEPTED)));
	}
}

static void wrong_rpc_header_gets_an_rpc_answer(void **state)
{
	send_call(WORDS(7, 0, 2, RIG_PROGRAM + 1, RIG_VERSION, 0, 0, 0, 0, 0));
	expect_answer(WORDS(ACCEPTED(7, 1)));
	send_call(WORDS(7, 0, 2, RIG_PROGRAM, 9, 0, 0, 0, 0, 0));
	expect_answer(WORDS(ACCEPTED(7, 2), RIG_VERSION, RIG_VERSION));
	send_call(WORDS(CALL(7, RIG_GET)));
	expect_answer(WORDS(ACCEPTED(7, 4)));
	send_call(WORDS(7, 0, 3, RIG_PROGRAM, RIG_VERSION, 0, 0, 0, 0, 0));
	expect_answer(WORDS(PLAIN(7), 7, 1, 1, 0, 2, 2));
}

static int read_pattern(uint64_t offset, uint32_t length)
{
	send_call(WORDS(7, 0, 2, rig.service.program, rig.service.version, 1, 0, 0, 0, 0, 0,
			offset >> 32, (uint32_t)offset, length));
	return rpc_reply_decode(&peer_take()->body, 7);
}

static void client_reads_nothing_beyond_the_pattern(void **state)
{
	rig.service = pattern_service(rig.data, RIG_DATA);
	assert_int_equal(read_pattern(RIG_DATA - 8, 8), 0);
	assert_int_equal(read_pattern(RIG_DATA - 8, 9), -EINVAL);
	assert_int_equal(read_pattern(RIG_DATA + 8, 1), -EINVAL);
	assert_int_equal(read_pattern(UINT64_MAX - 3, 8), -EINVAL);
}

static enum rpc_verdict hold_for_procedure_ms(const struct rpc_service *service,
					      struct rpc_request *request)
{
	request->hold_ms = request->procedure;
	return RPC_ACCEPTED;
}

static void held_reply_delays_no_other(void **state)
{
	uint64_t since = now_ns();

	rig.service.serve = hold_for_procedure_ms;
	peer_send_words(WORDS(PLAIN(1), CALL(1, 60000)));
	peer_send_words(WORDS(PLAIN(2), CALL(2, 100)));
	peer_send_words(WORDS(PLAIN(3), CALL(3, 0)));
	assert_int_equal(peer_take()->header.xid, 3);
	while (!peer_unread())
		rpc_loop_wait(&rig.loop, RPC_NEVER);
	assert_int_equal(peer_take()->header.xid, 2);
	assert_true(now_ns() - since >= 100 * NS_PER_MS);
	peer_hang_up();
	assert_int_equal(tapped_server.requests, 2);
	assert_int_equal(tapped_errors(&tapped_server), 0);
}

static int set_up(void **state)
{
	rpcrdma_header_init(&header, 7, 4);
	return rig_peer_and_server(state);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, rig_free)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(grant_is_what_was_asked_within_one_and_the_limit),
		TEST(write_chunk_is_filled_in_order_and_never_padded),
		TEST(reply_chunk_of_several_segments_holds_the_whole_reply),
		TEST(read_chunk_is_taken_with_or_without_padding),
		TEST(long_call_may_have_segments_and_a_read_chunk),
		TEST(result_larger_than_its_chunk_writes_nothing),
		TEST(reply_never_exceeds_what_the_client_can_receive),
		TEST(other_version_gets_the_range_that_is_spoken),
		TEST(malformed_header_gets_err_chunk_and_harms_no_other),
		TEST(senseless_read_chunk_is_not_pulled),
		TEST(what_deserves_no_answer_is_dropped_and_leaks_nothing),
		TEST(wrong_rpc_header_gets_an_rpc_answer),
		TEST(client_reads_nothing_beyond_the_pattern),
		TEST(held_reply_delays_no_other),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
