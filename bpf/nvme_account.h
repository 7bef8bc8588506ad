/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the `nvme` source keeps of a controller, for its BPF file and its loader. */
#ifndef BPF_NVME_ACCOUNT_H
#define BPF_NVME_ACCOUNT_H

#include "bpf/lib/endpoints.h"

struct nvme_account {
	struct endpoints ends;
	struct {
		__u32 instance; /* 1 for nvme1 */
		__u32 is_bound; /* the local address was chosen, and so tells it from others */
		char nqn[256];
	} origin;
	__u64 inaccessible_ns; /* when ANA last called one of its paths that */
};

#endif
