// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/fleet/series.h"

#include <math.h>
#include <sys/param.h>

#include "tools/base/memory.h"

/* A series may begin a point for a change at one refresh in eight, and can save those up. */
#define SPARE_PER_REFRESH 0.125
#define MOST_SPARE 64

/* The seconds of a point are rounded. */
#define ROUNDING_NS (50 * NS_PER_MS)

double workload_mean_ns(const struct workload *workload)
{
	return workload->timed > 0 ? workload->duration_ns / workload->timed : NAN;
}

void workload_add(struct workload *sum, const struct workload *more, double share)
{
	sum->seconds += (float)share * more->seconds;
	sum->requests += (float)share * more->requests;
	sum->bytes += (float)share * more->bytes;
	sum->errors += (float)share * more->errors;
	sum->timed += (float)share * more->timed;
	sum->duration_ns += (float)share * more->duration_ns;
	sum->trips += (float)share * more->trips;
	sum->trip_ns += (float)share * more->trip_ns;
	if (share > 0)
		sum->longest_ns = MAX(sum->longest_ns, more->longest_ns);
}

uint64_t point_start_ns(const struct point *point)
{
	double length_ns = fmin((double)point->workload.seconds * NS_PER_S, (double)INT64_MAX);

	return point->end_ns - MIN(point->end_ns, (uint64_t)length_ns);
}

double point_share(const struct point *point, uint64_t from_ns, uint64_t to_ns)
{
	uint64_t start_ns = point_start_ns(point);

	from_ns = MAX(from_ns, start_ns);
	to_ns = MIN(to_ns, point->end_ns);
	if (start_ns == point->end_ns)
		return from_ns == to_ns;
	return to_ns > from_ns ? (double)(to_ns - from_ns) / (double)(point->end_ns - start_ns) : 0;
}

static bool is_idle(const struct workload *workload)
{
	return !workload_work(workload) && !workload->errors && !workload->longest_ns;
}

static bool is_near(double a, double b)
{
	return !(a > 2 * b || b > 2 * a);
}

static bool is_alike(const struct point *a, const struct point *b)
{
	const struct workload *one = &a->workload, *other = &b->workload;

	return a->tenant == b->tenant && !one->errors == !other->errors &&
	       is_near(workload_work(one) * other->seconds, workload_work(other) * one->seconds) &&
	       is_near(workload_mean_ns(one), workload_mean_ns(other)) &&
	       is_near(fmax(one->longest_ns, NS_PER_S / 2.0),
		       fmax(other->longest_ns, NS_PER_S / 2.0));
}

static bool may_extend(struct series *series, const struct point *point, double most_seconds)
{
	const struct point *last = &series->points[series->count - 1];

	if (point_start_ns(point) > last->end_ns + ROUNDING_NS || point->end_ns < last->end_ns)
		return false;
	if (is_idle(&last->workload) && is_idle(&point->workload))
		return true;
	if (last->workload.seconds + point->workload.seconds > most_seconds)
		return false;
	if (series->spare_points < 1 || is_alike(last, point))
		return true;
	series->spare_points--;
	return false;
}

static void extend(struct point *last, const struct point *point)
{
	uint64_t start_ns = point_start_ns(last);

	workload_add(&last->workload, &point->workload, 1);
	last->end_ns = point->end_ns;
	last->workload.seconds = (float)((double)(last->end_ns - start_ns) / NS_PER_S);
	last->has_pause |= point->has_pause;
	if (last->tenant == point->tenant) {
		last->tenant_work += point->tenant_work;
	} else if (last->tenant_work < point->tenant_work) {
		last->tenant = point->tenant;
		last->tenant_work = point->tenant_work;
	}
}

void series_add(struct series *series, const struct point *point, double most_seconds)
{
	series->spare_points = series->count
				       ? MIN(series->spare_points + SPARE_PER_REFRESH, MOST_SPARE)
				       : MOST_SPARE;
	if (series->count && may_extend(series, point, most_seconds))
		extend(&series->points[series->count - 1], point);
	else
		*array_append(series->points, series->count) = *point;
}

const struct point *series_find(const struct series *series, uint64_t time_ns)
{
	size_t low = 0, high = series->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (series->points[middle].end_ns > time_ns)
			high = middle;
		else
			low = middle + 1;
	}
	return low < series->count ? &series->points[low] : NULL;
}

struct workload series_sum(const struct series *series, uint64_t from_ns, uint64_t to_ns)
{
	struct workload sum = {};
	float errors = 0;

	for_each_point(point, series, from_ns, to_ns) {
		workload_add(&sum, &point->workload, point_share(point, from_ns, to_ns));
		errors += point->end_ns <= to_ns ? point->workload.errors : 0;
	}
	sum.errors = errors;
	return sum;
}

bool series_has_work(const struct series *series, uint64_t from_ns, uint64_t to_ns)
{
	size_t working = 0, all = 0;

	for_each_point(point, series, from_ns, to_ns) {
		bool is_within = point_start_ns(point) >= from_ns && point->end_ns <= to_ns;

		if (is_within && workload_work(&point->workload))
			return true;
		working += !point->has_pause;
		all++;
	}
	return all && working == all;
}

struct latency {
	double mean_ns, seconds;
};

static int compare_latencies(const void *a, const void *b)
{
	return COMPARE(((const struct latency *)a)->mean_ns, ((const struct latency *)b)->mean_ns);
}

double series_median_latency_ns(const struct series *series, uint64_t from_ns, uint64_t to_ns)
{
	struct latency *all = NULL;
	double seconds = 0, median_ns = NAN;
	size_t count = 0;

	for_each_point(point, series, from_ns, to_ns) {
		struct latency it = { workload_mean_ns(&point->workload),
				      point->workload.seconds *
					      point_share(point, from_ns, to_ns) };

		if (isnan(it.mean_ns))
			continue;
		*array_append(all, count) = it;
		seconds += it.seconds;
	}
	if (all)
		qsort(all, count, sizeof(*all), compare_latencies);
	seconds /= 2;
	for (size_t i = 0; i < count && seconds > 0; i++) {
		median_ns = all[i].mean_ns;
		seconds -= all[i].seconds;
	}
	free(all);
	return median_ns;
}
