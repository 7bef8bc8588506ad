// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/text/charts.h"

#include <inttypes.h>
#include <sys/param.h>

#include "tools/model/input/counters.h"
#include "tools/model/input/names.h"

#define LATENCY_BAR 40
#define STAGE_BAR 14

static void chart_buckets(const struct page *page, const __u64 *buckets)
{
	int first = NR_BUCKETS, last = -1;
	uint64_t most = 0;

	for (int bucket = 0; bucket < NR_BUCKETS; bucket++) {
		if (!buckets[bucket])
			continue;
		first = MIN(first, bucket);
		last = bucket;
		most = MAX(most, buckets[bucket]);
	}
	for (int bucket = first; bucket <= last; bucket++) {
		bool is_open_ended = bucket == NR_BUCKETS - 1;
		uint64_t count = buckets[bucket];

		page_print(page, STYLE_plain, "  %-5s %6s ", is_open_ended ? "over" : "up to",
			   human_duration((double)bucket_limit_ns(bucket - is_open_ended)).text);
		page_bar(page, (double)count / (double)most, LATENCY_BAR);
		page_print(page, STYLE_plain, " %" PRIu64 "\n", count);
	}
}

void chart_latency(const struct page *page, const struct counters *counters)
{
	struct histogram histogram = {};

	histogram_add(&histogram, counters);
	chart_buckets(page, histogram.buckets);
}

void chart_round_trips(const struct page *page, const struct counters *counters)
{
	chart_buckets(page, counters->round_trips);
}

void chart_stages(const struct page *page, const struct counters *counters, uint64_t caps)
{
	double requests = (double)SUM(counters->latency),
	       total_ns = (double)SUM(counters->stage_ns);

	for (int stage = 0; stage < RDMASCOPE_NR_STAGES && total_ns > 0; stage++) {
		double stage_ns = (double)counters->stage_ns[stage];

		if (!(caps & cap_for_stage(stage)))
			continue;
		page_print(page, STYLE_plain, "  %-7s %6s ", stage_names[stage],
			   human_duration(stage_ns / requests).text);
		page_bar(page, stage_ns / total_ns, STAGE_BAR);
		page_print(page, STYLE_plain, " %3.0f%% ", 100 * stage_ns / total_ns);
		page_print(page, STYLE_dim, "%s", stage_meanings[stage]);
		page_print(page, STYLE_plain, "\n");
	}
}
