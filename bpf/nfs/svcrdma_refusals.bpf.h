/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * For the `svcrdma` source: a call that the server refuses, as for a stale handle or a read-only
 * export. It never reaches the file, and so none of the hooks that tell its op.
 */
#pragma once

#include "bpf/nfs/svcrdma_procedures.bpf.h"

#include "bpf/nfs/answers.bpf.h"

/* RFC 1813, 8881 and 7862 */
enum {
	NFSERR_NAMETOOLONG = 63,
	NFSERR_DQUOT = 69,
	NFSERR_STALE = 70,
	NFSERR_BADHANDLE = 10001,
	NFSERR_SERVERFAULT = 10006
};
enum { NFS3PROC_READ = 6, NFS3PROC_WRITE = 7, NFS3PROC_COMMIT = 21 };

/* As the client has it. The statuses from 10000 on mostly ask it to recover, or to try again. */
static __always_inline __u16 errno_of_status(__u32 status)
{
	switch (status) {
	case NFSERR_NAMETOOLONG:
		return ENAMETOOLONG;
	case NFSERR_DQUOT:
		return EDQUOT;
	case NFSERR_STALE:
		return ESTALE;
	case NFSERR_BADHANDLE:
		return EBADHANDLE;
	case NFSERR_SERVERFAULT:
		return EREMOTEIO;
	default:
		return status < NFSERR_BADHANDLE ? status : 0;
	}
}

static __always_inline enum rdmascope_op op_of_procedure(__u32 procedure)
{
	if (procedure == NFS3PROC_READ)
		return RDMASCOPE_OP_read;
	if (procedure == NFS3PROC_WRITE)
		return RDMASCOPE_OP_write;
	return procedure == NFS3PROC_COMMIT ? RDMASCOPE_OP_sync : RDMASCOPE_OP_other;
}

/* A stale handle fails the PUTFH, so the operation that failed need not be the one that counts. */
static __always_inline enum rdmascope_op op_of_compound(const struct svc_rqst *rqst)
{
	struct operation chief = {};
	__u32 number;

	find_main_operation(&chief, address_of(rqst->rq_argp));
	number = chief.number;
	if (number == NFS4_OP_READ || number == NFS4_OP_READ_PLUS)
		return RDMASCOPE_OP_read;
	if (number == NFS4_OP_WRITE)
		return RDMASCOPE_OP_write;
	return number == NFS4_OP_COMMIT ? RDMASCOPE_OP_sync : RDMASCOPE_OP_other;
}

/* Each result of version 3 begins with its status, and that of procedure 0 is empty. */
static __always_inline __u32 status_of(const struct svc_rqst *rqst, bool is_of_compound)
{
	__be32 status = 0;

	if (is_of_compound)
		status = FAST_READ((struct nfsd4_compoundres *)rqst->rq_resp, cstate.status);
	else if (rqst->rq_prog == NFS_PROGRAM && rqst->rq_vers == 3 && rqst->rq_proc)
		status = FAST_LOAD((const __be32 *)rqst->rq_resp);
	return bpf_ntohl(status);
}

static __always_inline void record_refusal(struct rdmascope_request *request,
					   const struct svc_rqst *rqst, bool is_of_compound)
{
	__u32 status = status_of(rqst, is_of_compound);

	if (likely(!status))
		return;
	request->op = is_of_compound ? op_of_compound(rqst) : op_of_procedure(rqst->rq_proc);
	request->status = errno_of_status(status);
	if (!is_failure(request->status, request->op))
		request->status = 0;
}

/* Returns a note on the failure. The server cannot tell a client's mounts apart. */
static __always_inline __u8 judge_refusal(struct conn_stats *stats,
					  struct rdmascope_request *request)
{
	__u8 note = NOTE_none;

	if (unlikely(request->status) && refuses_file(request->status, request->op))
		note = refusals_add(&stats->priv.refusals, 0, false);
	else
		refusals_end(&stats->priv.refusals, 0);
	if (note && request->op == RDMASCOPE_OP_other)
		request->status = 0;
	return note;
}
