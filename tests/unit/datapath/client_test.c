// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The client against a scripted server. */
#include "datapath/rpc/slot.h"
#include "rpc_rig.h"

static struct rig_call calls[3 * RIG_DEPTH];

static struct rig_call *submit(int index, uint32_t procedure, uint32_t length)
{
	rig_call_init(&calls[index], procedure, length);
	rig_submit(&calls[index]);
	return &calls[index];
}

/* Echoes the call's Write chunk. The results are one word. */
static void reply(struct rpcrdma_header *header, uint32_t credits, uint32_t result)
{
	char message[64];

	header->credits = credits;
	peer_send(header, message,
		  words_encode(message, WORDS(header->xid, 1, 0, 0, 0, 0, result)));
}

static void one_call_goes_out_until_a_reply_grants_more(void **state)
{
	for (int i = 0; i < 2 * RIG_DEPTH; i++)
		submit(i, RIG_NULL, 0);
	assert_int_equal(peer_unread(), 1);
	reply(&peer_take()->header, 3, 0);
	assert_int_equal(peer_unread(), 3);
	reply(&peer_take()->header, 1000, 0);
	assert_int_equal(peer_unread(), RIG_DEPTH);
}

static void grant_of_none_counts_as_one(void **state)
{
	for (int i = 0; i < 3; i++)
		submit(i, RIG_NULL, 0);
	reply(&peer_take()->header, 0, 0);
	assert_int_equal(peer_unread(), 1);
}

static void server_without_private_data_gets_1024_bytes_inline(void **state)
{
	rig.peer.greeting.length = 0;
	peer_hang_up();
	submit(0, RIG_PUT, 1000);
	assert_int_equal(rpcrdma_chunk_length(&peer_take()->header.read), 1000);
}

static void entries_that_touch_share_a_segment(void **state)
{
	const struct rpcrdma_header *header;

	rig_call_init(calls, RIG_PUT, 3 * RIG_PAGE);
	rig_call_scatter(calls, RIG_PAGE, RIG_PAGE);
	calls->sg[2].addr += RIG_PAGE;
	rig_submit(calls);
	header = &peer_take()->header;
	assert_int_equal(header->position, 44);
	assert_int_equal(header->read.count, 2);
	assert_int_equal(header->read.segments[0].length, 2 * RIG_PAGE);
}

static struct rpcrdma_segment offered;

static void write_again(struct rpc_call *call)
{
	memset(rig.memory, 0, offered.length);
	peer_write(&offered);
	calls->ends++;
}

static void buffer_is_out_of_reach_before_the_caller_has_it(void **state)
{
	static const char zeroes[8192];
	struct rpcrdma_header *header;

	submit(0, RIG_GET, sizeof(zeroes))->call.done = write_again;
	header = &peer_take()->header;
	offered = header->write.segments[0];
	peer_write(&offered);
	reply(header, 1, offered.length);
	rig_settle();
	assert_int_equal(calls->ends, 1);
	assert_int_equal(tapped_server.last_bad[RDMASCOPE_EVENT_wc].status,
			 RDMASCOPE_WC_REM_ACCESS_ERR);
	assert_memory_equal(rig.memory, zeroes, sizeof(zeroes));
}

static void rdma_error_ends_its_call(void **state)
{
	uint32_t xid;

	submit(0, RIG_NULL, 0);
	submit(1, RIG_GET, 8192);
	xid = peer_take()->header.xid;
	peer_send_words(WORDS(xid, 1, 1, RDMA_ERROR, ERR_VERS, 2, 2));
	xid = peer_take()->header.xid;
	peer_send_words(WORDS(xid, 1, 1, RDMA_ERROR, ERR_CHUNK));
	rig_settle();
	rig_assert_ended(&calls[0], -EPROTONOSUPPORT);
	rig_assert_ended(&calls[1], -EPROTO);
	assert_int_equal(tapped_client.unexplained, 2);
}

static void stray_messages_end_no_call(void **state)
{
	struct rpcrdma_header *header;
	uint32_t xid;

	submit(0, RIG_NULL, 0);
	header = &peer_take()->header;
	xid = header->xid;
	for (int i = 0; i < RIG_DEPTH; i++) {
		peer_send_words(WORDS(xid));
		peer_send_words(WORDS(xid, 2, 1, RDMA_MSG, 0, 0, 0, xid, 1, 0, 0, 0, 0));
		peer_send_words(WORDS(xid, 1, 1, RDMA_MSG, 0, 1, 99, xid, 1, 0, 0, 0, 0));
		peer_send_words(WORDS(xid, 1, 1, RDMA_MSG, 0, 0, 0, xid, 0, 2, 1, 1, 0));
		peer_send_words(WORDS(xid + RIG_DEPTH, 1, 1, RDMA_ERROR, ERR_CHUNK));
		rig_settle();
	}
	assert_int_equal(calls->ends, 0);
	reply(header, 1, 0);
	reply(header, 1, 0);
	rig_settle();
	rig_assert_ended(calls, 0);
}

