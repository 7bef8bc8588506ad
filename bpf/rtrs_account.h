/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the `rtrs` source keeps of a path, for its BPF file and its loader. */
#ifndef BPF_RTRS_ACCOUNT_H
#define BPF_RTRS_ACCOUNT_H

#include "bpf/lib/endpoints.h"

struct rtrs_account {
	struct endpoints ends;
	struct {
		char session[256];
	} origin;
	__u32 was_sampled;
};

#endif
