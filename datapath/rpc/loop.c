// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "datapath/rpc/loop.h"

#include "datapath/rpc/conn.h"

#define POLL_BATCH 64
#define RUNS_PER_TURN 32

/* A little early, since a turn or a wake-up can be late. */
#define TICK_NS (RDMASCOPE_TICK_MS * NS_PER_MS * 4 / 5)

void rpc_loop_init(struct rpc_loop *loop, struct fabric *fabric)
{
	*loop = (struct rpc_loop){ .fabric = fabric, .now = datapath_clock_ns(CLOCK_MONOTONIC) };
	TAILQ_INIT(&loop->scheduled);
}

static union rpc_wr_id id_of(const struct fabric_wc *wc)
{
	return (union rpc_wr_id){ wc->id };
}

static void trace_completion(const struct fabric_wc *wc)
{
	struct rpc_conn *conn = wc->ep->owner;

	RDMASCOPE_TRACE(wc, &conn->trace, .status = wc->status, .xid = id_of(wc).xid,
			.opcode = id_of(wc).opcode, .vendor_err = wc->vendor_err);
}

/* Ends, because no handler posts. */
static void take_completions(struct rpc_loop *loop)
{
	struct fabric_wc wc[POLL_BATCH];
	int count = fabric_call(loop->fabric, poll, wc, POLL_BATCH);

	rpc_loop_read_clock(loop);
	for (;;) {
		for (int i = 0; i < count; i++) {
			trace_completion(&wc[i]);
			rpc_conn_complete(wc[i].ep->owner, &wc[i]);
		}
		if (count < POLL_BATCH)
			return;
		count = fabric_call(loop->fabric, poll, wc, POLL_BATCH);
	}
}

static void take_events(struct rpc_loop *loop)
{
	struct fabric_event event;

	while (fabric_call(loop->fabric, next_event, &event)) {
		struct rpc_conn *conn = event.ep->owner;

		if (event.type != FABRIC_REQUEST)
			conn->ops->event(conn, &event);
		else if (loop->accept)
			loop->accept(loop->server, &event);
		else
			ep_call(event.ep, ep_destroy);
	}
}

/* The only walk over all connections. It also serves as the timer for back-offs and holds. */
static void tick(struct rpc_loop *loop)
{
	struct rpc_conn *conn;

	loop->next_tick = loop->now + TICK_NS;
	LIST_FOREACH(conn, &loop->conns, link) {
		rpc_conn_tick(conn);
		if (conn->wake_at <= loop->now) {
			conn->wake_at = RPC_NEVER;
			rpc_conn_schedule(conn);
		}
	}
}

/* A connection that schedules itself runs again only after the next poll. */
static void run_scheduled(struct rpc_loop *loop)
{
	for (int runs = 0; runs < RUNS_PER_TURN && loop->now < loop->next_tick; runs++) {
		struct rpc_conn *conn = TAILQ_FIRST(&loop->scheduled);

		if (!conn || conn->ran_in_turn == loop->turn)
			return;
		TAILQ_REMOVE(&loop->scheduled, conn, schedule_link);
		conn->scheduled = false;
		conn->ran_in_turn = loop->turn;
		if (conn->state == RPC_CLOSING) {
			/* If the peer is in this loop, it hears of that before it does any more. */
			rpc_conn_reap(conn);
			return;
		}
		conn->ops->run(conn);
	}
}

bool rpc_loop_turn(struct rpc_loop *loop)
{
	bool busy;

	loop->turn++;
	take_completions(loop);
	take_events(loop);
	if (loop->now >= loop->next_tick)
		tick(loop);
	busy = !TAILQ_EMPTY(&loop->scheduled);
	run_scheduled(loop);
	return busy;
}

void rpc_loop_wait(struct rpc_loop *loop, uint64_t deadline)
{
	if (deadline > loop->next_tick)
		deadline = loop->next_tick;
	if (deadline <= loop->now || !TAILQ_EMPTY(&loop->scheduled))
		return;
	fabric_call(loop->fabric, wait, deadline - loop->now);
	rpc_loop_read_clock(loop);
}
