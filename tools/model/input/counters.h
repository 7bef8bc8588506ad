/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The list of bpf/abi/counters.h, for code that treats every counter alike. */
#pragma once

#include "tools/model/input/caps.h"

struct counter_field {
	const char *name;     /* NULL ends the table */
	size_t first, length; /* in struct counters, seen as the array that it is */
	/* Of a plain one: */
	uint64_t caps;
	const char *metric, *help;
};

extern const struct counter_field counter_fields[];

/* NULL if there is none of that name. */
const struct counter_field *counter_field_find(const char *name);

/* The sum of its elements. */
uint64_t counter_value(const struct counters *counters, const struct counter_field *field);

void counters_add(struct counters *total, const struct counters *more);

/* Returns what @now has gained on @taken, and brings that up to it. A fall is no gain. */
struct counters counters_take_gains(struct counters *taken, const struct counters *now);

static inline uint64_t take_gain(__u64 *taken, uint64_t now)
{
	uint64_t gain = now > *taken ? now - *taken : 0;

	*taken += gain;
	return gain;
}

static inline uint64_t sum(const void *array, size_t count)
{
	const uint64_t __attribute__((may_alias)) *values = array;
	uint64_t total = 0;

	while (count--)
		total += *values++;
	return total;
}

/* Of a counter array, in one or two dimensions. */
#define SUM(array) sum(array, sizeof(array) / (sizeof(__u64)))

struct histogram {
	__u64 buckets[NR_BUCKETS];
};

/* The last bucket has no limit. */
static inline uint64_t bucket_limit_ns(int bucket)
{
	return NS_PER_US << bucket;
}

/* Adds the requests of every op. */
void histogram_add(struct histogram *histogram, const struct counters *counters);

/* Interpolated within its bucket, as Prometheus does. NAN if the histogram is empty. */
double histogram_quantile_ns(const struct histogram *histogram, double quantile);
