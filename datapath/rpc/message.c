// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "datapath/rpc/message.h"

#include <errno.h>

#define RPC_VERSION 2
#define MAX_AUTH_BODY 400
#define NO_VERIFIER 0, 0 /* AUTH_NONE, with an empty body */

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

static inline bool skip_auth(struct xdr_stream *xdr)
{
	uint32_t length;

	xdr_get32(xdr);
	return xdr_get_opaque(xdr, &length) && length <= MAX_AUTH_BODY;
}

void rpc_call_encode(struct xdr_stream *xdr, uint32_t xid, const struct rpc_program *program,
		     uint32_t procedure)
{
	XDR_PUT(xdr, xid, CALL, RPC_VERSION, program->number, program->version, procedure,
		program->auth_flavor);
	xdr_put_opaque(xdr, program->auth_body, program->auth_length);
	XDR_PUT(xdr, NO_VERIFIER);
}

int rpc_call_decode(struct xdr_stream *xdr, struct rpc_call_header *header)
{
	*header = (struct rpc_call_header){ .xid = xdr_get32(xdr) };
	if (xdr_get32(xdr) != CALL || xdr->overrun)
		return -ENOMSG;
	if (xdr_get32(xdr) != RPC_VERSION)
		return xdr->overrun ? RPC_GARBAGE_ARGS : RPC_WRONG_RPC_VERSION;
	header->program = xdr_get32(xdr);
	header->version = xdr_get32(xdr);
	header->procedure = xdr_get32(xdr);
	if (!skip_auth(xdr))
		return RPC_GARBAGE_ARGS;
	return skip_auth(xdr) ? RPC_ACCEPTED : RPC_GARBAGE_ARGS;
}

void rpc_reply_encode(struct xdr_stream *xdr, uint32_t xid, enum rpc_verdict verdict,
		      uint32_t version)
{
	if (verdict == RPC_WRONG_RPC_VERSION)
		XDR_PUT(xdr, xid, REPLY, MSG_DENIED, RPC_MISMATCH, RPC_VERSION, RPC_VERSION);
	else
		XDR_PUT(xdr, xid, REPLY, MSG_ACCEPTED, NO_VERIFIER, verdict);
	if (verdict == RPC_NO_VERSION)
		XDR_PUT(xdr, version, version);
}

static int decode_denial(struct xdr_stream *xdr)
{
	uint32_t reason = xdr_get32(xdr);

	if (xdr->overrun || reason > AUTH_ERROR)
		return -EBADMSG;
	return reason == AUTH_ERROR ? -EACCES : -EPROTONOSUPPORT;
}

int rpc_reply_decode(struct xdr_stream *xdr, uint32_t xid)
{
	uint32_t status, verdict;

	if (xdr_get32(xdr) != xid || xdr_get32(xdr) != REPLY)
		return -EBADMSG;
	status = xdr_get32(xdr);
	if (status == MSG_DENIED)
		return decode_denial(xdr);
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
