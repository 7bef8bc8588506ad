/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the source of a storage target keeps of an initiator, for its BPF file and its loader. */
#pragma once

#include "bpf/abi/endpoints.h"

struct initiator_priv {
	struct endpoints ends;
	struct {
		char initiator[256], target[256];
	} identity;
};
