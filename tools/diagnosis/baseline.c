// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/diagnosis/baseline.h"

#include <math.h>

#define LEARNING_S 15
#define LEARNING_INTERVALS 3
#define MEMORY_S 600

/* A latency that creeps up moves the recent mean along, so it is also held to that of a day. */
#define LONG_MEMORY_S 86400
#define DAILY_VARIATION 1.5

/*
 * Page's CUSUM test, on the logarithm of the latency. An interval adds the log-likelihood ratio of
 * "three times as slow" to "as usual", shifted so that it is 0 at twice as slow. It adds or takes
 * at most INTERVAL_MOST, so no single interval decides, however bad.
 */
#define SLOW_LOG M_LN2
#define SOUGHT_LOG 1.1
#define SCORE_TO_DECIDE 14
#define INTERVAL_MOST 3
#define LONG_INTERVAL_MOST 5
#define LEAST_VARIANCE 0.09
#define REQUEST_VARIANCE 1.5 /* so that a mean of a few requests proves little */

/* For idle CPUs to wake, and for adapters to interrupt them, at both ends together. */
#define WAKE_UP_NS 200e3

#define SAME_RATE 1.1 /* a busy host delays the ends of an interval */

static bool is_learned(const struct usual *usual)
{
	return usual->seconds >= LEARNING_S && usual->intervals >= LEARNING_INTERVALS;
}

static double crowding(const struct load *load, const struct load *usual)
{
	return (load->concurrency + load->size) / (usual->concurrency + load->size);
}

static bool is_near(double ratio)
{
	return ratio > 0.5 && ratio < 2;
}

static bool is_alike(const struct load *load, const struct usual *usual)
{
	return usual->intervals && is_near(load->size / usual->load.size) &&
	       is_near(load->depth / usual->load.depth) && is_near(crowding(load, &usual->load));
}

/* An application that waits for its replies keeps the same number in flight, at whatever rate. */
static bool has_fixed_rate(const struct usual *usual)
{
	return usual->steady_share > 0.5 && usual->varying_share > 0.05;
}

/* It sends no faster than it did, so it has not chosen the queue. Bursts would leave gaps. */
static bool has_fallen_behind(const struct load *load, const struct load *mean)
{
	return load->busy > 0.9 && load->rate * load->size < SAME_RATE * mean->rate * mean->size;
}

/* The part of the depth that is its own requests. */
static double own_depth(const struct load *load)
{
	return load->rate * load->latency_ns / NS_PER_S / load->busy;
}

/* At worst, latency grows in proportion to a request's size, and to what it has to queue behind. */
static double allowed_by(const struct load *load, const struct load *mean, bool is_paced)
{
	double backlog =
		is_paced && has_fallen_behind(load, mean) ? own_depth(load) - own_depth(mean) : 0;
	double depth = (load->depth - backlog) / mean->depth;

	return mean->latency_ns * fmax(1, load->size / mean->size) *
		       fmax(1, fmax(depth, crowding(load, mean))) +
	       (load->busy < mean->busy / 2 ? WAKE_UP_NS : 0);
}

static struct expected expected_of(const struct load *load, const struct usual *usual)
{
	double recent_ns = allowed_by(load, &usual->load, has_fixed_rate(usual));
	double daily_ns =
		usual->daily.latency_ns
			? DAILY_VARIATION * allowed_by(load, &usual->daily, has_fixed_rate(usual))
			: INFINITY;

	return daily_ns < recent_ns ? (struct expected){ usual->daily.latency_ns, daily_ns }
				    : (struct expected){ usual->load.latency_ns, recent_ns };
}

static double allowed_ns(const struct load *load, const struct usual *usual)
{
	return expected_of(load, usual).allowed_ns;
}

/* A load like this one if it is known, or else the one that allows least. */
static const struct usual *reference(const struct baseline *baseline, const struct load *load)
{
	const struct usual *best = NULL;

	for (const struct usual *it = baseline->usuals; it < baseline->usuals + BASELINE_LOADS;
	     it++) {
		if (!is_learned(it))
			continue;
		if (is_alike(load, it))
			return it;
		if (!best || allowed_ns(load, it) < allowed_ns(load, best))
			best = it;
	}
	return best;
}

/* One that is still being learned makes way before one that is known. */
static bool is_less_worth(const struct usual *a, const struct usual *b)
{
	return is_learned(a) == is_learned(b) ? a->used_ns < b->used_ns : is_learned(b);
}

static struct usual *place_for(struct baseline *baseline, const struct load *load)
{
	struct usual *spare = baseline->usuals;

