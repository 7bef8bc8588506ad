// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Where a server listens, and how much its clients can make it hold. */
#include "datapath/rpc/slot.h"
#include "rpc_rig.h"
#include "tools/base/text.h"
#include "tools/load/options.h"

#define MAX_CLIENTS 64
#define CALL(procedure) 7, 0, 2, RIG_PROGRAM, RIG_VERSION, procedure, 0, 0, 0, 0

static struct rpc_server_totals totals(void)
{
	rig_settle();
	return rpc_server_totals(rig.server);
}

static void note_attempt(void *owner, int err)
{
	*(int *)owner = err;
}

static struct rpc_client *connect_client(int *result)
{
	struct rpc_client_config config = rig.client->config;
	struct rpc_client *client;

	config.connected = note_attempt;
	config.owner = result;
	assert_int_equal(rpc_client_create(&rig.loop, &config, &client), 0);
	rig_settle();
	return client;
}

static void client_beyond_the_memory_is_refused_until_another_leaves(void **state)
{
	struct rpc_client *clients[MAX_CLIENTS];
	size_t each = totals().memory;
	int count = 0, err = 0;
	struct rig_call call;

	while (!err && count < MAX_CLIENTS)
		clients[count++] = connect_client(&err);
	assert_int_equal(err, -ECONNREFUSED);
	assert_int_equal(totals().accepted, RIG_MAX_MEMORY / each);
	assert_true(totals().refused_clients > 0);
	rig_call_init(&call, RIG_GET, 100);
	rig_expect(&call, 0);
	while (count)
		rpc_client_destroy(clients[--count]);
	assert_int_equal(totals().memory, each);
	rpc_client_destroy(connect_client(&err));
	assert_int_equal(err, 0);
}

/* Returns the answer's procedure. The reply is small, whatever room is offered for it. */
static uint32_t call_with_reply_chunk(uint32_t room)
{
	struct rpcrdma_segment segment = peer_expose(rig.memory, RIG_PAGE, FABRIC_REMOTE_WRITE);

	peer_send_words(WORDS(7, 1, 4, RDMA_MSG, 0, 0, 1, 1, segment.handle, room,
			      segment.offset >> 32, (uint32_t)segment.offset, CALL(RIG_NULL)));
	return peer_take()->header.procedure;
}

static void chunk_beyond_the_memory_fails_its_call_and_no_other(void **state)
{
	peer_send_words(WORDS(7, 1, 4, RDMA_MSG, 1, 44, 1, RIG_MAX_MEMORY, 0, 0, 0, 0, 0,
			      CALL(RIG_PUT), RIG_MAX_MEMORY));
	assert_int_equal(peer_take()->header.error, ERR_CHUNK);
	assert_int_equal(tapped_server.last_request.status, ENOBUFS);
	assert_int_equal(call_with_reply_chunk(RIG_MAX_MEMORY), RDMA_ERROR);
	assert_int_equal(call_with_reply_chunk(RIG_PAGE), RDMA_NOMSG);
	assert_int_equal(totals().refused_calls, 2);
}

static void idle_buffers_are_kept_only_while_memory_is_plentiful(void **state)
{
	size_t bare = totals().memory;

	assert_int_equal(call_with_reply_chunk(RIG_MAX_MEMORY / 4), RDMA_NOMSG);
	assert_int_equal(totals().memory, bare + RIG_MAX_MEMORY / 4);
	assert_int_equal(call_with_reply_chunk(RIG_MAX_MEMORY / 4 * 3), RDMA_NOMSG);
	assert_int_equal(totals().memory, bare);
	assert_int_equal(call_with_reply_chunk(RIG_PAGE), RDMA_NOMSG);
	peer_hang_up();
	assert_int_equal(totals().memory, 0);
}

static void pulled_payload_is_let_go_while_memory_is_short(void **state)
{
	static char payload[RIG_MAX_MEMORY / 2];
	struct rpcrdma_segment segment = peer_expose(payload, sizeof(payload), FABRIC_REMOTE_READ);
	size_t bare = totals().memory;

	peer_send_words(WORDS(7, 1, 4, RDMA_MSG, 1, 40, segment.handle, segment.length,
			      segment.offset >> 32, (uint32_t)segment.offset, 0, 0, 0,
			      CALL(RIG_NULL)));
	assert_int_equal(peer_take()->header.procedure, RDMA_MSG);
	assert_int_equal(totals().memory, bare);
}

static char listened[NI_MAXHOST + NI_MAXSERV];

static int note_listen(struct fabric *fabric, const struct sockaddr_storage *address,
		       const struct fabric_depths *depths)
{
	char host[NI_MAXHOST], port[NI_MAXSERV];

	assert_int_equal(getnameinfo((const struct sockaddr *)address, sizeof(*address), host,
				     sizeof(host), port, sizeof(port),
				     NI_NUMERICHOST | NI_NUMERICSERV),
			 0);
	text_append(listened, sizeof(listened), "%s %s", host, port);
	return -EADDRNOTAVAIL;
}

static void expect_listen(char *typed, const char *expected)
{
	struct fabric fabric = { &(const struct fabric_ops){ .listen = note_listen } };
	struct rpc_server_config config = { .credits = 1 };
	struct load_options options;
	struct rpc_server *server;

	load_options_parse(&options, 3, (char *[]){ "unit", "--listen", typed, NULL });
	assert_int_equal(load_address_resolve(&options.address, &config.address), 0);
	rpc_loop_init(&rig.loop, &fabric);
	*listened = '\0';
	assert_int_equal(rpc_server_create(&rig.loop, &config, &server), -EADDRNOTAVAIL);
	assert_string_equal(listened, expected);
}

static void server_tries_the_address_typed_and_falls_back_to_no_other(void **state)
{
	expect_listen("127.0.0.2:20100", "127.0.0.2 20100");
	expect_listen("[::1]:7", "::1 7");
}

#define TEST(name, set_up) cmocka_unit_test_setup_teardown(name, set_up, rig_free)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(client_beyond_the_memory_is_refused_until_another_leaves,
		     rig_client_and_server),
		TEST(chunk_beyond_the_memory_fails_its_call_and_no_other, rig_peer_and_server),
		TEST(idle_buffers_are_kept_only_while_memory_is_plentiful, rig_peer_and_server),
		TEST(pulled_payload_is_let_go_while_memory_is_short, rig_peer_and_server),
		cmocka_unit_test(server_tries_the_address_typed_and_falls_back_to_no_other),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
