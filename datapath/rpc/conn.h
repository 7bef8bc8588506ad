/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the two ends of a connection have in common: buffers, queues, tracing and a way to die. */
#ifndef DATAPATH_CONN_H
#define DATAPATH_CONN_H

#include <sys/param.h>

#include "datapath/rpc/header.h"
#include "datapath/rpc/loop.h"
#include "datapath/rpc/private_data.h"
#include "tracepoints/trace.h"

#define RPC_INLINE_SIZE 4096
#define RPC_SIGNAL_BATCH 16 /* Sends */
#define RPC_NEVER UINT64_MAX

/* A message is encoded first, and its transport header, whose size depends on it, in front. */
#define RPC_HEADROOM 640
#define RPC_BUFFER_SIZE (RPC_HEADROOM + RPC_INLINE_SIZE)

/* The most work requests that one step of one RPC takes: two chunks and a Send. */
#define RPC_MAX_STEP (2 * RPCRDMA_MAX_SEGMENTS + 1)

/* A work request's id. It alone says what a failed completion was about. */
union rpc_wr_id {
	uint64_t value;
	struct {
		uint64_t xid : 32;
		uint64_t sequence : 16; /* of the send queue, once this is in it */
		uint64_t index : 12;	/* of the receive buffer, or of the owner's slot */
		uint64_t opcode : 4;
	};
};

struct rpc_receive {
	char *buffer;
	uint32_t length;
	uint64_t arrived_ns;
	STAILQ_ENTRY(rpc_receive) link;
};

enum rpc_conn_state {
	RPC_DOWN,
	RPC_CONNECTING,
	RPC_UP,
	RPC_CLOSING, /* nothing more is posted, but completions still count */
};

struct rpc_conn_ops {
	void (*event)(struct rpc_conn *conn, const struct fabric_event *event);
	/* @receive is the owner's until rpc_conn_release(). */
	void (*received)(struct rpc_conn *conn, struct rpc_receive *receive);
	/* A signalled work request has succeeded, and so has all that was posted before it. */
	void (*completed)(struct rpc_conn *conn, union rpc_wr_id id);
	/* The only one that may post. */
	void (*run)(struct rpc_conn *conn);
	/* The fabric has taken a Send. */
	void (*sent)(struct rpc_conn *conn, union rpc_wr_id id);
	/* The connection has just become RPC_CLOSING. */
	void (*lost)(struct rpc_conn *conn, int err);
	/* The endpoint has gone, and with it every registration. This may free @conn. */
	void (*closed)(struct rpc_conn *conn);
	bool has_stages; /* its requests are traced with them */
};

struct rpc_conn {
	const struct rpc_conn_ops *ops;
	struct rpc_loop *loop;
	struct fabric_ep *ep;
	enum rpc_conn_state state;
	bool failed;		     /* a completion has, so the rest will be flushed */
	struct rpcrdma_sizes limits; /* the inline thresholds, as agreed */

	char *buffers; /* for Sends, then for Receives */
	size_t buffers_size;
	struct fabric_mem *mem;
	uint32_t nr_slots;
	struct rpc_receive *receives;
	STAILQ_HEAD(, rpc_receive) unposted;
	uint32_t receives_posted;

	struct fabric_depths depths;
	uint16_t queued, retired; /* work requests, modulo 65536 */
	uint32_t silent_sends;

	/* For the tracer: the one Send that is being timed, and the end of the latest request. */
	uint64_t timed_since_ns;
	uint16_t timed_sequence;
	uint64_t last_ended_ns;

	bool scheduled;
	uint64_t ran_in_turn;
	uint64_t wake_at; /* the first tick after this schedules the connection */
	uint64_t flush_deadline;
	TAILQ_ENTRY(rpc_conn) schedule_link;
	LIST_ENTRY(rpc_conn) link;

	struct rdmascope_conn trace;
};

struct fabric_depths rpc_conn_depths(uint32_t credits);

/* The bytes of buffers that rpc_conn_init() would allocate. */
size_t rpc_conn_memory(uint32_t credits, uint32_t nr_slots);

/* @conn is zeroed. Each of @nr_slots gets a send buffer. The caller opens and closes the trace. */
int rpc_conn_init(struct rpc_conn *conn, struct rpc_loop *loop, const struct rpc_conn_ops *ops,
		  uint32_t credits, uint32_t nr_slots);
void rpc_conn_destroy(struct rpc_conn *conn);

/* What this side says as it connects. */
struct fabric_private_data rpc_conn_greeting(void);

/* Readies conn->ep for traffic, with every Receive posted. */
int rpc_conn_start(struct rpc_conn *conn, const struct fabric_private_data *peer_greeting);

/* Destroys conn->ep at once. */
void rpc_conn_stop(struct rpc_conn *conn);

/* Gives up a connection that is up. ops->closed() follows when its completions have been seen. */
void rpc_conn_lose(struct rpc_conn *conn, int err);

/* Copies the local address and the device, so far as they are known. */
void rpc_conn_locate(const struct fabric_ep *ep, struct rdmascope_identity *identity);

/* For the loop. */
void rpc_conn_complete(struct rpc_conn *conn, const struct fabric_wc *wc);
void rpc_conn_tick(struct rpc_conn *conn);
void rpc_conn_reap(struct rpc_conn *conn);

/*
 * ops->run() asks for room before each step, chains that step's work requests, and at last posts.
 * If there is no room, the connection will run again when there is.
 */
bool rpc_conn_has_room(struct rpc_conn *conn);
struct fabric_wr *rpc_conn_chain(struct rpc_conn *conn, enum fabric_opcode opcode, uint32_t xid,
				 uint32_t slot);

/* Chains a Send of @header and the @length bytes at rpc_conn_message(). */
struct fabric_wr *rpc_conn_chain_send(struct rpc_conn *conn, uint32_t slot,
				      const struct rpcrdma_header *header, size_t length,
				      bool holds_resources);

/* Posts released Receives, then the chain. Whatever the provider's errno, fails with -ENOTCONN. */
int rpc_conn_post(struct rpc_conn *conn);

/* Where a slot's inline message goes: RPC_INLINE_SIZE bytes. */
static inline char *rpc_conn_message(const struct rpc_conn *conn, uint32_t slot)
{
	return conn->buffers + (size_t)slot * RPC_BUFFER_SIZE + RPC_HEADROOM;
}

/* Is the work request with this sequence number known to have succeeded? */
static inline bool rpc_conn_has_retired(const struct rpc_conn *conn, uint16_t sequence)
{
	return (int16_t)(conn->retired - sequence) >= 0;
}

static inline void rpc_conn_release(struct rpc_conn *conn, struct rpc_receive *receive)
{
	STAILQ_INSERT_TAIL(&conn->unposted, receive, link);
}

static inline void rpc_conn_schedule(struct rpc_conn *conn)
{
	if (!conn->scheduled)
		TAILQ_INSERT_TAIL(&conn->loop->scheduled, conn, schedule_link);
	conn->scheduled = true;
}

/* For the trace of a request that ends now. */
static inline uint32_t rpc_conn_busy_ns(struct rpc_conn *conn, uint64_t started_ns)
{
	uint64_t busy_ns = conn->loop->now - MAX(started_ns, conn->last_ended_ns);

	conn->last_ended_ns = conn->loop->now;
	return MIN(busy_ns, UINT32_MAX);
}

#endif
