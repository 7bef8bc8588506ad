/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The transport header of RPC-over-RDMA version 1 (RFC 8166, section 4). */
#ifndef DATAPATH_HEADER_H
#define DATAPATH_HEADER_H

#include "datapath/rpc/xdr.h"

#define RPCRDMA_VERSION 1
#define RPCRDMA_MAX_SEGMENTS 16 /* in a chunk; as many as RFC 8267 asks of an NFS server */
#define RPCRDMA_MIN_HEADER 28	/* with no chunk */

enum rpcrdma_procedure { RDMA_MSG, RDMA_NOMSG, RDMA_MSGP, RDMA_DONE, RDMA_ERROR };
enum rpcrdma_error { ERR_VERS = 1, ERR_CHUNK };

struct rpcrdma_segment {
	uint32_t handle;
	uint32_t length;
	uint64_t offset;
};

struct rpcrdma_chunk {
	bool present; /* a Write or Reply chunk may be, with no segment */
	uint32_t count;
	struct rpcrdma_segment segments[RPCRDMA_MAX_SEGMENTS];
};

/* Holds one chunk of each kind, which is all that a program with one payload can use. */
struct rpcrdma_header {
	uint32_t xid;
	uint32_t version;
	uint32_t credits;
	uint32_t procedure;
	uint32_t error;		    /* of RDMA_ERROR */
	uint32_t position;	    /* of @read in the RPC message */
	struct rpcrdma_chunk call;  /* the Read chunk at position zero: a long call */
	struct rpcrdma_chunk read;  /* a call's payload */
	struct rpcrdma_chunk write; /* room for a reply's payload */
	struct rpcrdma_chunk reply; /* room for a long reply */
};

/* An RDMA_MSG with no chunk. Cheaper than an initializer, which would clear every segment. */
void rpcrdma_header_init(struct rpcrdma_header *header, uint32_t xid, uint32_t credits);

size_t rpcrdma_header_size(const struct rpcrdma_header *header);
void rpcrdma_header_encode(const struct rpcrdma_header *header, struct xdr_stream *xdr);

/*
 * Leaves @xdr at the RPC message. Fails with -ENODATA for what deserves no answer, with
 * -EPROTONOSUPPORT for what deserves ERR_VERS and with -EBADMSG for what deserves ERR_CHUNK.
 */
int rpcrdma_header_decode(struct rpcrdma_header *header, struct xdr_stream *xdr);

uint64_t rpcrdma_chunk_length(const struct rpcrdma_chunk *chunk);

static inline void rpcrdma_chunk_clear(struct rpcrdma_chunk *chunk)
{
	chunk->present = false;
	chunk->count = 0;
}

#endif
