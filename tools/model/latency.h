/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef MODEL_LATENCY_H
#define MODEL_LATENCY_H

#include "tools/model/counters.h"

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

#endif
