/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Private to the client: a slot carries one call, from its first attempt to its end. */
#ifndef DATAPATH_SLOT_H
#define DATAPATH_SLOT_H

#include "datapath/rpc/client.h"
#include "datapath/rpc/conn.h"
#include "datapath/rpc/scratch.h"

enum rpc_slot_state {
	SLOT_FREE,
	SLOT_UNSENT,
	SLOT_SENT,
	SLOT_ANSWERED, /* the peer can still reach its regions */
	SLOT_ENDED,
};

struct rpc_slot {
	struct rpc_call *call;
	enum rpc_slot_state state;
	uint32_t index;
	uint32_t xid; /* its low bits are the index */
	uint32_t payload_length;
	bool bounced;	/* the payload travels in @bounce */
	bool explained; /* an event has told why the call failed */

	/* This attempt's regions: the Write chunk's first, in order, and any others after them. */
	struct fabric_region *regions, **regions_end;
	uint32_t write_segments;
	struct fabric_region *reply_region;

	struct rpc_receive *receive; /* the reply, held until it has been decoded */
	struct xdr_stream results;
	uint32_t written; /* into the Write chunk */

	uint64_t entered_ns[RDMASCOPE_NR_STAGES];
	STAILQ_ENTRY(rpc_slot) link; /* in the client's queue for its state, if there is one */
	TAILQ_ENTRY(rpc_slot) age_link;
	struct rpc_scratch bounce, long_call, long_reply;
};

STAILQ_HEAD(rpc_slot_queue, rpc_slot);

struct rpc_client {
	struct rpc_client_config config;
	uint32_t xid_step; /* a power of two, no less than the depth */
	uint32_t last_xid;

	TAILQ_HEAD(, rpc_call) waiting; /* for a slot */
	TAILQ_HEAD(, rpc_slot) by_age;
	struct rpc_slot_queue free, unsent, answered, ended;
	uint32_t in_flight;
	uint32_t on_wire; /* each spends a credit */
	uint32_t credits;
	struct fabric_region *idle_regions;

	bool was_up;
	uint64_t backoff_ns;
	uint64_t retry_at;

	struct rpc_conn conn;
	struct rpc_slot slots[];
};

/* Begins an attempt to connect, if the client is down and its back-off has passed. */
void rpc_client_connect(struct rpc_client *client);
void rpc_client_end_attempt(struct rpc_client *client, const struct fabric_event *event);

/* Plans the next attempt: the first at once, and each later one after twice the wait. */
void rpc_client_retry(struct rpc_client *client);

/* Encodes and registers the call, and chains its work requests. A failure chains nothing. */
int rpc_slot_marshal(struct rpc_client *client, struct rpc_slot *slot);

/* Checks a reply's transport header against what was offered, and finds its RPC message. */
int rpc_slot_unmarshal(struct rpc_slot *slot, const struct rpcrdma_header *header,
		       struct xdr_stream message);

/* Registers @sg and describes it in @chunk. Fails with the errno that the call is to get. */
int rpc_slot_expose(struct rpc_client *client, struct rpc_slot *slot, const struct fabric_sg *sg,
		    int nents, enum fabric_access access, struct rpcrdma_chunk *chunk);

/* The same for the call's payload, or for the bounce buffer if the payload has a gap. */
int rpc_slot_expose_payload(struct rpc_client *client, struct rpc_slot *slot,
			    enum fabric_access access, struct rpcrdma_chunk *chunk);

/* Chains a FABRIC_REG or a FABRIC_INV for each region, and returns the last. */
struct fabric_wr *rpc_slot_chain_regions(struct rpc_client *client, struct rpc_slot *slot,
					 enum fabric_opcode opcode);

/* Takes back regions that are not valid, or no longer. */
void rpc_slot_unmap(struct rpc_client *client, struct rpc_slot *slot);

void rpc_call_gather(const struct rpc_call *call, char *to);
void rpc_call_scatter(const struct rpc_call *call, const char *from, uint32_t length);

#endif
