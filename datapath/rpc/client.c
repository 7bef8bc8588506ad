// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A call's way through the client, from submission to its end. */
#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

#include "datapath/rpc/message.h"
#include "datapath/rpc/slot.h"

static struct rpc_client *client_of(struct rpc_conn *conn)
{
	return container_of(conn, struct rpc_client, conn);
}

static struct rpc_slot *pop(struct rpc_slot_queue *queue)
{
	struct rpc_slot *slot = STAILQ_FIRST(queue);

	if (slot)
		STAILQ_REMOVE_HEAD(queue, link);
	return slot;
}

static void enter(struct rpc_slot_queue *queue, struct rpc_slot *slot, enum rpc_slot_state state)
{
	slot->state = state;
	STAILQ_INSERT_TAIL(queue, slot, link);
}

static void assign_slot(struct rpc_client *client, struct rpc_call *call)
{
	struct rpc_slot *slot = pop(&client->free);

	client->last_xid += client->xid_step;
	slot->xid = client->last_xid | slot->index;
	slot->call = call;
	slot->bounced = slot->explained = false;
	memset(slot->entered_ns, 0, sizeof(slot->entered_ns));
	call->slot = slot;
	TAILQ_INSERT_TAIL(&client->by_age, slot, age_link);
	enter(&client->unsent, slot, SLOT_UNSENT);
}

void rpc_client_submit(struct rpc_client *client, struct rpc_call *call)
{
	call->status = 0;
	call->moved = call->attempts = 0;
	call->started_ns = client->conn.loop->now;
	client->in_flight++;
	if (STAILQ_EMPTY(&client->free))
		TAILQ_INSERT_TAIL(&client->waiting, call, link);
	else
		assign_slot(client, call);
	rpc_conn_schedule(&client->conn);
}

static void take_reply(struct rpc_client *client, struct rpc_slot *slot,
		       const struct rpcrdma_header *header, struct xdr_stream message)
{
	slot->call->status = rpc_slot_unmarshal(slot, header, message);
	slot->entered_ns[RDMASCOPE_STAGE_finish] = client->conn.loop->now;
	client->on_wire--;
	client->credits = MIN(MAX(header->credits, 1), client->config.depth);
	/* Connecting alone does not reset this, lest a server that accepts and drops make us spin.
	 */
	client->backoff_ns = 0;
	if (slot->regions)
		enter(&client->answered, slot, SLOT_ANSWERED);
	else
		enter(&client->ended, slot, SLOT_ENDED);
}

static struct rpc_slot *find_sent(struct rpc_client *client, uint32_t xid)
{
	uint32_t index = xid & (client->xid_step - 1);
	struct rpc_slot *slot = index < client->config.depth ? &client->slots[index] : NULL;

	return slot && slot->state == SLOT_SENT && slot->xid == xid ? slot : NULL;
}

static void client_received(struct rpc_conn *conn, struct rpc_receive *receive)
{
	struct xdr_stream xdr = xdr_over(receive->buffer, receive->length);
	struct rpcrdma_header header;
	struct rpc_slot *slot = NULL;

	if (!rpcrdma_header_decode(&header, &xdr) &&
	    !(header.procedure == RDMA_MSG && rpc_message_is_call(xdr)))
		slot = find_sent(client_of(conn), header.xid);
	if (!slot) {
		rpc_conn_release(conn, receive);
		return;
	}
	slot->receive = receive;
	take_reply(client_of(conn), slot, &header, xdr);
}

static void invalidate_answered(struct rpc_client *client)
{
	while (!STAILQ_EMPTY(&client->answered) && rpc_conn_has_room(&client->conn))
		rpc_slot_chain_regions(client, pop(&client->answered), FABRIC_INV)->signaled = true;
}

static void client_completed(struct rpc_conn *conn, union rpc_wr_id id)
{
	struct rpc_client *client = client_of(conn);
	struct rpc_slot *slot = &client->slots[id.index];

	if (id.opcode != FABRIC_INV)
		return;
	rpc_slot_unmap(client, slot);
	enter(&client->ended, slot, SLOT_ENDED);
}

static int decode_reply(struct rpc_slot *slot)
{
	struct rpc_call *call = slot->call;
	int err = rpc_reply_decode(&slot->results, slot->xid);

	if (!err && call->procedure->decode)
		err = call->procedure->decode(call, &slot->results);
	if (!err && slot->results.overrun)
		err = -EBADMSG;
	if (!err && call->procedure->op == RDMASCOPE_OP_write)
		call->moved = slot->payload_length;
	return err;
}

