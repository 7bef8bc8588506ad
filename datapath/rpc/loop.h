/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * One thread's event loop, over one fabric, for any number of clients and one server.
 *
 * A turn first takes in all completions and events, whose handlers only take note and schedule
 * their connection. Then each scheduled connection does its work, and posts it as one chain.
 */
#ifndef DATAPATH_LOOP_H
#define DATAPATH_LOOP_H

#include <sys/queue.h>

#include "datapath/fabric/fabric.h"

#define RPC_LOOP_CHAIN 256

struct rpc_conn;
struct rpc_server;

struct rpc_loop {
	struct fabric *fabric;
	uint64_t now; /* the last reading of the clock, which serves until the next */
	uint64_t next_tick;
	uint64_t turn;
	LIST_HEAD(, rpc_conn) conns;
	TAILQ_HEAD(, rpc_conn) scheduled;

	struct rpc_server *server;
	void (*accept)(struct rpc_server *server, const struct fabric_event *request);

	/* Lent to the connection that is running. */
	unsigned int chain_length;
	struct fabric_wr chain[RPC_LOOP_CHAIN];
};

/* The loop holds no resource. Its clients and its server must be destroyed before @fabric closes.
 */
void rpc_loop_init(struct rpc_loop *loop, struct fabric *fabric);

/* Does not block. Returns false if there was nothing to do, and so it is time to wait. */
bool rpc_loop_turn(struct rpc_loop *loop);

/* Sleeps until there is work, until the next tick or until @deadline, whichever comes first. */
void rpc_loop_wait(struct rpc_loop *loop, uint64_t deadline);

static inline void rpc_loop_read_clock(struct rpc_loop *loop)
{
	loop->now = datapath_clock_ns(CLOCK_MONOTONIC);
}

#endif
