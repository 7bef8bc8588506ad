/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The requester's side of RPC-over-RDMA version 1. A client outlives its connections: after a loss
 * it reconnects, and sends each unanswered call again under the same XID.
 *
 * Every callback runs inside rpc_loop_turn(). It may submit calls, but not destroy the client.
 */
#ifndef DATAPATH_CLIENT_H
#define DATAPATH_CLIENT_H

#include <sys/queue.h>

#include "datapath/fabric/fabric.h"
#include "datapath/rpc/xdr.h"
#include "tracepoints/events.h"

#define RPC_MAX_DEPTH 1024
#define RPC_MAX_SG 16

struct rpc_call;
struct rpc_client;
struct rpc_loop;

/* What every call of a client begins with. The verifier is always AUTH_NONE. */
struct rpc_program {
	uint32_t number;
	uint32_t version;
	uint32_t auth_flavor; /* 0 is AUTH_NONE, 1 is AUTH_SYS */
	uint32_t auth_length;
	char auth_body[400]; /* already in XDR */
};

struct rpc_procedure {
	uint32_t number;
	/* The payload of a write ends the arguments; that of a read is among the results. */
	enum rdmascope_op op;
	/* Upper bounds in bytes, with the payload's length word but without its data. */
	uint32_t max_args;
	uint32_t max_results;
	/* Runs for each attempt. The client appends a write's payload, length word and all. */
	void (*encode)(struct rpc_call *call, struct xdr_stream *args);
	/*
	 * Runs for a successful RPC reply, once the peer has lost access to the payload. Returns
	 * the call's status; an overrun of @results turns 0 into -EBADMSG. Either function may be
	 * NULL.
	 */
	int (*decode)(struct rpc_call *call, struct xdr_stream *results);
};

/* The call and its payload belong to the client from rpc_client_submit() until done(). */
struct rpc_call {
	const struct rpc_procedure *procedure;
	const struct fabric_sg *payload;
	int nents;	  /* at most RPC_MAX_SG; 0 for no bytes */
	bool force_chunk; /* even if all would fit inline; with no payload, makes a long call */
	void *tag;	  /* handed to the fabric with the call's regions and its Send */
	void (*done)(struct rpc_call *call);

	/* Set by the client. */
	int status;	   /* 0 or a negative errno */
	uint32_t moved;	   /* bytes of payload */
	uint32_t attempts; /* Sends posted so far */
	uint64_t started_ns, ended_ns;

	/* Private. */
	struct rpc_slot *slot;
	TAILQ_ENTRY(rpc_call) link;
};

struct rpc_client_config {
	struct sockaddr_storage address;
	struct rdmascope_identity identity; /* name, peer and target; the client adds the rest */
	const struct rpc_program *program;  /* must outlive the client */
	uint32_t depth;			    /* credits to ask for; further calls wait */
	/* Optional. Payloads in here are registered without a system call. */
	void *pool;
	size_t pool_size;
	/* Optional. Tells how each attempt to connect ended: 0 or a negative errno. */
	void (*connected)(void *owner, int err);
	void *owner;
};

/* Connecting begins with the loop's next turn. */
int rpc_client_create(struct rpc_loop *loop, const struct rpc_client_config *config,
		      struct rpc_client **result);

/* Calls that have not ended do so now, with -ECANCELED; their done() must submit no other. */
void rpc_client_destroy(struct rpc_client *client);

/* Never fails, and never calls done() itself. */
void rpc_client_submit(struct rpc_client *client, struct rpc_call *call);

/* How many calls may be on the wire: 0 while disconnected, and 1 until the first reply. */
uint32_t rpc_client_credits(const struct rpc_client *client);

/*
 * For decode() of a read, with @results at the payload's length word. Leaves the data in the call's
 * payload, however it travelled, and sets call->moved. Returns 0 or -EBADMSG.
 */
int rpc_call_take_payload(struct rpc_call *call, struct xdr_stream *results);

#endif
