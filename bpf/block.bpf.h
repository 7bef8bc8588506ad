/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Requests of the block layer. A driver's hook begins one, and the block layer ends it: only that
 * knows whether a failure is final, and which errno the application gets.
 */
#ifndef BPF_BLOCK_BPF_H
#define BPF_BLOCK_BPF_H

#include "bpf/flights.bpf.h"

#include "vmlinux/block.h"

static bool flight_is_live(__u64 request)
{
	return BPF_CORE_READ((struct request *)request, mq_hctx);
}

static __always_inline const struct request *request_before(const void *driver_part)
{
	return driver_part - bpf_core_type_size(struct request);
}

static __always_inline enum rdmascope_op op_of(__u32 cmd_flags)
{
	switch (cmd_flags & REQ_OP_MASK) {
	case REQ_OP_READ:
		return RDMASCOPE_OP_read;
	case REQ_OP_WRITE:
		return RDMASCOPE_OP_write;
	case REQ_OP_FLUSH:
		return RDMASCOPE_OP_sync;
	default:
		return RDMASCOPE_OP_other;
	}
}

/* Each time that the driver is handed the request. */
static __always_inline void block_dispatched(const struct account *account, __u64 request,
					     __u32 cmd_flags, __u64 start_time_ns)
{
	struct flight flight = { .key = account->key, .op = op_of(cmd_flags) };
	struct flight *known = flight_find(request);

	if (known && known->key == flight.key &&
	    (!start_time_ns || known->start_ns == start_time_ns)) {
		known->explained = false;
		return;
	}
	flight.sent_ns = bpf_ktime_get_ns();
	flight.start_ns =
		start_time_ns && start_time_ns < flight.sent_ns ? start_time_ns : flight.sent_ns;
	flight_begin(request, &flight);
}

/* blk_status_to_errno(). Before 5.16 the tracepoint had done that for us. */
static __always_inline __u16 errno_of(int status)
{
	static const __u8 errnos[] = { 0,	  EOPNOTSUPP, ETIMEDOUT, ENOSPC, ENOLINK,
				       EREMOTEIO, EBADE,      ENODATA,	 EILSEQ, ENOMEM };
	__u64 index = (__u32)status;

	if (status < 0)
		return -status;
	barrier_var(index);
	return index < sizeof(errnos) ? errnos[index] : EIO;
}

/* This fires for every disk of the host. Those of others cost one look-up. */
SEC("tp_btf/block_rq_complete")
int BPF_PROG(block_completed, const struct request *request, int status, __u32 bytes)
{
	struct flight *flight = flight_find((__u64)request);

	if (!flight)
		return 0;
	flight->bytes = flight->op <= RDMASCOPE_OP_write ? bytes : 0;
	/* To a command that is passed through, such as a probe for a feature, "no" is an answer. */
	if ((request->cmd_flags & REQ_OP_MASK) >= REQ_OP_DRV_IN)
		status = 0;
	flight_end((__u64)request, flight, errno_of(status));
	return 0;
}

#endif
