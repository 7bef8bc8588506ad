// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A peer that says whatever a test tells it to. */
#include "rpc_rig.h"

static struct peer *const peer = &rig.peer;
static struct rpc_conn *const conn = &rig.peer.conn;

static void start(const struct fabric_private_data *greeting)
{
	assert_int_equal(rpc_conn_start(conn, greeting), 0);
	conn->state = RPC_UP;
}

static void peer_event(struct rpc_conn *unused, const struct fabric_event *event)
{
	if (event->type != FABRIC_ESTABLISHED)
		rpc_conn_lose(conn, -ECONNRESET);
	else if (conn->state != RPC_UP)
		start(&event->private_data);
}

static void peer_received(struct rpc_conn *unused, struct rpc_receive *receive)
{
	struct peer_message *message = &peer->inbox[peer->received++ % RIG_INBOX];

	memcpy(message->bytes, receive->buffer, receive->length);
	message->length = receive->length;
	message->body = xdr_over(message->bytes, message->length);
	rpcrdma_header_decode(&message->header, &message->body);
	rpc_conn_release(conn, receive);
}

static void peer_run(struct rpc_conn *unused)
{
	if (conn->state == RPC_UP)
		rpc_conn_post(conn);
}

static void ignore_id(struct rpc_conn *unused, union rpc_wr_id id)
{
}

static void ignore_loss(struct rpc_conn *unused, int err)
{
}

static void peer_init(void)
{
	static const struct rpc_conn_ops ops = {
		.event = peer_event,
		.received = peer_received,
		.completed = ignore_id,
		.run = peer_run,
		.sent = ignore_id,
		.lost = ignore_loss,
		.closed = peer_run,
	};

	assert_int_equal(rpc_conn_init(conn, &rig.loop, &ops, RIG_INBOX, 1), 0);
	conn->trace.batch.identity.role = rig.server ? RDMASCOPE_CLIENT : RDMASCOPE_SERVER;
	peer->greeting = rpc_conn_greeting();
}

static void peer_accept(struct rpc_server *unused, const struct fabric_event *request)
{
	peer->requests++;
	rpc_conn_stop(conn);
	if (peer->refusing) {
		ep_call(request->ep, ep_destroy);
		return;
	}
	conn->ep = request->ep;
	conn->ep->owner = conn;
	start(&request->private_data);
	assert_int_equal(ep_call(conn->ep, accept, &peer->greeting), 0);
}

void peer_listen(void)
{
	peer_init();
	assert_int_equal(fabric_call(rig.loop.fabric, listen, NULL, &conn->depths), 0);
	rig.loop.accept = peer_accept;
}

void peer_connect(void)
{
	if (!conn->ops)
		peer_init();
	assert_int_equal(fabric_call(rig.loop.fabric, connect, NULL, &conn->depths, &peer->greeting,
				     &conn->ep),
			 0);
	conn->ep->owner = conn;
	rig_settle();
}

void peer_hang_up(void)
{
	rpc_conn_stop(conn);
	rig_settle();
}

static void post(struct fabric_wr *wr)
{
	wr->signaled = true;
	assert_int_equal(rpc_conn_post(conn), 0);
}

void peer_send_bytes(const void *bytes, size_t length)
{
	struct fabric_wr *wr = rpc_conn_chain(conn, FABRIC_SEND, 0, 0);

	wr->addr = memcpy(rpc_conn_message(conn, 0), bytes, length);
	wr->length = length;
	wr->mem = conn->mem;
	post(wr);
}

void peer_send_words(const uint32_t *words, size_t count)
{
	char bytes[RPC_INLINE_SIZE];

	peer_send_bytes(bytes, words_encode(bytes, words, count));
}

void peer_send(const struct rpcrdma_header *header, const void *message, size_t length)
{
	memcpy(rpc_conn_message(conn, 0), message, length);
	post(rpc_conn_chain_send(conn, 0, header, length, true));
}

void peer_write(const struct rpcrdma_segment *segment)
{
	struct fabric_wr *wr = rpc_conn_chain(conn, FABRIC_WRITE, 0, 0);

	assert_int_equal(ep_call(conn->ep, mem_register, rig.data, RIG_DATA, &wr->mem), 0);
	wr->addr = rig.data;
	wr->length = segment->length;
	wr->handle = segment->handle;
	wr->offset = segment->offset;
	post(wr);
}

struct rpcrdma_segment peer_expose(char *addr, uint32_t length, enum fabric_access access)
{
	struct fabric_wr *wr = rpc_conn_chain(conn, FABRIC_REG, 0, 0);
	const struct fabric_sg sg = { addr, length };

	assert_int_equal(ep_call(conn->ep, region_create, &wr->region), 0);
	assert_int_equal(ep_call(conn->ep, map, wr->region, &sg, 1, access), 1);
	assert_int_equal(ep_call(conn->ep, load, wr->region, 1), 1);
	post(wr);
	return (struct rpcrdma_segment){ wr->region->handle, length, wr->region->offset };
}

unsigned int peer_unread(void)
{
	rig_settle();
	return peer->received - peer->taken;
}

struct peer_message *peer_take(void)
{
	assert_in_range(peer_unread(), 1, RIG_INBOX);
	return &peer->inbox[peer->taken++ % RIG_INBOX];
}
