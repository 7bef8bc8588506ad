/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The Sends of a connection that are being timed. bpf/lib/trips.bpf.h says how. */
#ifndef BPF_LIB_TRIPS_H
#define BPF_LIB_TRIPS_H

#include <linux/types.h>

#define TRIP_SLOTS 64

struct trips {
	__u64 slots[TRIP_SLOTS];
};

#endif
