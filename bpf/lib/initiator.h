/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the source of a storage target keeps of an initiator, for its BPF file and its loader. */
#ifndef BPF_LIB_INITIATOR_H
#define BPF_LIB_INITIATOR_H

#include "bpf/lib/endpoints.h"

struct initiator_account {
	struct endpoints ends;
	struct {
		char initiator[256], target[256];
	} origin;
};

#endif
