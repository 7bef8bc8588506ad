// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "datapath/rpc/budget.h"

#include <errno.h>

int rpc_budget_reserve(struct rpc_budget *budget, struct rpc_scratch *scratch, struct fabric_ep *ep,
		       size_t size)
{
	size_t before = scratch->size, needed = rpc_scratch_size(size);
	int err;

	if (needed > before && !rpc_budget_allows(budget, needed - before))
		return -ENOBUFS;
	err = rpc_scratch_reserve(scratch, ep, size);
	budget->used = budget->used - before + scratch->size;
	return err;
}

void rpc_budget_trim(struct rpc_budget *budget, struct rpc_scratch *scratch, struct fabric_ep *ep)
{
	if (budget->used <= budget->limit / 2)
		return;
	if (scratch->mem)
		ep_call(ep, mem_deregister, scratch->mem);
	rpc_budget_free(budget, scratch);
}

void rpc_budget_free(struct rpc_budget *budget, struct rpc_scratch *scratch)
{
	budget->used -= scratch->size;
	rpc_scratch_free(scratch);
}
