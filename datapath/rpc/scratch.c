// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "datapath/rpc/scratch.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#define GRANULE 4096

size_t rpc_scratch_size(size_t size)
{
	return roundup(MAX(size, 1), GRANULE);
}

int rpc_scratch_reserve(struct rpc_scratch *scratch, struct fabric_ep *ep, size_t size)
{
	if (!scratch->addr || size > scratch->size) {
		if (scratch->mem)
			ep_call(ep, mem_deregister, scratch->mem);
		rpc_scratch_free(scratch);
		size = rpc_scratch_size(size);
		scratch->addr = aligned_alloc(GRANULE, size);
		if (!scratch->addr)
			return -ENOMEM;
		scratch->size = size;
	}
	if (scratch->mem)
		return 0;
	return ep_call(ep, mem_register, scratch->addr, scratch->size, &scratch->mem);
}

void rpc_scratch_free(struct rpc_scratch *scratch)
{
	free(scratch->addr);
	*scratch = (struct rpc_scratch){};
}
