// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/load/results.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <sys/param.h>

#include "tools/base/text.h"
#include "tools/base/units.h"

void results_merge(struct results *sum, const struct results *part)
{
	if (!sum->surprises) {
		sum->surprise_status = part->surprise_status;
		sum->surprise_expected = part->surprise_expected;
	}
	sum->requests += part->requests;
	sum->failed += part->failed;
	sum->bytes += part->bytes;
	sum->reconnects += part->reconnects;
	sum->surprises += part->surprises;
	sum->max_latency_ns = MAX(sum->max_latency_ns, part->max_latency_ns);
	for (int i = 0; i < NR_FAULTS; i++)
		sum->struck[i] += part->struck[i];
	for (int i = 0; i < LATENCY_BUCKETS; i++)
		sum->latencies[i] += part->latencies[i];
}

static uint64_t bucket_end(unsigned int bucket)
{
	unsigned int shift = MAX(bucket >> LATENCY_SUB_BITS, 1) - 1;

	return ((uint64_t)(bucket - (shift << LATENCY_SUB_BITS) + 1) << shift) - 1;
}

double results_percentile(const struct results *results, double fraction)
{
	uint64_t seen = 0;

	for (unsigned int i = 0; i < LATENCY_BUCKETS; i++) {
		seen += results->latencies[i];
		if (seen && (double)seen >= fraction * (double)results->requests)
			return (double)MIN(bucket_end(i), results->max_latency_ns);
	}
	return NAN;
}

void results_print_rates(uint64_t requests, uint64_t bytes, uint64_t elapsed_ns)
{
	double seconds = (double)elapsed_ns / NS_PER_S;

	printf("requests    %" PRIu64 " in %s, %s/s\n", requests,
	       human_duration((double)elapsed_ns).text,
	       human_count((double)requests / seconds).text);
	printf("payload     %s, %s/s\n", human_bytes((double)bytes).text,
	       human_bytes((double)bytes / seconds).text);
}

static void print_load(const struct load_options *options)
{
	printf("load        %s", load_op_names[options->op]);
	if (options->op != LOAD_NULL)
		printf(" of %s", human_bytes((double)options->size).text);
	printf(", depth %" PRIu64 ", %" PRIu64 " connection%s on %s\n", options->depth,
	       options->conns, plural(options->conns), options->verbs ? "verbs" : "soft");
}

static void print_latency(const struct results *results)
{
	static const double percents[] = { 50, 90, 99, 99.9 };

	printf("latency     ");
	for (size_t i = 0; i < ARRAY_SIZE(percents); i++)
		printf("p%g %s, ", percents[i],
		       human_duration(results_percentile(results, percents[i] / 100)).text);
	printf("max %s\n", human_duration(results_percentile(results, 1)).text);
}

static void print_faults(const struct results *results, const struct fault_schedule *schedule)
{
	const char *separator = "planted     ";

	for (int id = 0; id < NR_FAULTS; id++) {
		if (fault_schedule_has(schedule, id)) {
			printf("%s%" PRIu64 " %s", separator, results->struck[id],
			       fault_kinds[id].name);
			separator = ", ";
		}
	}
	putchar('\n');
}

void results_print(const struct results *results, const struct load_options *options,
		   uint64_t elapsed_ns)
{
	print_load(options);
	results_print_rates(results->requests, results->bytes, elapsed_ns);
	print_latency(results);
	if (options->faults.nr_rules)
		print_faults(results, &options->faults);
	if (results->failed)
		printf("failed      %" PRIu64 "%s\n", results->failed,
		       results->surprises ? "" : ", as planted");
	if (results->reconnects)
		printf("reconnects  %" PRIu64 "\n", results->reconnects);
}
