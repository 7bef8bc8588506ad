/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the `ref` source keeps of a connection, for its BPF file and its loader. */
#ifndef BPF_REF_ACCOUNT_H
#define BPF_REF_ACCOUNT_H

#include "tracepoints/events.h"

#define CHUNK_RECORDS 96
#define CHUNK_REQUESTS 32

struct ref_account {
	struct rdmascope_identity identity;
	__u64 sequence; /* of the latest batch */
	/* Parts of a batch, in room that the kernel's allocator would give us anyway. */
	union {
		struct rdmascope_record records[CHUNK_RECORDS];
		struct rdmascope_request requests[CHUNK_REQUESTS];
	};
};

#endif
