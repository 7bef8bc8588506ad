/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The arrays that the tool maps into its memory. slots.bpf.h and breakdown_percpu.bpf.h say how
 * they work. */
#ifndef BPF_ABI_SLOTS_H
#define BPF_ABI_SLOTS_H

#include "bpf/abi/counters.h"
#include "bpf/abi/request_owner.h"

#define ON_OWN_CACHE_LINES __attribute__((aligned(64)))

#define NR_SEATS 64 /* the bits of health.seats_taken */

/* What one CPU has counted for the account in one seat. They lie by CPU, and then by seat. */
struct lane {
	struct counters counters;
	__u64 acked_ns; /* as in struct gauges */
} ON_OWN_CACHE_LINES;

#define SHARE_LANE_BITS 8
#define SHARE_LANES (1 << SHARE_LANE_BITS) /* of each CPU */

struct share_lane {
	__u64 is_taken;
	struct share_key key;
	struct share share;
} ON_OWN_CACHE_LINES;

#endif
