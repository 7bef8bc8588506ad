/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A buffer for what does not fit inline. It only grows, so that a steady load allocates nothing. */
#ifndef DATAPATH_SCRATCH_H
#define DATAPATH_SCRATCH_H

#include "datapath/fabric/fabric.h"

struct rpc_scratch {
	char *addr;
	size_t size;
	struct fabric_mem *mem; /* whoever destroys the endpoint clears this */
};

/* What a request for @size bytes allocates. */
size_t rpc_scratch_size(size_t size);

/* Makes at least @size bytes, registered with @ep. Growing loses the contents. */
int rpc_scratch_reserve(struct rpc_scratch *scratch, struct fabric_ep *ep, size_t size);

/* After the endpoint has gone. */
void rpc_scratch_free(struct rpc_scratch *scratch);

#endif
