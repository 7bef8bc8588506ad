/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "bpf/abi/endpoints.h"

#define CROWD_BURST 32 /* reads in one run of a program */
#define CROWD_BYTES 4096
#define CROWD_LATENCY_NS 100000

/* As far apart as the kernel's objects might be. */
#define CROWD_SPACING 704
#define CROWD_KEY(number) (((number) + 1) * 8192)

struct crowd_priv {
	struct endpoints ends;
	struct {
		__u32 number;
	} identity;
};
