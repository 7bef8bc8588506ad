// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/trend.h"

#include <math.h>

#include "tools/base/memory.h"

#define RECENT_NS (10 * NS_PER_S)

static float mean_of(uint64_t sum_ns, uint64_t count, bool is_known)
{
	return count && is_known ? (float)sum_ns / (float)count : NAN;
}

static void sample_latency(struct trend *trend, const struct conn *conn, float *sample)
{
	struct counters gains = counters_take_gains(&trend->latest.totals, &conn->totals);
	bool has_buckets = conn_has_caps(conn, CAP(histogram));
	struct histogram gained = {};

	histogram_add(&gained, &gains);
	sample[MEASURE_mean] = mean_of(SUM(gains.duration_ns), SUM(gains.latency),
				       conn_has_caps(conn, CAP(durations)));
	sample[MEASURE_round_trip] = mean_of(gains.round_trip_ns, SUM(gains.round_trips),
					     conn_has_caps(conn, CAP(round_trip)));
	sample[MEASURE_p50] = has_buckets ? (float)histogram_quantile_ns(&gained, 0.5) : NAN;
	sample[MEASURE_p99] = has_buckets ? (float)histogram_quantile_ns(&gained, 0.99) : NAN;
}

static void mark_recent(struct trend *trend, uint64_t now)
{
	trend->latest.time_ns = now;
	if (trend->recent[1].time_ns && now < trend->recent[1].time_ns + RECENT_NS)
		return;
	trend->recent[0] = trend->recent[1].time_ns ? trend->recent[1] : trend->latest;
	trend->recent[1] = trend->latest;
}

static void sample_rates(struct trend *trend, const struct conn *conn, double seconds,
			 float *sample)
{
	const struct counters *counters = &conn->totals;
	const struct {
		uint64_t needs;
		uint64_t total;
	} rates[NR_MEASURES] = {
		[MEASURE_requests] = { CAP(requests), conn_requests(conn) },
		[MEASURE_read_bytes] = { CAP(bytes), counters->bytes[RDMASCOPE_OP_read] },
		[MEASURE_write_bytes] = { CAP(bytes), counters->bytes[RDMASCOPE_OP_write] },
		[MEASURE_posts] = { CAP(posts), SUM(counters->posts) },
		[MEASURE_completions] = { CAP(completions), conn_completions(conn) },
		[MEASURE_errors] = { CAP(errors), conn_errors(conn) },
	};

	for (int i = 0; i < NR_MEASURES; i++) {
		double gain = (double)(rates[i].total - trend->totals[i]);

		if (!rates[i].needs)
			continue;
		sample[i] =
			conn_has_caps(conn, rates[i].needs) && seconds > 0 ? gain / seconds : NAN;
		trend->totals[i] = rates[i].total;
	}
}

static void sample_conn(struct conn *conn, double seconds, uint64_t now)
{
	/* A connection that has appeared since the last sample began at 0. */
	bool has_start = seconds > 0;
	float *sample;

	if (!conn->trend)
		conn->trend = must(calloc(1, sizeof(*conn->trend)));
	sample = conn->trend->samples[conn->trend->nr_samples % TREND_LENGTH];
	conn->trend->sampled_ns[conn->trend->nr_samples % TREND_LENGTH] = now;
	sample_rates(conn->trend, conn, seconds, sample);
	sample_latency(conn->trend, conn, sample);
	mark_recent(conn->trend, now);
	for (int by = 0; by < NR_DIMENSIONS; by++)
		breakdown_sample(&conn->breakdowns[by]);
	conn->trend->nr_samples += has_start;
}

void trends_sample(struct snapshot *snapshot)
{
	uint64_t elapsed_ns = snapshot->sampled_ns ? snapshot->time_ns - snapshot->sampled_ns : 0;

	for_each_conn(conn, snapshot)
		sample_conn(conn, (double)elapsed_ns / NS_PER_S, snapshot->time_ns);
	snapshot->sampled_ns = snapshot->time_ns;
	snapshot->sample_interval_ns = elapsed_ns;
}

double trend_value(const struct conn *conn, enum measure measure, size_t back)
{
	const struct trend *trend = conn->trend;

	if (!trend || back >= trend->nr_samples || back >= TREND_LENGTH)
		return NAN;
	return trend->samples[(trend->nr_samples - 1 - back) % TREND_LENGTH][measure];
}

uint64_t trend_time_ns(const struct conn *conn, size_t back)
{
	const struct trend *trend = conn->trend;

	if (!trend || back >= trend->nr_samples || back >= TREND_LENGTH)
		return 0;
	return trend->sampled_ns[(trend->nr_samples - 1 - back) % TREND_LENGTH];
}

uint64_t trend_recent(const struct conn *conn, struct counters *gains)
{
	struct trend_mark from;

	if (!conn->trend)
		return 0;
	from = conn->trend->recent[0];
	*gains = counters_take_gains(&from.totals, &conn->trend->latest.totals);
	return SUM(gains->latency) ? conn->trend->latest.time_ns - from.time_ns : 0;
}
