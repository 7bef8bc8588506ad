// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * What fabric.h promises of connections and queues, and in conformance_regions.c of registration.
 *
 * usage: conformance_test [ADDRESS]
 * Tests the soft fabric or, given the address of an RDMA device of this host, the verbs fabric.
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "tests/unit/datapath/conformance.h"

static void private_data_arrives_both_ways(void **state)
{
	struct fabric_private_data call = { .length = FABRIC_MAX_PRIVATE_DATA };
	const struct fabric_private_data answer = { .length = 6, .bytes = "answer" };
	struct fabric_rig *rig = *state;

	memset(call.bytes, 'q', sizeof(call.bytes));
	fabric_rig_dial(rig, &call);
	fabric_rig_answer(rig, &answer);
	assert_memory_equal(&rig->server.heard, &call, sizeof(call));
	assert_in_range(rig->client.heard.length, answer.length, FABRIC_MAX_PRIVATE_DATA);
	assert_memory_equal(rig->client.heard.bytes, answer.bytes, rig->client.heard.length);
}

static void endpoints_know_their_device_and_addresses(void **state)
{
	struct fabric_rig *rig = *state;
	const struct fabric_ep *client = rig->client.ep, *server = rig->server.ep;

	assert_true(client->device[0] && client->local[0] && client->peer[0]);
	assert_string_equal(client->device, server->device);
	assert_string_equal(client->local, server->peer);
	assert_string_equal(client->peer, server->local);
	assert_true(client->port >= 1);
}

static void destroying_a_request_refuses_it(void **state)
{
	struct fabric_rig *rig = *state;
	struct fabric_event event;

	fabric_rig_dial(rig, &(struct fabric_private_data){});
	side_hang_up(&rig->server);
	event = fabric_rig_event(rig, FABRIC_FAILED);
	assert_ptr_equal(event.ep, rig->client.ep);
	assert_int_equal(event.error, -ECONNREFUSED);
}

static void hanging_up_tells_the_peer(void **state)
{
	struct fabric_rig *rig = *state;

	side_hang_up(&rig->client);
	assert_ptr_equal(fabric_rig_event(rig, FABRIC_DISCONNECTED).ep, rig->server.ep);
}

static void a_destroyed_endpoint_is_never_named_again(void **state)
{
	struct fabric_rig *rig = *state;

	side_post(&rig->server, side_wr(&rig->server, FABRIC_RECV, 1, 0, 64));
	side_post(&rig->server, side_wr(&rig->server, FABRIC_RECV, 2, 64, 64));
	side_post(&rig->client, side_wr(&rig->client, FABRIC_SEND, 3, 0, 64));
	fabric_call(rig->fabric, wait, 30 * NS_PER_S); /* the Receive is complete, and not polled */
	side_hang_up(&rig->server);
	assert_ptr_equal(fabric_rig_event(rig, FABRIC_DISCONNECTED).ep, rig->client.ep);
	side_hang_up(&rig->client);
	fabric_rig_expect_silence(rig);
}

static void sends_fill_receives_in_order(void **state)
{
	static const uint32_t lengths[] = { 1, 256, 257, 4097, 8192 };
	const uint64_t id = 0xfedcba9876543210, slot = 8192;
	struct fabric_rig *rig = *state;

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		memset(rig->client.bytes + i * slot, 'A' + i, slot);
		side_post(&rig->server, side_wr(&rig->server, FABRIC_RECV, id + i, i * slot, slot));
		side_post(&rig->client,
			  side_wr(&rig->client, FABRIC_SEND, i, i * slot, lengths[i]));
	}
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		struct fabric_wc wc = side_next(rig, &rig->server);
		const char *received = rig->server.bytes + i * slot;

		assert_int_equal(wc.id, id + i);
		assert_int_equal(wc.status, RDMASCOPE_WC_SUCCESS);
		assert_int_equal(wc.length, lengths[i]);
		assert_true(all_bytes_are(received, lengths[i], 'A' + i));
		assert_true(all_bytes_are(received + lengths[i], slot - lengths[i], 's'));
		side_expect(rig, &rig->client, i, RDMASCOPE_WC_SUCCESS);
	}
}

static void only_signalled_sends_complete(void **state)
{
	struct fabric_rig *rig = *state;
	struct fabric_wr chain[SIDE_DEPTH];

	for (int round = 0; round < 5; round++) {
		for (int i = 0; i < SIDE_DEPTH; i++) {
			side_post(&rig->server, side_wr(&rig->server, FABRIC_RECV, i, i * 64, 64));
			chain[i] = side_wr(&rig->client, FABRIC_SEND, i, 0, 64);
			chain[i].signaled = i == SIDE_DEPTH - 1;
			chain[i].next = chain[i].signaled ? NULL : &chain[i + 1];
		}
		side_post(&rig->client, chain[0]);
		for (int i = 0; i < SIDE_DEPTH; i++)
			side_expect(rig, &rig->server, i, RDMASCOPE_WC_SUCCESS);
		side_expect(rig, &rig->client, SIDE_DEPTH - 1, RDMASCOPE_WC_SUCCESS);
	}
	fabric_rig_expect_silence(rig);
}

