/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the `svcrdma` source keeps of a client, for its BPF file and its loader. */
#ifndef BPF_SVCRDMA_ACCOUNT_H
#define BPF_SVCRDMA_ACCOUNT_H

#include "bpf/lib/endpoints.h"

struct svcrdma_account {
	struct endpoints ends;
	struct {
	} origin; /* its ends name it */
};

#endif
