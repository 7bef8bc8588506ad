// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/diagnosis/slowness.h"

#include <math.h>

#include "tools/base/memory.h"

#define INTERVAL_NS (900 * NS_PER_MS) /* so that each of a second's refreshes ends one */
#define IDLE_NS (10 * NS_PER_S)
#define FADE 0.8	 /* what is left of the earlier slow intervals, at each new one */
#define TIMING_MEMORY 30 /* intervals */
#define LEAST_SIZE 512
#define INTERVAL_WEIGHT 1000 /* what one interval adds to the histogram of round trips */

/* A cache, or the size of a folder, changes the latency of a procedure that moves no data. */
#define METADATA_TOLERANCE 2

struct interval {
	struct counters gains;
	struct port_gains port;
	double seconds, busy_ns, in_flight;
	double byte_ns; /* the size of each request times its duration, in all */
	uint64_t start_ns, now;
};

void slowness_add_usage(struct conn *conn, const struct input *usage, uint64_t now)
{
	if (!conn->slowness)
		return;
	conn->slowness->has_usage[usage->op] = true;
	/* A server cannot tell which of its exports such a call is for. */
	if (usage->op == RDMASCOPE_OP_other && conn->key.role == RDMASCOPE_SERVER)
		return;
	if (!is_keep_alive(LABEL(usage->labels, procedure)))
		watches_add(conn, usage, now);
}

/* For a source that does not divide its requests. */
static void add_undivided(struct conn *conn, const struct interval *interval)
{
	const struct counters *gains = &interval->gains;

	for (int op = 0; op < RDMASCOPE_NR_OPS; op++)
		if (SUM(gains->latency[op]) && !conn->slowness->has_usage[op])
			watches_add(
				conn,
				&(struct input){ .op = op,
						 .usage = { SUM(gains->latency[op]),
							    .duration_ns = gains->duration_ns[op],
							    .bytes = gains->bytes[op] } },
				interval->now);
}

/* A sync has as much to do as was written before it. */
static double size_of(const struct slowness *slowness, const struct watch *watch)
{
	double bytes = watch->op == RDMASCOPE_OP_sync ? slowness->unsynced_bytes
						      : (double)watch->gains.bytes;

	return fmax(bytes / fmax((double)watch->gains.requests, 1), LEAST_SIZE);
}

/* Without a busy time, the connection is taken to be busy throughout. */
static void measure(struct conn *conn, struct interval *interval)
{
	struct slowness *slowness = conn->slowness;
	const struct counters *gains = &interval->gains;

	interval->busy_ns =
		fmin(fmax((double)SUM(gains->duration_ns), 1),
		     gains->busy_ns ? (double)gains->busy_ns : interval->seconds * NS_PER_S);
	interval->in_flight = conn->gauges.in_flight;
	slowness->unsynced_bytes += (double)gains->bytes[RDMASCOPE_OP_write];
	for_each_watch(watch, conn)
		interval->byte_ns += size_of(slowness, watch) * (double)watch->gains.duration_ns;
}

/* By Little's law. */
static struct load load_of(const struct interval *interval, const struct usage *gains, double size)
{
	return (struct load){
		.latency_ns = fmax((double)gains->duration_ns / (double)gains->requests, 1),
		.size = size,
		.depth = fmax((double)SUM(interval->gains.duration_ns), 1) / interval->busy_ns,
		.concurrency = fmax(interval->byte_ns - size * (double)gains->duration_ns, 0) /
			       interval->busy_ns,
		.in_flight = interval->in_flight,
		.rate = (double)gains->requests / interval->seconds,
		.busy = fmin(interval->busy_ns / (interval->seconds * NS_PER_S), 1),
	};
}

static void add_fading(double *sum, double value)
{
	*sum = FADE * *sum + value;
}

static bool was_slow_of_late(const struct watch *watch, uint64_t now)
{
	return now < watch->last_slow_ns + IDLE_NS;
}

static void add_slow_interval(struct watch *watch, const struct interval *interval,
			      struct expected expected, bool is_first)
{
	double requests = (double)watch->gains.requests;

	/* The first may have thousands of fast requests, which would outweigh minutes of slow ones.
	 */
	if (is_first || watch->has_only_first)
		watch->requests = watch->duration_ns = watch->learned_ns = watch->allowed_ns = 0;
	if (is_first)
		watch->first_slow_ns = interval->start_ns;
	watch->has_only_first = is_first;
	watch->last_slow_ns = interval->now;
	add_fading(&watch->requests, requests);
	add_fading(&watch->duration_ns, (double)watch->gains.duration_ns);
	add_fading(&watch->learned_ns, requests * expected.learned_ns);
	add_fading(&watch->allowed_ns, requests * expected.allowed_ns);
}

