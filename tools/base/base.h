/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What both programs need of C, and C lacks. This folder depends on no other. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, format_index + 1)))

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_S 1000000000ULL

#define EXIT_USAGE 2

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static inline struct timespec timespec_of(uint64_t ns)
{
	return (struct timespec){ (time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S) };
}

static inline uint64_t now_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

struct period {
	uint64_t from_ns, to_ns;
};

/* For qsort(). */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* The first of several such results that is not 0. */
#define FIRST_ORDER(...) \
	first_order((const int[]){ __VA_ARGS__ }, ARRAY_SIZE(((const int[]){ __VA_ARGS__ })))

static inline int first_order(const int *orders, size_t count)
{
	while (--count && !*orders)
		orders++;
	return *orders;
}

static inline uint64_t time_apart(uint64_t a_ns, uint64_t b_ns)
{
	return a_ns > b_ns ? a_ns - b_ns : b_ns - a_ns;
}

/* Stops at 0. */
static inline uint64_t time_before(uint64_t time_ns, uint64_t by_ns)
{
	return time_ns > by_ns ? time_ns - by_ns : 0;
}