	for (struct usual *it = baseline->usuals; it < baseline->usuals + BASELINE_LOADS; it++) {
		if (is_alike(load, it))
			return it;
		if (is_less_worth(it, spare))
			spare = it;
	}
	*spare = (struct usual){ .load = *load };
	return spare;
}

static void blend(double *mean, double value, double weight)
{
	*mean += weight * (value - *mean);
}

/* The latency goes by its logarithm, and is @latency_ns in place of the load's own. */
static void blend_load(struct load *mean, const struct load *load, double latency_ns, double weight)
{
	mean->latency_ns *= pow(latency_ns / mean->latency_ns, weight);
	blend(&mean->size, load->size, weight);
	blend(&mean->depth, load->depth, weight);
	blend(&mean->concurrency, load->concurrency, weight);
	blend(&mean->rate, load->rate, weight);
	blend(&mean->busy, load->busy, weight);
}

/* A request at the end of an interval may count in that one or in the next. */
static bool is_steady(const struct baseline_interval *interval, const struct load *previous)
{
	double rate = interval->load.rate;

	return fabs(rate - previous->rate) < (SAME_RATE - 1) * rate + 1 / interval->seconds;
}

static void learn(struct usual *usual, const struct baseline_interval *interval,
		  const struct load *previous)
{
	double weight = fmax(1 / ++usual->intervals, fmin(interval->seconds / MEMORY_S, 1));
	double excess = log(interval->load.latency_ns / usual->load.latency_ns);
	/*
	 * An outlier moves it no more than an interval that is merely bad. The first interval may
	 * have been one.
	 */
	double most = fmax(SLOW_LOG, 3 * sqrt(usual->variance));

	if (usual->intervals == 2 && excess < -2 * SOUGHT_LOG) {
		*usual = (struct usual){ .load = interval->load, .intervals = 1 };
	} else {
		excess = fmin(fmax(excess, -most), most);
		usual->daily = usual->daily.latency_ns ? usual->daily : usual->load;
		blend_load(&usual->daily, &interval->load, usual->load.latency_ns * exp(excess),
			   fmax(1 / usual->intervals, fmin(interval->seconds / LONG_MEMORY_S, 1)));
		blend_load(&usual->load, &interval->load, usual->load.latency_ns * exp(excess),
			   weight);
		blend(&usual->variance, excess * excess, weight);
		blend(&usual->steady_share, is_steady(interval, previous), weight);
		blend(&usual->varying_share, interval->load.in_flight != previous->in_flight,
		      weight);
	}
	usual->seconds += interval->seconds;
	usual->used_ns = interval->now;
}

/*
 * An application that waits for its replies sends fewer while they are slow. Its slow intervals
 * would then prove less than its fast ones, so they count the requests that they held back too.
 */
static double requests_due(const struct baseline_interval *interval, const struct usual *usual,
			   double slowdown)
{
	return fmax(interval->requests,
		    fmin(slowdown * interval->requests, usual->load.rate * interval->seconds));
}

static double evidence_of(const struct baseline_interval *interval, const struct usual *usual)
{
	double slowdown = interval->load.latency_ns /
			  (interval->tolerance * allowed_ns(&interval->load, usual));
	double variance = fmax(fmax(usual->variance, LEAST_VARIANCE),
			       REQUEST_VARIANCE / requests_due(interval, usual, slowdown));
	double most = fmin(INTERVAL_MOST * interval->seconds, LONG_INTERVAL_MOST);

	return fmin(fmax(SOUGHT_LOG * (log(slowdown) - SLOW_LOG) / variance, -most), most);
}

static void weigh(struct baseline *baseline, double evidence)
{
	baseline->score = fmin(fmax(baseline->score + evidence, 0), SCORE_TO_DECIDE);
	if (baseline->score >= SCORE_TO_DECIDE) {
		baseline->is_slow = true;
	} else if (baseline->is_slow && baseline->score <= SCORE_TO_DECIDE / 2.0) {
		baseline->is_slow = false;
		baseline->score = 0;
	}
}

struct expected baseline_update(struct baseline *baseline, const struct baseline_interval *interval)
{
	const struct usual *usual = reference(baseline, &interval->load);
	double evidence = usual ? evidence_of(interval, usual) : 0;
	bool was_in_doubt = baseline->score > INTERVAL_MOST;
	struct expected expected = {};

	if (usual && evidence > 0)
		expected = expected_of(&interval->load, usual);
	weigh(baseline, evidence);
	/* Nothing is learned from what may be an incident. A lone slow interval is noise. */
	if (!was_in_doubt && baseline->score <= INTERVAL_MOST)
		learn(place_for(baseline, &interval->load), interval, &baseline->previous);
	baseline->previous = interval->load;
	return expected;
}