/* Returns the time that its requests took beyond the usual, if they were slow. */
static double judge(struct watch *watch, const struct interval *interval, double size)
{
	bool is_first = !watch->baseline.score || !was_slow_of_late(watch, interval->now);
	struct expected expected = baseline_update(
		&watch->baseline,
		&(struct baseline_interval){
			.load = load_of(interval, &watch->gains, size),
			.requests = (double)watch->gains.requests,
			.seconds = interval->seconds,
			.tolerance = watch->op == RDMASCOPE_OP_other ? METADATA_TOLERANCE : 1,
			.now = interval->now });

	watch->seen_ns = interval->now;
	if (!expected.allowed_ns)
		return 0;
	add_slow_interval(watch, interval, expected, is_first);
	return (double)watch->gains.duration_ns -
	       (double)watch->gains.requests * expected.allowed_ns;
}

/*
 * Each interval has the same weight in the histogram, or the many fast round trips of the one in
 * which a delay began would make it look like a loss. Rounding up keeps the slowest from fading.
 */
static void add_trips(struct slow_period *period, const struct counters *gains)
{
	double trips = (double)SUM(gains->round_trips);
	__u64 *buckets = period->trip_histogram.buckets;

	add_fading(&period->trips, trips);
	add_fading(&period->trip_ns, (double)gains->round_trip_ns);
	for (int i = 0; i < NR_BUCKETS; i++)
		buckets[i] = (__u64)ceil(FADE * (double)buckets[i] +
					 INTERVAL_WEIGHT * (double)gains->round_trips[i] / trips);
}

static void extend_period(struct slow_period *period, const struct interval *interval,
			  double excess_ns)
{
	const struct counters *gains = &interval->gains;

	period->start_ns = period->start_ns ?: interval->start_ns;
	add_fading(&period->seconds, interval->seconds);
	add_fading(&period->requests, (double)SUM(gains->latency));
	add_fading(&period->duration_ns, (double)SUM(gains->duration_ns));
	add_fading(&period->excess_ns, excess_ns);
	for (int stage = 0; stage < RDMASCOPE_NR_STAGES; stage++)
		add_fading(&period->stage_ns[stage], (double)gains->stage_ns[stage]);
	add_fading(&period->port.resends, interval->port.resends);
	add_fading(&period->port.pauses, interval->port.pauses);
	add_fading(&period->port.paused_ns, interval->port.paused_ns);
	/* Where few Sends are signalled, the samples must last. */
	if (SUM(gains->round_trips))
		add_trips(period, gains);
}

/* By logarithms, which an outlier moves little. */
static void learn_mean(double *mean, double *intervals, double value)
{
	*intervals = fmin(*intervals + 1, TIMING_MEMORY);
	*mean = *mean ? *mean * pow(value / *mean, 1 / *intervals) : value;
}

static void learn_timing(struct slowness *slowness, const struct counters *gains)
{
	if (gains->stage_ns[RDMASCOPE_STAGE_remote] && SUM(gains->duration_ns))
		learn_mean(&slowness->timing.remote_share, &slowness->share_intervals,
			   (double)gains->stage_ns[RDMASCOPE_STAGE_remote] /
				   (double)SUM(gains->duration_ns));
	if (gains->stage_ns[RDMASCOPE_STAGE_finish] && SUM(gains->latency))
		learn_mean(&slowness->timing.finish_ns, &slowness->finish_intervals,
			   (double)gains->stage_ns[RDMASCOPE_STAGE_finish] /
				   (double)SUM(gains->latency));
	if (gains->round_trip_ns && SUM(gains->round_trips))
		learn_mean(&slowness->timing.trip_ns, &slowness->trip_intervals,
			   (double)gains->round_trip_ns / (double)SUM(gains->round_trips));
}

static void add_interval(struct conn *conn, struct interval *interval)
{
	struct slowness *slowness = conn->slowness;
	bool is_in_doubt = false;
	double excess_ns = 0;

	measure(conn, interval);
	for_each_watch(watch, conn) {
		if (watch->gains.requests)
			excess_ns += judge(watch, interval, size_of(slowness, watch));
		is_in_doubt |= watch->baseline.score && was_slow_of_late(watch, interval->now);
	}
	if (SUM(interval->gains.latency[RDMASCOPE_OP_sync]))
		slowness->unsynced_bytes = 0;
	if (excess_ns) {
		extend_period(&slowness->period, interval, excess_ns);
	} else if (!is_in_doubt) {
		slowness->period = (struct slow_period){};
		learn_timing(slowness, &interval->gains);
	}
}