/* A stage that the call did not reach takes no time. */
static uint64_t entered_ns(const struct rpc_slot *slot, enum rdmascope_stage stage,
			   uint64_t earliest)
{
	return slot->entered_ns[stage] >= earliest ? slot->entered_ns[stage] : slot->call->ended_ns;
}

/* From its first send on, a call waits for the peer. */
static void trace_end(struct rpc_client *client, const struct rpc_slot *slot)
{
	const struct rpc_call *call = slot->call;
	uint64_t marshal = entered_ns(slot, RDMASCOPE_STAGE_marshal, call->started_ns);
	uint64_t remote = entered_ns(slot, RDMASCOPE_STAGE_remote, marshal);
	uint64_t finish = entered_ns(slot, RDMASCOPE_STAGE_finish, remote);

	RDMASCOPE_TRACE_REQUEST(&client->conn.trace,
				.stage_ns = { marshal - call->started_ns, remote - marshal,
					      finish - remote, call->ended_ns - finish },
				.xid = slot->xid, .bytes = call->moved, .status = -call->status,
				.op = call->procedure->op, .explained = slot->explained,
				.busy_ns = rpc_conn_busy_ns(&client->conn, call->started_ns));
}

static void free_slot(struct rpc_client *client, struct rpc_slot *slot)
{
	struct rpc_call *next = TAILQ_FIRST(&client->waiting);

	if (slot->receive)
		rpc_conn_release(&client->conn, slot->receive);
	slot->receive = NULL;
	slot->state = SLOT_FREE;
	STAILQ_INSERT_HEAD(&client->free, slot, link);
	if (next) {
		TAILQ_REMOVE(&client->waiting, next, link);
		assign_slot(client, next);
	}
}

/* Decodes all before ending any, so that one reading of the clock serves them. */
static void finish_ended(struct rpc_client *client)
{
	struct rpc_slot *slot;

	if (STAILQ_EMPTY(&client->ended))
		return;
	STAILQ_FOREACH(slot, &client->ended, link)
		if (!slot->call->status)
			slot->call->status = decode_reply(slot);
	rpc_loop_read_clock(client->conn.loop);
	while ((slot = pop(&client->ended))) {
		struct rpc_call *call = slot->call;

		call->ended_ns = client->conn.loop->now;
		client->in_flight--;
		TAILQ_REMOVE(&client->by_age, slot, age_link);
		if (RDMASCOPE_OBSERVED(request))
			trace_end(client, slot);
		free_slot(client, slot);
		call->done(call);
	}
}

static void send_unsent(struct rpc_client *client)
{
	while (!STAILQ_EMPTY(&client->unsent) && client->on_wire < client->credits &&
	       rpc_conn_has_room(&client->conn)) {
		struct rpc_slot *slot = pop(&client->unsent);

		if (!slot->call->attempts)
			slot->entered_ns[RDMASCOPE_STAGE_marshal] = client->conn.loop->now;
		slot->call->status = rpc_slot_marshal(client, slot);
		if (slot->call->status) {
			enter(&client->ended, slot, SLOT_ENDED);
			rpc_conn_schedule(&client->conn);
		} else {
			client->on_wire++;
		}
	}
}

static void client_sent(struct rpc_conn *conn, union rpc_wr_id id)
{
	struct rpc_slot *slot = &client_of(conn)->slots[id.index];

	slot->state = SLOT_SENT;
	if (!slot->call->attempts++)
		slot->entered_ns[RDMASCOPE_STAGE_remote] = conn->loop->now;
}

static void client_run(struct rpc_conn *conn)
{
	struct rpc_client *client = client_of(conn);

	if (conn->state != RPC_UP) {
		rpc_client_connect(client);
		return;
	}
	invalidate_answered(client);
	/* Only a tracer would notice that the time is stale as marshalling begins. */
	if (RDMASCOPE_BATCHING() && STAILQ_EMPTY(&client->ended))
		rpc_loop_read_clock(conn->loop);
	finish_ended(client);
	send_unsent(client);
	/* After -ENOTCONN the calls stay in their slots, to be sent on the next connection. */
	rpc_conn_post(conn);
}

