// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The listener, its sessions, and an exchange's way through a session. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "datapath/rpc/exchange.h"

struct rpc_server {
	struct rpc_server_config config;
	struct rpc_loop *loop;
	struct rpc_server_totals totals;
	struct rpc_budget budget;
	LIST_HEAD(, rpc_session) sessions;
	uint32_t nr_sessions;
};

static struct rpc_session *session_of(struct rpc_conn *conn)
{
	return container_of(conn, struct rpc_session, conn);
}

/* An exchange outlasts its credit, until a signalled Send shows that its buffer is free. */
static uint32_t nr_exchanges(const struct rpc_server_config *config)
{
	return config->credits + RPC_SIGNAL_BATCH;
}

static size_t session_size(const struct rpc_server_config *config)
{
	return sizeof(struct rpc_session) + nr_exchanges(config) * sizeof(struct rpc_exchange);
}

static size_t session_memory(const struct rpc_server_config *config)
{
	return session_size(config) + rpc_conn_memory(config->credits, nr_exchanges(config));
}

static struct rpc_exchange *pop(struct rpc_exchange_queue *queue)
{
	struct rpc_exchange *exchange = STAILQ_FIRST(queue);

	STAILQ_REMOVE_HEAD(queue, link);
	return exchange;
}

static void forget(struct rpc_session *session, struct rpc_exchange *exchange)
{
	exchange->ended = true;
	session->in_flight--;
	TAILQ_REMOVE(&session->by_age, exchange, age_link);
}

static OUT_OF_LINE void trace_end(struct rpc_session *session, const struct rpc_exchange *exchange)
{
	RDMASCOPE_TRACE_REQUEST(&session->conn.trace,
				.service_ns = session->conn.loop->now - exchange->arrived_ns,
				.xid = exchange->header.xid, .bytes = exchange->moved,
				.status = -exchange->request.status, .op = exchange->op,
				.busy_ns = rpc_conn_busy_ns(&session->conn, exchange->arrived_ns));
}

static inline void end(struct rpc_session *session, struct rpc_exchange *exchange)
{
	struct rpc_server_totals *totals = &session->server->totals;

	if (exchange->ended)
		return;
	forget(session, exchange);
	totals->requests++;
	totals->failed += exchange->request.status != 0;
	totals->refused_calls += exchange->request.status == -ENOBUFS;
	totals->bytes += exchange->moved;
	if (RDMASCOPE_OBSERVED(request))
		trace_end(session, exchange);
}

/* An inline reply may never get a completion. It counts as delivered once a poll shows no failure.
 */
static void end_unconfirmed(struct rpc_session *session)
{
	struct rpc_exchange *exchange;

	STAILQ_FOREACH(exchange, &session->unconfirmed, unconfirmed_link)
		if (!session->conn.failed ||
		    rpc_conn_has_retired(&session->conn, exchange->sequence))
			end(session, exchange);
	STAILQ_INIT(&session->unconfirmed);
}

static void session_sent(struct rpc_conn *conn, union rpc_wr_id id)
{
	struct rpc_session *session = session_of(conn);
	struct rpc_exchange *exchange = &session->exchanges[id.index];

	exchange->sequence = id.sequence;
	STAILQ_INSERT_TAIL(&session->sent, exchange, link);
	if (!exchange->pushes) {
		STAILQ_INSERT_TAIL(&session->unconfirmed, exchange, unconfirmed_link);
		rpc_conn_schedule(conn);
	}
}

/* A Send's completion gives back the buffers of the unsignalled Sends before it too. */
static void session_completed(struct rpc_conn *conn, union rpc_wr_id id)
{
	struct rpc_session *session = session_of(conn);
	struct rpc_exchange *completed = &session->exchanges[id.index], *exchange;

	if (id.opcode == FABRIC_READ) {
		STAILQ_INSERT_TAIL(&session->ready, completed, link);
		return;
	}
	do {
		exchange = pop(&session->sent);
		end(session, exchange);
		rpc_budget_trim(session->budget, &exchange->out, conn->ep);
		STAILQ_INSERT_HEAD(&session->free, exchange, link);
	} while (exchange != completed);
}

static void session_received(struct rpc_conn *conn, struct rpc_receive *receive)
{
	session_of(conn)->in_flight++;
	STAILQ_INSERT_TAIL(&session_of(conn)->arrivals, receive, link);
}

