// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The transmit path: chaining, signalling and posting work requests, and their completions. */
#include <errno.h>

#include "datapath/rpc/conn.h"

#define RECEIVE_CHAIN 32

static bool send_queue_is_full(const struct rpc_conn *conn)
{
	return (uint16_t)(conn->queued - conn->retired) > conn->depths.send - RPC_MAX_STEP;
}

bool rpc_conn_has_room(struct rpc_conn *conn)
{
	if (conn->loop->chain_length > RPC_LOOP_CHAIN - RPC_MAX_STEP) {
		rpc_conn_schedule(conn);
		return false;
	}
	return !send_queue_is_full(conn);
}

struct fabric_wr *rpc_conn_chain(struct rpc_conn *conn, enum fabric_opcode opcode, uint32_t xid,
				 uint32_t slot)
{
	struct fabric_wr *wr = &conn->loop->chain[conn->loop->chain_length++];
	union rpc_wr_id id = {
		.xid = xid, .sequence = ++conn->queued, .index = slot, .opcode = opcode
	};

	*wr = (struct fabric_wr){ .next = wr + 1, .id = id.value, .opcode = opcode };
	return wr;
}

struct fabric_wr *rpc_conn_chain_send(struct rpc_conn *conn, uint32_t slot,
				      const struct rpcrdma_header *header, size_t length,
				      bool holds_resources)
{
	struct fabric_wr *wr = rpc_conn_chain(conn, FABRIC_SEND, header->xid, slot);
	size_t header_size = rpcrdma_header_size(header);
	struct xdr_stream xdr = xdr_over(rpc_conn_message(conn, slot) - header_size, header_size);

	wr->addr = xdr.next;
	wr->length = header_size + length;
	wr->mem = conn->mem;
	rpcrdma_header_encode(header, &xdr);
	/* Only a completion makes room, so a full queue must end in a signalled request. */
	wr->signaled = holds_resources || ++conn->silent_sends == RPC_SIGNAL_BATCH ||
		       send_queue_is_full(conn);
	if (wr->signaled)
		conn->silent_sends = 0;
	return wr;
}

static int post_receive_chain(struct rpc_conn *conn)
{
	struct fabric_wr chain[RECEIVE_CHAIN], *bad;
	unsigned int count = 0;

	do {
		struct rpc_receive *receive = STAILQ_FIRST(&conn->unposted);
		union rpc_wr_id id = { .index = receive - conn->receives, .opcode = FABRIC_RECV };

		STAILQ_REMOVE_HEAD(&conn->unposted, link);
		chain[count] = (struct fabric_wr){
			.next = &chain[count + 1],
			.id = id.value,
			.opcode = FABRIC_RECV,
			.addr = receive->buffer,
			.length = RPC_INLINE_SIZE,
			.mem = conn->mem,
		};
	} while (++count < RECEIVE_CHAIN && !STAILQ_EMPTY(&conn->unposted));
	chain[count - 1].next = NULL;
	conn->receives_posted += count;
	return ep_call(conn->ep, post_recv, chain, &bad);
}

static bool starts_timing(const struct rpc_conn *conn, const struct fabric_wr *wr)
{
	return wr->opcode == FABRIC_SEND && wr->signaled && !conn->timed_since_ns;
}

/* A client's post ends a stage. A server's needs the time only for a round trip. */
static bool post_is_timed(const struct rpc_conn *conn, const struct fabric_wr *chain)
{
	if (conn->ops->has_stages)
		return true;
	while (chain && !starts_timing(conn, chain))
		chain = chain->next;
	return chain;
}

static void trace_post(struct rpc_conn *conn, const struct fabric_wr *wr, int status)
{
	union rpc_wr_id id = { wr->id };

	RDMASCOPE_TRACE(post_send, &conn->trace, .status = status, .xid = id.xid,
			.signaled = wr->signaled);
	if (!status && starts_timing(conn, wr)) {
		conn->timed_since_ns = conn->loop->now;
		conn->timed_sequence = id.sequence;
	}
}

static void end_timing(struct rpc_conn *conn)
{
	RDMASCOPE_TRACE(send_acked, &conn->trace,
			.nanoseconds = MIN(conn->loop->now - conn->timed_since_ns, UINT32_MAX));
	conn->timed_since_ns = 0;
}

void rpc_conn_tick(struct rpc_conn *conn)
{
	if (conn->timed_since_ns)
		RDMASCOPE_TRACE(send_waiting, &conn->trace,
				.microseconds = MIN((conn->loop->now - conn->timed_since_ns) / 1000,
						    UINT32_MAX));
	rdmascope_conn_tick(&conn->trace);
}

/* The first Send from the refused request on has failed. Those after it were never tried. */
static int post_send_chain(struct rpc_conn *conn, struct fabric_wr *chain, unsigned int count)
{
	struct fabric_wr *bad = NULL;
	int err;

	chain[count - 1].next = NULL;
	if (RDMASCOPE_BATCHING() && post_is_timed(conn, chain))
		rpc_loop_read_clock(conn->loop);
	err = ep_call(conn->ep, post_send, chain, &bad);
	for (const struct fabric_wr *wr = chain; wr < chain + count; wr++) {
		union rpc_wr_id id = { wr->id };
		int status = err && wr >= bad ? -err : 0;

		if (wr->opcode != FABRIC_SEND)
			continue;
		if (RDMASCOPE_OBSERVED(post_send))
			trace_post(conn, wr, status);
		if (status)
			break;
		conn->ops->sent(conn, id);
	}
	return err;
}

int rpc_conn_post(struct rpc_conn *conn)
{
	unsigned int count = conn->loop->chain_length;
	int err = 0;

	conn->loop->chain_length = 0;
	/* A Send asks for a reply or grants a credit, so the Receive for that has to be there. */
	while (!err && !STAILQ_EMPTY(&conn->unposted))
		err = post_receive_chain(conn);
	if (!err && count)
		err = post_send_chain(conn, conn->loop->chain, count);
	if (!err)
		return 0;
	rpc_conn_lose(conn, err);
	return -ENOTCONN;
}

void rpc_conn_complete(struct rpc_conn *conn, const struct fabric_wc *wc)
{
	union rpc_wr_id id = { wc->id };

	conn->receives_posted -= id.opcode == FABRIC_RECV;
	if (wc->status) {
		/* The send queue completes in order, so what came before the culprit has succeeded.
		 */
		if (id.opcode != FABRIC_RECV && wc->status != RDMASCOPE_WC_WR_FLUSH_ERR)
			conn->retired = id.sequence - 1;
		conn->failed = true;
		rpc_conn_lose(conn, -ECONNRESET);
	} else if (id.opcode == FABRIC_RECV) {
		struct rpc_receive *receive = &conn->receives[id.index];

		receive->length = wc->length;
		receive->arrived_ns = conn->loop->now;
		conn->ops->received(conn, receive);
	} else {
		conn->retired = id.sequence;
		conn->ops->completed(conn, id);
		if (conn->timed_since_ns && conn->retired == conn->timed_sequence)
			end_timing(conn);
	}
	rpc_conn_schedule(conn);
}
