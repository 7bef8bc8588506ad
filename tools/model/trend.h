/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a row did from one sample to the next. Only `top` pays for this. */
#ifndef MODEL_TREND_H
#define MODEL_TREND_H

#include "tools/model/latency.h"
#include "tools/model/snapshot.h"

#define TREND_LENGTH 60

enum measure {
	MEASURE_requests,
	MEASURE_read_bytes,
	MEASURE_write_bytes,
	MEASURE_posts,
	MEASURE_completions,
	MEASURE_errors,
	NR_RATES, /* those above are per second */
	MEASURE_p50 = NR_RATES,
	MEASURE_p99,
	NR_MEASURES,
};

struct trend {
	uint64_t totals[NR_RATES];
	struct histogram histogram;
	uint64_t nr_samples;
	float samples[TREND_LENGTH][NR_MEASURES];
};

/* After a refresh. The first call only sets the starting point. */
void trends_sample(struct snapshot *snapshot);

/* Counting back from the latest sample. NAN if there is none, or the source cannot see it. */
double trend_value(const struct row *row, enum measure measure, size_t back);

#endif
