/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the `ref` source keeps of a connection, for its BPF file and its loader. */
#pragma once

#include "bpf/abi/request_owner.h"
#include "tracepoints/events.h"

#define CHUNK_RECORDS 96
#define CHUNK_REQUESTS 24

/* The latency bucket of an op's latest good request, which holds @span_ns from @least_ns on. */
struct usual_bucket {
	__u32 least_ns, span_ns, bucket;
};

struct ref_priv {
	struct rdmascope_identity identity;
	__u64 sequence; /* of the latest batch */
	__u32 flags;	/* of the batch that brought the identity */
	__u32 device;	/* device_hash() */
	struct request_owner rq_owner;
	struct usage usage[RDMASCOPE_NR_OPS]; /* in the batch that is being read */
	struct usual_bucket usual[RDMASCOPE_NR_OPS];
	/* Parts of a batch, in room that the kernel's allocator would give us anyway. */
	union {
		struct rdmascope_record records[CHUNK_RECORDS];
		struct rdmascope_request requests[CHUNK_REQUESTS];
	};
};
