/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The headers of ONC RPC calls and replies (RFC 5531). */
#ifndef DATAPATH_MESSAGE_H
#define DATAPATH_MESSAGE_H

#include "datapath/rpc/client.h"

#define RPC_CALL_HEADER 40  /* plus the credential's body */
#define RPC_REPLY_HEADER 24 /* accepted, with no verifier */

enum rpc_verdict {
	/* The values of accept_stat. */
	RPC_ACCEPTED,
	RPC_NO_PROGRAM,
	RPC_NO_VERSION,
	RPC_NO_PROCEDURE,
	RPC_GARBAGE_ARGS,
	RPC_SYSTEM_ERROR,
	/* Denied, as not of RPC version 2. */
	RPC_WRONG_RPC_VERSION,
};

struct rpc_call_header {
	uint32_t xid;
	uint32_t program;
	uint32_t version;
	uint32_t procedure;
};

void rpc_call_encode(struct xdr_stream *xdr, uint32_t xid, const struct rpc_program *program,
		     uint32_t procedure);

/* Returns an enum rpc_verdict, or -ENOMSG for what is no call. Credentials are skipped. */
int rpc_call_decode(struct xdr_stream *xdr, struct rpc_call_header *header);

/* @version is the one that the program has, for RPC_NO_VERSION. */
void rpc_reply_encode(struct xdr_stream *xdr, uint32_t xid, enum rpc_verdict verdict,
		      uint32_t version);

/* Returns 0 with @xdr at the results, the errno of a refusal, or -EBADMSG. */
int rpc_reply_decode(struct xdr_stream *xdr, uint32_t xid);

int rpc_verdict_errno(enum rpc_verdict verdict);

/* Calls travel in both directions (RFC 8167), with XIDs that have nothing to do with ours. */
bool rpc_message_is_call(struct xdr_stream xdr);

#endif
