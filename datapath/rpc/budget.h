/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The memory that a server's clients can make it hold, all together. */
#ifndef DATAPATH_BUDGET_H
#define DATAPATH_BUDGET_H

#include "datapath/rpc/scratch.h"

struct rpc_budget {
	size_t used, limit;
};

static inline bool rpc_budget_allows(const struct rpc_budget *budget, size_t size)
{
	return size <= budget->limit - budget->used;
}

/* As rpc_scratch_reserve(), or -ENOBUFS. */
int rpc_budget_reserve(struct rpc_budget *budget, struct rpc_scratch *scratch, struct fabric_ep *ep,
		       size_t size);

/* @scratch is idle. It is kept for the next call, unless over half of the budget is in use. */
void rpc_budget_trim(struct rpc_budget *budget, struct rpc_scratch *scratch, struct fabric_ep *ep);

/* As rpc_scratch_free(). */
void rpc_budget_free(struct rpc_budget *budget, struct rpc_scratch *scratch);

#endif