/* With the endpoint went every region, so what has been answered may end. The rest starts over. */
static void recall_slots(struct rpc_client *client, int unanswered_status)
{
	struct rpc_slot *slot;

	STAILQ_INIT(&client->unsent);
	STAILQ_INIT(&client->answered);
	client->idle_regions = NULL;
	client->on_wire = 0;
	for (slot = client->slots; slot < client->slots + client->config.depth; slot++)
		slot->bounce.mem = slot->long_call.mem = slot->long_reply.mem = NULL;
	TAILQ_FOREACH(slot, &client->by_age, age_link) {
		bool is_unanswered = slot->state == SLOT_UNSENT || slot->state == SLOT_SENT;

		slot->regions = NULL;
		if (is_unanswered)
			slot->call->status = unanswered_status;
		if (is_unanswered && !unanswered_status)
			enter(&client->unsent, slot, SLOT_UNSENT);
		else if (slot->state != SLOT_ENDED)
			enter(&client->ended, slot, SLOT_ENDED);
	}
	finish_ended(client);
}

static void client_closed(struct rpc_conn *conn)
{
	recall_slots(client_of(conn), 0);
	rpc_client_retry(client_of(conn));
}

static void client_event(struct rpc_conn *conn, const struct fabric_event *event)
{
	if (conn->state == RPC_CONNECTING)
		rpc_client_end_attempt(client_of(conn), event);
	else
		rpc_conn_lose(conn, event->error ? event->error : -ECONNRESET);
}

static void client_lost(struct rpc_conn *conn, int err)
{
	RDMASCOPE_TRACE(disconnect, &conn->trace, .status = -err);
}

uint32_t rpc_client_credits(const struct rpc_client *client)
{
	return client->conn.state == RPC_UP ? client->credits : 0;
}

static struct rdmascope_gauges client_gauges(void *owner)
{
	const struct rpc_client *client = owner;
	const struct rpc_slot *oldest = TAILQ_FIRST(&client->by_age);

	return (struct rdmascope_gauges){
		.oldest_age_ns = oldest ? client->conn.loop->now - oldest->call->started_ns : 0,
		.in_flight = client->in_flight,
		.credits = rpc_client_credits(client),
	};
}

static const struct rpc_conn_ops client_ops = {
	.event = client_event,
	.received = client_received,
	.completed = client_completed,
	.run = client_run,
	.sent = client_sent,
	.lost = client_lost,
	.closed = client_closed,
	.has_stages = true,
};

static void init_slots(struct rpc_client *client)
{
	TAILQ_INIT(&client->waiting);
	TAILQ_INIT(&client->by_age);
	STAILQ_INIT(&client->free);
	STAILQ_INIT(&client->unsent);
	STAILQ_INIT(&client->answered);
	STAILQ_INIT(&client->ended);
	for (uint32_t i = 0; i < client->config.depth; i++) {
		client->slots[i].index = i;
		enter(&client->free, &client->slots[i], SLOT_FREE);
	}
	for (client->xid_step = 1; client->xid_step < client->config.depth;)
		client->xid_step *= 2;
	/* A server's reply cache must not take our calls for those of an earlier client. */
	if (getrandom(&client->last_xid, sizeof(client->last_xid), GRND_NONBLOCK) < 0)
		client->last_xid = datapath_clock_ns(CLOCK_MONOTONIC);
	client->last_xid &= -client->xid_step;
}

int rpc_client_create(struct rpc_loop *loop, const struct rpc_client_config *config,
		      struct rpc_client **result)
{
	struct rpc_client *client;

	if (!config->depth || config->depth > RPC_MAX_DEPTH)
		return -EINVAL;
	client = calloc(1, sizeof(*client) + config->depth * sizeof(client->slots[0]));
	if (!client ||
	    rpc_conn_init(&client->conn, loop, &client_ops, config->depth, config->depth)) {
		free(client);
		return -ENOMEM;
	}
	client->config = *config;
	client->config.identity.role = RDMASCOPE_CLIENT;
	init_slots(client);
	rdmascope_conn_open(&client->conn.trace, &client->config.identity, client_gauges, client);
	rpc_conn_schedule(&client->conn);
	*result = client;
	return 0;
}

void rpc_client_destroy(struct rpc_client *client)
{
	bool up = client->conn.state == RPC_UP;

	rpc_conn_stop(&client->conn);
	while (client->in_flight)
		recall_slots(client, -ECANCELED);
	if (up)
		RDMASCOPE_TRACE(disconnect, &client->conn.trace, .status = 0);
	rdmascope_conn_close(&client->conn.trace);
	rpc_conn_destroy(&client->conn);
	for (uint32_t i = 0; i < client->config.depth; i++) {
		rpc_scratch_free(&client->slots[i].bounce);
		rpc_scratch_free(&client->slots[i].long_call);
		rpc_scratch_free(&client->slots[i].long_reply);
	}
	free(client);
}