static void hold(struct rpc_session *session, struct rpc_exchange *exchange)
{
	exchange->reply_at = session->conn.loop->now + exchange->request.hold_ms * NS_PER_MS;
	TAILQ_INSERT_TAIL(&session->held, exchange, hold_link);
	session->hold_ends = MIN(session->hold_ends, exchange->reply_at);
	session->conn.wake_at = session->hold_ends;
}

static void release_held(struct rpc_session *session)
{
	struct rpc_exchange *exchange, *next;

	session->hold_ends = RPC_NEVER;
	for (exchange = TAILQ_FIRST(&session->held); exchange; exchange = next) {
		next = TAILQ_NEXT(exchange, hold_link);
		if (exchange->reply_at > session->conn.loop->now) {
			session->hold_ends = MIN(session->hold_ends, exchange->reply_at);
			continue;
		}
		TAILQ_REMOVE(&session->held, exchange, hold_link);
		STAILQ_INSERT_TAIL(&session->ready, exchange, link);
	}
	session->conn.wake_at = session->hold_ends;
}

static void advance(struct rpc_session *session, struct rpc_exchange *exchange, enum rpc_next next)
{
	if (next == NEXT_PULL)
		return;
	if (next == NEXT_SERVE)
		next = rpc_exchange_serve(exchange);
	rpc_conn_release(&session->conn, exchange->receive);
	rpc_budget_trim(session->budget, &exchange->in, session->conn.ep);
	exchange->served = true;
	if (next == NEXT_DROP) {
		forget(session, exchange);
		STAILQ_INSERT_HEAD(&session->free, exchange, link);
	} else if (exchange->request.hold_ms) {
		hold(session, exchange);
	} else {
		rpc_exchange_reply(exchange);
	}
}

static struct rpc_exchange *find_exchange(struct rpc_session *session)
{
	struct rpc_exchange *exchange = &session->exchanges[session->nr_used];

	if (!STAILQ_EMPTY(&session->free))
		return pop(&session->free);
	if (session->nr_used == session->conn.nr_slots)
		return NULL;
	exchange->session = session;
	exchange->index = session->nr_used++;
	return exchange;
}

static void begin(struct rpc_session *session, struct rpc_exchange *exchange)
{
	exchange->receive = STAILQ_FIRST(&session->arrivals);
	STAILQ_REMOVE_HEAD(&session->arrivals, link);
	exchange->request = (struct rpc_request){};
	exchange->served = exchange->pushes = exchange->ended = false;
	exchange->to_push = NULL;
	exchange->op = RDMASCOPE_OP_other;
	exchange->moved = 0;
	exchange->arrived_ns = exchange->receive->arrived_ns;
	TAILQ_INSERT_TAIL(&session->by_age, exchange, age_link);
	advance(session, exchange, rpc_exchange_admit(exchange));
}

static void session_run(struct rpc_conn *conn)
{
	struct rpc_session *session = session_of(conn);
	struct rpc_exchange *exchange;

	end_unconfirmed(session);
	if (conn->loop->now >= session->hold_ends)
		release_held(session);
	while (!STAILQ_EMPTY(&session->ready) && rpc_conn_has_room(conn)) {
		exchange = pop(&session->ready);
		if (exchange->served)
			rpc_exchange_reply(exchange);
		else
			advance(session, exchange, NEXT_SERVE);
	}
	while (!STAILQ_EMPTY(&session->arrivals) && rpc_conn_has_room(conn) &&
	       (exchange = find_exchange(session)))
		begin(session, exchange);
	/* After -ENOTCONN it is for the client to call again. */
	rpc_conn_post(conn);
}

static void session_event(struct rpc_conn *conn, const struct fabric_event *event)
{
	if (event->type != FABRIC_ESTABLISHED)
		rpc_conn_lose(conn, -ECONNRESET);
}

/* Clients come and go as they please. If something failed, it has had an event of its own. */
static void session_lost(struct rpc_conn *conn, int err)
{
	RDMASCOPE_TRACE(disconnect, &conn->trace, .status = 0);
}

/* Calls that are unanswered by now are abandoned, without an event: their client sends them again.
 */
static void session_closed(struct rpc_conn *conn)
{
	struct rpc_session *session = session_of(conn);

	end_unconfirmed(session);
	session->in_flight = session->credits = 0;
	rdmascope_conn_close(&conn->trace);
	rpc_conn_destroy(conn);
	for (uint32_t i = 0; i < session->nr_used; i++) {
		rpc_budget_free(session->budget, &session->exchanges[i].in);
		rpc_budget_free(session->budget, &session->exchanges[i].out);
	}
	LIST_REMOVE(session, link);
	session->server->nr_sessions--;
	session->budget->used -= session_memory(session->config);
	free(session);
}

