/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* For the `nvmet` source, at either level: what NVMe's commands and statuses mean. */
#pragma once

#include "bpf/target/commands.bpf.h"

#include "vmlinux/nvmet.h"

/* An opcode means one thing on the admin queue, and another on the rest. */
#define ADMIN(opcode) (0x100 | (opcode))

#define NVME_PROCEDURES(X)                        \
	X(0x02, "read")                           \
	X(0x01, "write")                          \
	X(0x00, "flush")                          \
	X(0x08, "write_zeroes")                   \
	X(0x09, "discard")                        \
	X(0x7d, "zone_append")                    \
	X(NVME_FABRICS_COMMAND, "fabrics")        \
	X(ADMIN(NVME_FABRICS_COMMAND), "fabrics") \
	X(ADMIN(0x02), "get_log_page")            \
	X(ADMIN(0x06), "identify")                \
	X(ADMIN(0x09), "set_features")            \
	X(ADMIN(0x0a), "get_features")            \
	X(ADMIN(0x18), "keep_alive")

static __always_inline __u64 procedure_of(__u32 code)
{
	NVME_PROCEDURES(RETURN_NAME_OF_CODE)
	return code >= ADMIN(0) ? CONSTANT_TEXT("other_admin") : CONSTANT_TEXT("other_io");
}

static __always_inline enum rdmascope_op op_of(__u32 code)
{
	if (code == 0x02 || code == 0x01)
		return code == 0x02 ? RDMASCOPE_OP_read : RDMASCOPE_OP_write;
	return code ? RDMASCOPE_OP_other : RDMASCOPE_OP_sync;
}

/* What Linux's host makes of each status that this target sends. */
static __always_inline __u16 errno_of(__u16 status)
{
	switch (status & 0x7ff) {
	case 0x000:
		return 0;
	case 0x001: /* invalid opcode, field and namespace */
	case 0x002:
	case 0x00b:
		return EOPNOTSUPP;
	case 0x080: /* out of range */
		return EREMOTEIO;
	case 0x081: /* capacity exceeded */
		return ENOSPC;
	case 0x083: /* reservation conflict */
		return EBADE;
	case 0x286: /* access denied, which stands for a medium error */
		return ENODATA;
	default:
		return EIO;
	}
}

/* To an admin command, or to an optional one that the target lacks, "no" is an answer. */
static __always_inline __u16 failure_of(__u32 code, __u16 err)
{
	return code >= ADMIN(0) || (op_of(code) == RDMASCOPE_OP_other && err == EOPNOTSUPP) ? 0
											    : err;
}

struct answer {
	__u64 req;
	__u32 code, nsid, bytes;
	__u16 status;
};

/* By ANA. The host sends it again on another path, or later, and it is counted then. */
static __always_inline bool is_for_other_path(const struct answer *answer)
{
	return (answer->status & 0x7ff) >= 0x301 && (answer->status & 0x7ff) <= 0x303;
}

/* A command that could not be parsed has had no start, and took no time to speak of. */
static __always_inline int count_answer(struct conn_stats *stats, const struct answer *answer)
{
	struct ending ending = { .request = { .op = op_of(answer->code), .bytes = answer->bytes } };
	struct timestamp start = {};

	commands_take(answer->req, &start);
	if (!stats || answer->code == ADMIN(NVME_ASYNC_EVENT_REQUEST) || is_for_other_path(answer))
		return 0;
	ending.request.status = failure_of(answer->code, errno_of(answer->status));
	ending.rq_owner.procedure = procedure_of(answer->code);
	if (ending.request.op != RDMASCOPE_OP_other)
		ending.rq_owner.volume = answer->nsid;
	command_count(stats, &ending, start.serial == stats->serial ? start.time_ns : 0);
	return 0;
}

/* Until its Connect command has succeeded, a queue has no controller. @id may be 0. */
__noinline int connect_failed(__u64 id, __u32 status)
{
	struct cause cause = cause_of_nvme_connect(status);

	return id ? initiator_refused(initiator_open(id, id), &cause) : 0;
}

/*
 * A command ends in a task, in a softirq or in its disk's interrupt, and the kernel skips a program
 * that interrupts itself. So a second one follows @answered, for a command that it has not taken.
 */
#define ON_ANSWER(kind, answered)                                        \
	SEC(kind "/nvmet_req_complete")                                  \
	int lead_##answered(const __u64 *args)                           \
	{                                                                \
		return answered(args);                                   \
	}                                                                \
	SEC(kind "/nvmet_req_complete")                                  \
	int shared_missed_##answered(const __u64 *args)                  \
	{                                                                \
		if (likely(!commands_find(address_of((void *)args[0])))) \
			return 0;                                        \
		__sync_fetch_and_add(&health.misses_made_good, 1);       \
		return answered(args);                                   \
	}
