/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The bytes that every payload is cut from, and the RPC service that reads and checks them. */
#pragma once

#include "datapath/rpc/server.h"

/* Requests begin at one of this many offsets, this far apart. */
#define PATTERN_OFFSETS 31
#define PATTERN_STEP 4096

static inline size_t pattern_extent(size_t request_size)
{
	return request_size + (size_t)(PATTERN_OFFSETS - 1) * PATTERN_STEP;
}

/* The same on every host, and a longer one begins like a shorter. free() it. NULL if no memory. */
char *pattern_create(size_t extent);

/* Answers workload_pattern. */
struct rpc_service pattern_service(char *pattern, size_t extent);