static struct rdmascope_gauges session_gauges(void *owner)
{
	const struct rpc_session *session = owner;
	const struct rpc_exchange *oldest = TAILQ_FIRST(&session->by_age);
	uint64_t now = session->conn.loop->now;

	return (struct rdmascope_gauges){
		.oldest_age_ns = session->in_flight && oldest ? now - oldest->arrived_ns : 0,
		.in_flight = session->in_flight,
		.credits = session->credits,
	};
}

static const struct rpc_conn_ops session_ops = {
	.event = session_event,
	.received = session_received,
	.completed = session_completed,
	.run = session_run,
	.sent = session_sent,
	.lost = session_lost,
	.closed = session_closed,
};

static struct rpc_session *session_create(struct rpc_server *server)
{
	const struct rpc_server_config *config = &server->config;
	struct rpc_session *session = calloc(1, session_size(config));

	if (!session || rpc_conn_init(&session->conn, server->loop, &session_ops, config->credits,
				      nr_exchanges(config))) {
		free(session);
		return NULL;
	}
	session->server = server;
	session->config = config;
	session->budget = &server->budget;
	session->credits = 1;
	session->hold_ends = RPC_NEVER;
	STAILQ_INIT(&session->arrivals);
	STAILQ_INIT(&session->free);
	STAILQ_INIT(&session->ready);
	STAILQ_INIT(&session->sent);
	STAILQ_INIT(&session->unconfirmed);
	TAILQ_INIT(&session->by_age);
	TAILQ_INIT(&session->held);
	return session;
}

static void session_open(struct rpc_server *server, struct rpc_session *session)
{
	struct rdmascope_identity identity = { .role = RDMASCOPE_SERVER };
	struct rpc_conn *conn = &session->conn;

	snprintf(identity.name, sizeof(identity.name), "%s<-%s", server->config.name,
		 conn->ep->peer);
	snprintf(identity.peer, sizeof(identity.peer), "%s", conn->ep->peer);
	rpc_conn_locate(conn->ep, &identity);
	rdmascope_conn_open(&conn->trace, &identity, session_gauges, session);
	rdmascope_conn_set_up(&conn->trace, true);
	conn->state = RPC_UP;
	LIST_INSERT_HEAD(&server->sessions, session, link);
	server->nr_sessions++;
	server->budget.used += session_memory(&server->config);
	server->totals.accepted++;
}

static void server_accept(struct rpc_server *server, const struct fabric_event *request)
{
	bool has_room = server->nr_sessions < RPC_MAX_CONNS &&
			rpc_budget_allows(&server->budget, session_memory(&server->config));
	struct rpc_session *session = has_room ? session_create(server) : NULL;
	struct fabric_private_data greeting = rpc_conn_greeting();

	if (!session) {
		server->totals.refused_clients++;
		ep_call(request->ep, ep_destroy);
		return;
	}
	session->conn.ep = request->ep;
	request->ep->owner = &session->conn;
	if (rpc_conn_start(&session->conn, &request->private_data) ||
	    ep_call(request->ep, accept, &greeting)) {
		rpc_conn_destroy(&session->conn);
		free(session);
		return;
	}
	session_open(server, session);
}

int rpc_server_create(struct rpc_loop *loop, const struct rpc_server_config *config,
		      struct rpc_server **result)
{
	struct fabric_depths depths = rpc_conn_depths(config->credits);
	struct rpc_server *server;
	int err;

	if (!config->credits || config->credits > RPC_MAX_DEPTH)
		return -EINVAL;
	server = calloc(1, sizeof(*server));
	err = server ? fabric_call(loop->fabric, listen, &config->address, &depths) : -ENOMEM;
	if (err) {
		free(server);
		return err;
	}
	server->config = *config;
	server->budget.limit = config->max_memory ? config->max_memory : SIZE_MAX;
	server->loop = loop;
	loop->server = server;
	loop->accept = server_accept;
	*result = server;
	return 0;
}

void rpc_server_destroy(struct rpc_server *server)
{
	for (struct rpc_session *session = LIST_FIRST(&server->sessions), *next; session;
	     session = next) {
		next = LIST_NEXT(session, link);
		rpc_conn_lose(&session->conn, 0);
		session_closed(&session->conn);
	}
	server->loop->server = NULL;
	server->loop->accept = NULL;
	free(server);
}

struct rpc_server_totals rpc_server_totals(const struct rpc_server *server)
{
	struct rpc_server_totals totals = server->totals;

	totals.memory = server->budget.used;
	return totals;
}
