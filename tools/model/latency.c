// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/latency.h"

#include <math.h>

void histogram_add(struct histogram *histogram, const struct counters *counters)
{
	for (int op = 0; op < RDMASCOPE_NR_OPS; op++)
		for (int bucket = 0; bucket < NR_BUCKETS; bucket++)
			histogram->buckets[bucket] += counters->latency[op][bucket];
}

double histogram_quantile_ns(const struct histogram *histogram, double quantile)
{
	double rank = quantile * (double)SUM(histogram->buckets), floor_ns = 0;

	if (rank <= 0)
		return NAN;
	for (int bucket = 0; bucket < NR_BUCKETS - 1; bucket++) {
		double count = (double)histogram->buckets[bucket];
		double limit_ns = (double)bucket_limit_ns(bucket);

		if (rank <= count)
			return floor_ns + (limit_ns - floor_ns) * rank / count;
		rank -= count;
		floor_ns = limit_ns;
	}
	return floor_ns;
}
