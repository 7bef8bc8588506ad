/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What a connection did over a whole recording. Refreshes that are alike share one point, so that
 * a night of hundreds of hosts fits in memory, and each change keeps its exact time.
 */
#pragma once

#include "tools/model/input/breakdown.h"

struct workload {
	float seconds, requests, bytes, errors;
	float timed, duration_ns; /* the requests whose durations are known, and the sum of those */
	float trips, trip_ns;
	float longest_ns; /* of any request, whether or not it has ended */
};

struct point {
	uint64_t end_ns; /* Unix time */
	struct workload workload;
	float tenant_work;  /* see workload_work() */
	const char *tenant; /* the busiest, or NULL. It points into the host's breakdowns. */
	bool has_pause;	    /* some refresh in it saw no work done, or may have */
};

struct series {
	struct point *points;
	size_t count;
	float spare_points; /* for changes, of which a bursty load has too many to keep */
};

/* One measure for streams and for small requests: bytes, with each request as 16 KiB more. */
static inline double work_of(double requests, double bytes)
{
	return bytes + 16384 * requests;
}

static inline double workload_work(const struct workload *workload)
{
	return work_of(workload->requests, workload->bytes);
}

static inline double sums_work(const struct sums *sums)
{
	return work_of((double)sums->requests, (double)(sums->read_bytes + sums->write_bytes));
}

/* NAN without a request. */
double workload_mean_ns(const struct workload *workload);
void workload_add(struct workload *sum, const struct workload *more, double share);

uint64_t point_start_ns(const struct point *point);
/* The part of it that lies in that period, from 0 to 1. */
double point_share(const struct point *point, uint64_t from_ns, uint64_t to_ns);

/* Adds one refresh. No point with any activity grows beyond @most_seconds. */
void series_add(struct series *series, const struct point *point, double most_seconds);

/* The first point that ends after @time_ns. */
const struct point *series_find(const struct series *series, uint64_t time_ns);

#define for_each_point(it, series, from_ns, to_ns)                  \
	for (const struct point *it = series_find(series, from_ns); \
	     it && it < (series)->points + (series)->count && point_start_ns(it) <= (to_ns); it++)

/* Its seconds are those that were recorded. Errors are not divided, and count at a point's end. */
struct workload series_sum(const struct series *series, uint64_t from_ns, uint64_t to_ns);

/* Is it certain that work was done in that period, or at each refresh that touches it? */
bool series_has_work(const struct series *series, uint64_t from_ns, uint64_t to_ns);

/* The mean latency that was exceeded for half of the time with requests. NAN without any. */
double series_median_latency_ns(const struct series *series, uint64_t from_ns, uint64_t to_ns);