static void expect_refused_echo(uint32_t first, uint32_t second, uint32_t claimed)
{
	struct rpcrdma_header *header;

	rig_call_init(calls, RIG_GET, 2 * RIG_PAGE);
	rig_call_scatter(calls, RIG_PAGE, 2 * RIG_PAGE);
	rig_submit(calls);
	header = &peer_take()->header;
	header->write.segments[0].length = first;
	header->write.segments[1].length = second;
	reply(header, 1, claimed);
	rig_settle();
	rig_assert_ended(calls, -EBADMSG);
}

static void reply_that_misdescribes_its_chunk_fails_the_call(void **state)
{
	expect_refused_echo(RIG_PAGE + 4, 0, RIG_PAGE + 4);
	expect_refused_echo(100, 100, 200);
	expect_refused_echo(RIG_PAGE, 0, 2 * RIG_PAGE);
	expect_refused_echo(RIG_PAGE, RIG_PAGE, 3 * RIG_PAGE);
}

static void lost_connection_is_made_again_and_the_xid_resent(void **state)
{
	struct rpcrdma_header *header;
	uint32_t xid;

	submit(0, RIG_GET, 8192);
	xid = peer_take()->header.xid;
	peer_hang_up();
	header = &peer_take()->header;
	assert_int_equal(header->xid, xid);
	peer_write(&header->write.segments[0]);
	reply(header, 1, 8192);
	rig_settle();
	rig_assert_ended(calls, 0);
	assert_int_equal(tapped_client.requests, 1);
	assert_int_equal(tapped_client.reconnects, 1);
	assert_int_equal(tapped_client.last_bad[RDMASCOPE_EVENT_disconnect].status, ECONNRESET);
}

static void refusals_are_retried_after_doubling_waits(void **state)
{
	uint64_t since = now_ns();

	rig.peer.refusing = true;
	peer_hang_up();
	assert_int_equal(tapped_client.last_bad[RDMASCOPE_EVENT_connect].status, ECONNREFUSED);
	while (rig.peer.requests < 4) {
		rig.peer.refusing = rig.peer.requests < 3;
		rpc_loop_wait(&rig.loop, RPC_NEVER);
		rig_settle();
	}
	assert_in_range(now_ns() - since, (100 + 200) * NS_PER_MS, 10 * NS_PER_S);
	assert_int_equal(tapped_client.bad[RDMASCOPE_EVENT_connect], 2);
	assert_int_equal(rpc_client_credits(rig.client), 1);
}

static void refused_post_tells_the_tracer_why_and_the_caller_enotconn(void **state)
{
	enum fabric_fault fault = FABRIC_FAULT_POST;
	struct rpcrdma_header header;

	rpcrdma_header_init(&header, 7, 1);
	rpc_conn_chain_send(&rig.client->conn, 0, &header, 0, false)->tag = &fault;
	assert_int_equal(rpc_conn_post(&rig.client->conn), -ENOTCONN);
	assert_int_equal(tapped_client.last_bad[RDMASCOPE_EVENT_post_send].status, ENOMEM);
}

static void destroying_the_client_cancels_each_call_once(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		submit(i, RIG_GET, 8192);
	rig_settle();
	rpc_client_destroy(rig.client);
	rig.client = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		rig_assert_ended(&calls[i], -ECANCELED);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, rig_client_and_peer, rig_free)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(one_call_goes_out_until_a_reply_grants_more),
		TEST(grant_of_none_counts_as_one),
		TEST(server_without_private_data_gets_1024_bytes_inline),
		TEST(entries_that_touch_share_a_segment),
		TEST(buffer_is_out_of_reach_before_the_caller_has_it),
		TEST(rdma_error_ends_its_call),
		TEST(stray_messages_end_no_call),
		TEST(reply_that_misdescribes_its_chunk_fails_the_call),
		TEST(lost_connection_is_made_again_and_the_xid_resent),
		TEST(refusals_are_retried_after_doubling_waits),
		TEST(refused_post_tells_the_tracer_why_and_the_caller_enotconn),
		TEST(destroying_the_client_cancels_each_call_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