/* Undivided, `other` holds procedures that differ a hundredfold, so the fabric must bear it out. */
static bool can_lead(const struct watch *watch, enum blame blame, uint64_t now)
{
	return watch->baseline.is_slow && was_slow_of_late(watch, now) && watch->requests &&
	       (watch->op != RDMASCOPE_OP_other || *watch->procedure || blame == BLAME_fabric);
}

static struct slow slow_of(const struct watch *watch, const struct evidence *evidence)
{
	struct slow slow = { .goes_on = true,
			     .was_lighter = watch->allowed_ns > 2 * watch->learned_ns,
			     .op = watch->op,
			     .start_ns = watch->first_slow_ns,
			     .last_ns = watch->last_slow_ns,
			     .latency_ns = watch->duration_ns / watch->requests,
			     .usual_ns = watch->learned_ns / watch->requests,
			     .evidence = *evidence };

	memcpy(slow.procedure, watch->procedure, sizeof(slow.procedure));
	return slow;
}

static void conclude(struct conn *conn, const struct port *port, uint64_t now)
{
	const struct slowness *slowness = conn->slowness;
	struct slow *slow = &conn->diagnosis->slow;
	struct evidence evidence = {};
	double worst_ns = 0;

	if (slowness->period.requests && conn->key.role == RDMASCOPE_CLIENT)
		evidence = blame_slowness(&slowness->period, &slowness->timing, port);
	slow->goes_on = slow->is_untested = false;
	for_each_watch(watch, conn) {
		if (can_lead(watch, blame_for(evidence.reason), now) &&
		    watch->duration_ns - watch->allowed_ns > worst_ns) {
			worst_ns = watch->duration_ns - watch->allowed_ns;
			*slow = slow_of(watch, &evidence);
		}
		slow->is_untested |= !slow->goes_on && watch->baseline.is_slow &&
				     watch->seen_ns == slow->last_ns;
	}
}

/* On average a call is waiting, and calls wait for longer than they are served. */
static bool lacks_threads(const struct interval *interval)
{
	double wait_ns = (double)interval->gains.thread_wait_ns;

	return wait_ns > interval->seconds * NS_PER_S &&
	       wait_ns > (double)SUM(interval->gains.duration_ns);
}

static void advance(struct conn *conn, const struct port *port, uint64_t now)
{
	struct slowness *slowness = conn->slowness;
	struct interval interval = { .gains = counters_take_gains(&slowness->marks, &conn->totals),
				     .port = port_take_gains(&slowness->port_marks, port),
				     .seconds = (double)(now - slowness->interval_ns) / NS_PER_S,
				     .start_ns = slowness->interval_ns,
				     .now = now };
	/* The first interval has no beginning. What waits out an outage is that incident's. */
	bool counts = slowness->interval_ns && conn_is_up(conn);

	slowness->interval_ns = now;
	if (counts) {
		add_undivided(conn, &interval);
		add_interval(conn, &interval);
	}
	for_each_watch(watch, conn)
		watch->gains = (struct usage){};
	memset(slowness->has_usage, 0, sizeof(slowness->has_usage));
	conn->diagnosis->lacks_threads = counts && lacks_threads(&interval);
	conclude(conn, port, now);
}

static bool is_due(const struct conn *conn, uint64_t now)
{
	if (conn->slowness)
		return now >= conn->slowness->interval_ns + INTERVAL_NS;
	return conn_is_up(conn) && conn_has_caps(conn, CAP(histogram)) &&
	       SUM(conn->totals.duration_ns);
}

void slowness_forget(struct conn *conn)
{
	free(conn->watches);
	conn->watches = NULL;
	conn->nr_watches = 0;
	free(conn->slowness);
	conn->slowness = NULL;
	conn->diagnosis->slow.goes_on = conn->diagnosis->lacks_threads = false;
}

void slowness_evaluate(struct conn *conn, const struct ports *ports, uint64_t now)
{
	if (conn->closed_ns)
		slowness_forget(conn);
	if (!is_due(conn, now))
		return;
	if (!conn->slowness)
		conn->slowness = must(calloc(1, sizeof(*conn->slowness)));
	advance(conn, ports_find(ports, conn->info.device, conn->info.port), now);
}

void slowness_resume(struct conn *conn, uint64_t gap_ns)
{
	if (!conn->slowness)
		return;
	conn->slowness->marks = conn->totals;
	conn->slowness->port_marks = (struct port_gains){};
	conn->slowness->interval_ns = 0;
	conn->diagnosis->slow.last_ns += conn->diagnosis->slow.goes_on ? gap_ns : 0;
	for_each_watch(watch, conn) {
		if (!watch->baseline.score || !conn->diagnosis->slow.goes_on)
			continue;
		watch->seen_ns += gap_ns;
		watch->last_slow_ns += gap_ns;
	}
}
