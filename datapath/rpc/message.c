// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "datapath/rpc/message.h"

#include <errno.h>

#define RPC_VERSION 2
#define MAX_AUTH_BODY 400

enum { CALL, REPLY };
enum { MSG_ACCEPTED, MSG_DENIED };
enum { RPC_MISMATCH, AUTH_ERROR };

int rpc_verdict_errno(enum rpc_verdict verdict)
{
	static const int errnos[] = {
		[RPC_NO_PROGRAM] = -EPFNOSUPPORT, [RPC_NO_VERSION] = -EPROTONOSUPPORT,
		[RPC_NO_PROCEDURE] = -EOPNOTSUPP, [RPC_GARBAGE_ARGS] = -EINVAL,
		[RPC_SYSTEM_ERROR] = -EIO,	  [RPC_WRONG_RPC_VERSION] = -EPROTONOSUPPORT,
	};

	return errnos[verdict];
}

static void put_no_auth(struct xdr_stream *xdr)
{
	xdr_put64(xdr, 0);
}

static bool skip_auth(struct xdr_stream *xdr)
{
	uint32_t length;

	xdr_get32(xdr);
	return xdr_get_opaque(xdr, &length) && length <= MAX_AUTH_BODY;
}

void rpc_call_encode(struct xdr_stream *xdr, uint32_t xid, const struct rpc_program *program,
		     uint32_t procedure)
{
	xdr_put32(xdr, xid);
	xdr_put32(xdr, CALL);
	xdr_put32(xdr, RPC_VERSION);
	xdr_put32(xdr, program->number);
	xdr_put32(xdr, program->version);
	xdr_put32(xdr, procedure);
	xdr_put32(xdr, program->auth_flavor);
	xdr_put_opaque(xdr, program->auth_body, program->auth_length);
	put_no_auth(xdr);
}

int rpc_call_decode(struct xdr_stream *xdr, struct rpc_call_header *header)
{
	*header = (struct rpc_call_header){ .xid = xdr_get32(xdr) };
	if (xdr_get32(xdr) != CALL || xdr->overrun)
		return -ENOMSG;
	if (xdr_get32(xdr) != RPC_VERSION)
		return RPC_WRONG_RPC_VERSION;
	header->program = xdr_get32(xdr);
	header->version = xdr_get32(xdr);
	header->procedure = xdr_get32(xdr);
	if (!skip_auth(xdr))
		return RPC_GARBAGE_ARGS;
	return skip_auth(xdr) ? RPC_ACCEPTED : RPC_GARBAGE_ARGS;
}

static void put_range(struct xdr_stream *xdr, uint32_t only)
{
	xdr_put32(xdr, only);
	xdr_put32(xdr, only);
}

void rpc_reply_encode(struct xdr_stream *xdr, uint32_t xid, enum rpc_verdict verdict,
		      uint32_t version)
{
	xdr_put32(xdr, xid);
	xdr_put32(xdr, REPLY);
	if (verdict == RPC_WRONG_RPC_VERSION) {
		xdr_put32(xdr, MSG_DENIED);
		xdr_put32(xdr, RPC_MISMATCH);
		put_range(xdr, RPC_VERSION);
		return;
	}
	xdr_put32(xdr, MSG_ACCEPTED);
	put_no_auth(xdr);
	xdr_put32(xdr, verdict);
	if (verdict == RPC_NO_VERSION)
		put_range(xdr, version);
}

int rpc_reply_decode(struct xdr_stream *xdr, uint32_t xid)
{
	uint32_t status, verdict;

	if (xdr_get32(xdr) != xid || xdr_get32(xdr) != REPLY)
		return -EBADMSG;
	status = xdr_get32(xdr);
	if (status == MSG_DENIED)
		return xdr_get32(xdr) == AUTH_ERROR ? -EACCES : -EPROTONOSUPPORT;
	if (status != MSG_ACCEPTED || !skip_auth(xdr))
		return -EBADMSG;
	verdict = xdr_get32(xdr);
	return xdr->overrun || verdict > RPC_SYSTEM_ERROR ? -EBADMSG : rpc_verdict_errno(verdict);
}

bool rpc_message_is_call(struct xdr_stream xdr)
{
	xdr_get32(&xdr);
	return xdr_get32(&xdr) == CALL && !xdr.overrun;
}
