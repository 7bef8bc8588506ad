/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the library needs of C, and C lacks. */
#ifndef DATAPATH_BASE_H
#define DATAPATH_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* For work that only a tracer needs. Inlined, it would cost its caller even while nobody observes.
 */
#define OUT_OF_LINE __attribute__((noinline))

#define NS_PER_MS 1000000ULL
#define NS_PER_S 1000000000ULL

static inline uint64_t datapath_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

#endif
