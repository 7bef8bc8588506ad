/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The arrays that the tool maps. See slots.bpf.h and breakdown_percpu.bpf.h. */
#pragma once

#include "bpf/abi/counters.h"
#include "bpf/abi/request_owner.h"

#define ON_OWN_CACHE_LINES __attribute__((aligned(64)))

#define NR_SLOTS 64 /* the bits of health.seats_taken */

/* What one CPU has counted for the stats entry in one slot. They lie by CPU, and then by slot. */
struct percpu_counters {
	struct counters counters;
	__u64 acked_ns;		     /* as in struct gauges */
	__u64 trip_period, nr_trips; /* see may_time_trip() */
} ON_OWN_CACHE_LINES;

#define PERCPU_ENTRY_BITS 8
#define PERCPU_ENTRIES (1 << PERCPU_ENTRY_BITS) /* of each CPU */

struct percpu_entry {
	__u64 is_taken;
	struct breakdown_key key;
	struct breakdown_value value;
} ON_OWN_CACHE_LINES;
