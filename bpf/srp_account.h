/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the `srp` source keeps of a target port, for its BPF file and its loader. */
#ifndef BPF_SRP_ACCOUNT_H
#define BPF_SRP_ACCOUNT_H

#include "bpf/lib/endpoints.h"

struct srp_account {
	struct endpoints ends;
	struct {
		__u64 id_ext;
		__u64 host_number;
	} origin;
};

#endif
