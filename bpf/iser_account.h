/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the `iser` source keeps of a session, for its BPF file and its loader. */
#ifndef BPF_ISER_ACCOUNT_H
#define BPF_ISER_ACCOUNT_H

#include "bpf/lib/endpoints.h"

struct iser_account {
	struct endpoints ends;
	struct {
		__u32 session_id, portal_port;
		char portal[64], iqn[256];
	} origin;
	__u32 is_logging_out;
};

#endif