/* A device may round a depth up. The client posts no Receive, so no Send succeeds. */
static void overfill(struct fabric_rig *rig, enum fabric_opcode opcode)
{
	struct side *side = &rig->server;
	struct fabric_wr chain[SIDE_QUEUE], *bad = NULL;
	int err;

	for (int i = 0; i < SIDE_QUEUE; i++) {
		chain[i] = side_wr(side, opcode, i, 0, 64);
		chain[i].next = i + 1 < SIDE_QUEUE ? &chain[i + 1] : NULL;
	}
	err = opcode == FABRIC_RECV ? ep_call(side->ep, post_recv, chain, &bad)
				    : ep_call(side->ep, post_send, chain, &bad);
	assert_int_equal(err, -ENOMEM);
	assert_in_range(bad - chain, SIDE_DEPTH, SIDE_QUEUE - 1);
}

static void a_full_receive_queue_refuses_the_rest(void **state)
{
	overfill(*state, FABRIC_RECV);
}

static void a_full_send_queue_refuses_the_rest(void **state)
{
	overfill(*state, FABRIC_SEND);
}

static void a_client_that_finds_no_receive_fails(void **state)
{
	struct fabric_rig *rig = *state;

	side_post(&rig->client, side_wr(&rig->client, FABRIC_SEND, 1, 0, 64));
	side_expect(rig, &rig->client, 1, RDMASCOPE_WC_RNR_RETRY_EXC_ERR);
}

/* Soft-RoCE's statuses for this and the next differ between kernels. */
static void a_send_cannot_overrun_its_receive(void **state)
{
	struct fabric_rig *rig = *state;

	side_post(&rig->server, side_wr(&rig->server, FABRIC_RECV, 1, 0, 64));
	side_post(&rig->client, side_wr(&rig->client, FABRIC_SEND, 2, 0, 65));
	assert_int_not_equal(side_next(rig, &rig->server).status, RDMASCOPE_WC_SUCCESS);
	assert_int_not_equal(side_next(rig, &rig->client).status, RDMASCOPE_WC_SUCCESS);
	assert_true(all_bytes_are(rig->server.bytes + 64, SIDE_BYTES - 64, 's'));
}

static void a_send_cannot_leave_its_memory(void **state)
{
	struct fabric_rig *rig = *state;

	side_post(&rig->server, side_wr(&rig->server, FABRIC_RECV, 1, 0, 64));
	side_post(&rig->client, side_wr(&rig->client, FABRIC_SEND, 2, SIDE_BYTES - 63, 64));
	assert_int_not_equal(side_next(rig, &rig->client).status, RDMASCOPE_WC_SUCCESS);
	assert_true(all_bytes_are(rig->server.bytes, SIDE_BYTES, 's'));
}

static void a_failed_endpoint_flushes_old_and_new_work(void **state)
{
	struct fabric_rig *rig = *state;
	struct side *client = &rig->client;
	struct fabric_wr unsignalled = side_wr(client, FABRIC_SEND, 4, 0, 64);

	side_post(client, side_wr(client, FABRIC_RECV, 1, 64, 64));
	side_post(client, side_wr(client, FABRIC_RECV, 2, 128, 64));
	side_post(client, side_wr(client, FABRIC_SEND, 3, 0, 64));
	side_expect(rig, client, 3, RDMASCOPE_WC_RNR_RETRY_EXC_ERR);
	side_expect(rig, client, 1, RDMASCOPE_WC_WR_FLUSH_ERR);
	side_expect(rig, client, 2, RDMASCOPE_WC_WR_FLUSH_ERR);
	unsignalled.signaled = false;
	side_post(client, unsignalled);
	side_expect(rig, client, 4, RDMASCOPE_WC_WR_FLUSH_ERR);
}

static void an_idle_wait_lasts_its_timeout(void **state)
{
	struct fabric_rig *rig = *state;
	uint64_t start = now_ns();

	fabric_call(rig->fabric, wait, 20 * NS_PER_MS);
	assert_true(now_ns() - start >= 20 * NS_PER_MS);
}

static const struct CMUnitTest tests[] = {
	LISTENING_TEST(private_data_arrives_both_ways),
	CONNECTED_TEST(endpoints_know_their_device_and_addresses),
	LISTENING_TEST(destroying_a_request_refuses_it),
	CONNECTED_TEST(hanging_up_tells_the_peer),
	CONNECTED_TEST(a_destroyed_endpoint_is_never_named_again),
	CONNECTED_TEST(sends_fill_receives_in_order),
	CONNECTED_TEST(only_signalled_sends_complete),
	CONNECTED_TEST(a_full_receive_queue_refuses_the_rest),
	CONNECTED_TEST(a_full_send_queue_refuses_the_rest),
	CONNECTED_TEST(a_client_that_finds_no_receive_fails),
	CONNECTED_TEST(a_send_cannot_overrun_its_receive),
	CONNECTED_TEST(a_send_cannot_leave_its_memory),
	CONNECTED_TEST(a_failed_endpoint_flushes_old_and_new_work),
	CONNECTED_TEST(an_idle_wait_lasts_its_timeout),
};

int main(int argc, char **argv)
{
	int failed;

	if (argc > 2 || (argc == 2 && fabric_rig_use_verbs(argv[1]))) {
		fprintf(stderr, "usage: %s [ADDRESS]\n", argv[0]);
		return EXIT_USAGE;
	}
	failed = cmocka_run_group_tests_name("queues", tests, NULL, NULL);
	return failed + run_region_tests() != 0;
}
