// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The life of a connection. Its queues are in queues.c. */
#include "datapath/rpc/conn.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define SPARE_RECEIVES 2 /* for messages that no credit covers */
#define CACHE_LINE 64
#define FLUSH_PATIENCE_NS (200 * NS_PER_MS)

struct fabric_depths rpc_conn_depths(uint32_t credits)
{
	/* A common RPC takes three places. Larger ones may have to wait for room. */
	return (struct fabric_depths){
		.send = 3 * credits + RPC_SIGNAL_BATCH + RPC_MAX_STEP,
		.recv = credits + SPARE_RECEIVES,
	};
}

size_t rpc_conn_memory(uint32_t credits, uint32_t nr_slots)
{
	return (size_t)(nr_slots + rpc_conn_depths(credits).recv) * RPC_BUFFER_SIZE;
}

int rpc_conn_init(struct rpc_conn *conn, struct rpc_loop *loop, const struct rpc_conn_ops *ops,
		  uint32_t credits, uint32_t nr_slots)
{
	conn->ops = ops;
	conn->loop = loop;
	conn->depths = rpc_conn_depths(credits);
	conn->nr_slots = nr_slots;
	STAILQ_INIT(&conn->unposted);
	conn->wake_at = RPC_NEVER;
	conn->buffers_size = rpc_conn_memory(credits, nr_slots);
	conn->buffers = aligned_alloc(CACHE_LINE, conn->buffers_size);
	conn->receives = calloc(conn->depths.recv, sizeof(*conn->receives));
	if (!conn->buffers || !conn->receives) {
		free(conn->buffers);
		free(conn->receives);
		return -ENOMEM;
	}
	for (uint32_t i = 0; i < conn->depths.recv; i++)
		conn->receives[i].buffer = rpc_conn_message(conn, nr_slots + i);
	LIST_INSERT_HEAD(&loop->conns, conn, link);
	return 0;
}

void rpc_conn_destroy(struct rpc_conn *conn)
{
	rpc_conn_stop(conn);
	if (conn->scheduled)
		TAILQ_REMOVE(&conn->loop->scheduled, conn, schedule_link);
	LIST_REMOVE(conn, link);
	free(conn->receives);
	free(conn->buffers);
}

struct fabric_private_data rpc_conn_greeting(void)
{
	return rpcrdma_private_encode((struct rpcrdma_sizes){ RPC_INLINE_SIZE, RPC_INLINE_SIZE });
}

int rpc_conn_start(struct rpc_conn *conn, const struct fabric_private_data *peer_greeting)
{
	struct rpcrdma_sizes peer = rpcrdma_private_decode(peer_greeting);
	int err = ep_call(conn->ep, mem_register, conn->buffers, conn->buffers_size, &conn->mem);

	if (err)
		return err;
	conn->limits.send = MIN(RPC_INLINE_SIZE, peer.recv);
	conn->limits.recv = MIN(RPC_INLINE_SIZE, peer.send);
	conn->failed = false;
	conn->queued = conn->retired = 0;
	conn->silent_sends = 0;
	conn->receives_posted = 0;
	STAILQ_INIT(&conn->unposted);
	for (uint32_t i = 0; i < conn->depths.recv; i++)
		rpc_conn_release(conn, &conn->receives[i]);
	return rpc_conn_post(conn);
}

void rpc_conn_stop(struct rpc_conn *conn)
{
	if (conn->ep)
		ep_call(conn->ep, ep_destroy);
	conn->ep = NULL;
	conn->state = RPC_DOWN;
}

void rpc_conn_lose(struct rpc_conn *conn, int err)
{
	if (conn->state != RPC_UP)
		return;
	conn->state = RPC_CLOSING;
	conn->timed_since_ns = 0;
	conn->flush_deadline = conn->loop->now + FLUSH_PATIENCE_NS;
	conn->ran_in_turn = conn->loop->turn; /* one more poll comes first */
	rdmascope_conn_set_up(&conn->trace, false);
	conn->ops->lost(conn, err);
	rpc_conn_schedule(conn);
}

/* Destroying the endpoint would be safe at any time. Waiting only lets its flushes be counted. */
void rpc_conn_reap(struct rpc_conn *conn)
{
	if (conn->failed && conn->receives_posted && conn->loop->now < conn->flush_deadline) {
		conn->wake_at = conn->flush_deadline;
		return;
	}
	rpc_conn_stop(conn);
	conn->ops->closed(conn);
}

void rpc_conn_locate(const struct fabric_ep *ep, struct rdmascope_identity *identity)
{
	if (!ep->device[0])
		return;
	snprintf(identity->local, sizeof(identity->local), "%s", ep->local);
	snprintf(identity->device, sizeof(identity->device), "%s", ep->device);
	identity->port = ep->port;
}
