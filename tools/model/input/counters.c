// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/input/counters.h"

#include <math.h>
#include <string.h>

#define NR_COUNTERS (sizeof(struct counters) / sizeof(__u64))

#define PLACE(member) .name = #member, .first = offsetof(struct counters, member) / sizeof(__u64)
#define AS_PLAIN_FIELD(member, stored, metric_name, text) \
	{ PLACE(member), .length = 1, .caps = CAP(member), .metric = metric_name, .help = text },
#define AS_ARRAY_FIELD(member, dimensions) { PLACE(member), .length = sizeof(char dimensions) },

const struct counter_field counter_fields[] = { COUNTERS(AS_PLAIN_FIELD, AS_ARRAY_FIELD){} };

const struct counter_field *counter_field_find(const char *name)
{
	for (const struct counter_field *field = counter_fields; field->name; field++)
		if (!strcmp(field->name, name))
			return field;
	return NULL;
}

uint64_t counter_value(const struct counters *counters, const struct counter_field *field)
{
	return sum((const __u64 *)counters + field->first, field->length);
}

void counters_add(struct counters *total, const struct counters *more)
{
	for (size_t i = 0; i < NR_COUNTERS; i++)
		((__u64 *)total)[i] += ((const __u64 *)more)[i];
}

struct counters counters_take_gains(struct counters *taken, const struct counters *now)
{
	struct counters gains;

	for (size_t i = 0; i < NR_COUNTERS; i++)
		((__u64 *)&gains)[i] = take_gain((__u64 *)taken + i, ((const __u64 *)now)[i]);
	return gains;
}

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
