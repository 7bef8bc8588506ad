/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What rdmascope-load says to a server. The load chooses each request's operation and offset, owns
 * its buffer, and fills and verifies it. A workload only puts that into an RPC program's words.
 *
 * Every workload acts on one object, whose byte at offset N is always pattern[N]. A write carries
 * pattern[offset .. offset + size) and a read must return just that, so requests may overlap in any
 * order. Offsets are multiples of 4096 and differ between two uses of a buffer, and the pattern
 * does not repeat, so stale or misplaced data shows.
 */
#pragma once

#include "datapath/rpc/client.h"

enum load_op { LOAD_NULL, LOAD_READ, LOAD_WRITE, LOAD_MIX };

/* One run's object. It is constant between set_up() and tear_down(), and all threads read it. */
struct workload_target {
	const char *host;   /* as typed, without brackets; NULL if the server is in this process */
	const char *export; /* for NFS */
	struct sockaddr_storage address; /* of the RDMA service */
	enum load_op op;
	uint32_t size;	     /* of each read and write; may be 0 */
	const char *pattern; /* @extent bytes */
	size_t extent;	     /* no request reaches beyond it */

	/* For set_up() to fill in. */
	struct rpc_program program;
	void *state;
};

struct workload_io {
	struct rpc_call call;
	const struct workload_target *target;
	uint64_t offset;
	uint32_t hold_ms; /* how long the server is to hold its first reply; only if can_hold */
};

struct workload {
	/*
	 * Both run in the main thread while no connection exists, and may block. On failure they
	 * complain() in one line and return a negative errno. After set_up(), unless the operation
	 * is null or write, the object holds the whole pattern. tear_down() follows every set_up()
	 * that succeeded, also after a signal or a failed run; it may be NULL.
	 */
	int (*set_up)(struct workload_target *target);
	int (*tear_down)(struct workload_target *target);
	/*
	 * By enum load_op. A read's decode() calls rpc_call_take_payload(), after which the load
	 * checks the length and every byte. A write's decode() fails unless all was written.
	 */
	struct rpc_procedure procedures[LOAD_MIX];
	bool can_hold;
};

static inline struct workload_io *workload_io_of(struct rpc_call *call)
{
	return container_of(call, struct workload_io, call);
}

extern const struct workload workload_pattern; /* served by rdmascope-load itself */
extern const struct workload workload_nfs;     /* NFSv3, on a scratch file */
