/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a load has done, and the report made of it. */
#pragma once

#include "tools/load/options.h"

/* Each doubling of the latency is cut into 32 buckets, so a percentile is within about 3%. */
#define LATENCY_SUB_BITS 5
#define LATENCY_BUCKETS ((64 - LATENCY_SUB_BITS + 1) << LATENCY_SUB_BITS)

struct results {
	uint64_t requests; /* ended, well or not */
	uint64_t failed;
	uint64_t bytes;
	uint64_t reconnects;
	uint64_t struck[NR_FAULTS];
	uint64_t surprises;			/* requests that did not end as their faults say */
	int surprise_status, surprise_expected; /* of the first */
	uint64_t max_latency_ns;
	uint64_t latencies[LATENCY_BUCKETS];
};

static inline void results_latency(struct results *results, uint64_t ns)
{
	int shift = 63 - LATENCY_SUB_BITS - __builtin_clzll(ns | 1 << LATENCY_SUB_BITS);

	results->latencies[((uint64_t)shift << LATENCY_SUB_BITS) + (ns >> shift)]++;
	if (ns > results->max_latency_ns)
		results->max_latency_ns = ns;
}

void results_merge(struct results *sum, const struct results *part);

/* The latency that @fraction of the requests did not exceed; NAN if there was none. */
double results_percentile(const struct results *results, double fraction);

void results_print_rates(uint64_t requests, uint64_t bytes, uint64_t elapsed_ns);
void results_print(const struct results *results, const struct load_options *options,
		   uint64_t elapsed_ns);
