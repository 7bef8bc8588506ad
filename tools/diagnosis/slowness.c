// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/diagnosis/slowness.h"

#include <math.h>

#include "tools/base/memory.h"

#define INTERVAL_NS (900 * NS_PER_MS) /* so that each of a second's refreshes ends one */
#define IDLE_NS (10 * NS_PER_S)
#define FADE 0.8	 /* what is left of the earlier slow intervals, at each new one */
#define TIMING_MEMORY 30 /* intervals */
#define LEAST_SIZE 512

struct interval {
	struct counters gains;
	struct port_gains port;
	double seconds;
	double sizes[RDMASCOPE_NR_OPS];
	uint64_t now;
};

/* A sync has as much to do as was written before it. */
static void find_sizes(struct slowness *slowness, struct interval *interval)
{
	slowness->unsynced_bytes += (double)interval->gains.bytes[RDMASCOPE_OP_write];
	for (int op = 0; op < RDMASCOPE_NR_OPS; op++) {
		double requests = (double)SUM(interval->gains.latency[op]);
		double bytes = op == RDMASCOPE_OP_sync ? slowness->unsynced_bytes
						       : (double)interval->gains.bytes[op];

		interval->sizes[op] = requests ? fmax(bytes / requests, LEAST_SIZE) : 0;
	}
	if (interval->sizes[RDMASCOPE_OP_sync])
		slowness->unsynced_bytes = 0;
}

/* By Little's law. Without a busy time, the connection is taken to be busy throughout. */
static struct load load_of(const struct interval *interval, int op, double requests)
{
	const struct counters *gains = &interval->gains;
	double duration_ns = fmax((double)SUM(gains->duration_ns), 1);
	double busy_ns = fmin(duration_ns, gains->busy_ns ? (double)gains->busy_ns
							  : interval->seconds * NS_PER_S);
	struct load load = { .latency_ns = fmax((double)gains->duration_ns[op] / requests, 1),
			     .size = interval->sizes[op],
			     .depth = duration_ns / busy_ns };

	for (int other = 0; other < RDMASCOPE_NR_OPS; other++)
		if (other != op)
			load.concurrency += interval->sizes[other] *
					    (double)gains->duration_ns[other] / busy_ns;
	return load;
}

static void add_fading(double *sum, double value)
{
	*sum = FADE * *sum + value;
}

/* Returns the time that its requests took beyond the usual, if they were slow. */
static double judge_op(struct op_watch *watch, const struct interval *interval, int op)
{
	double requests = (double)SUM(interval->gains.latency[op]),
	       duration_ns = (double)interval->gains.duration_ns[op], usual_ns;

	if (!requests)
		return 0;
	if (!watch->baseline.score)
		watch->requests = watch->duration_ns = watch->usual_ns = 0;
	watch->seen_ns = interval->now;
	usual_ns = requests * baseline_update(&watch->baseline,
					      &(struct baseline_interval){
						      .load = load_of(interval, op, requests),
						      .requests = requests,
						      .seconds = interval->seconds,
						      .now = interval->now });
	if (!usual_ns)
		return 0;
	add_fading(&watch->requests, requests);
	add_fading(&watch->duration_ns, duration_ns);
	add_fading(&watch->usual_ns, usual_ns);
	return duration_ns - usual_ns;
}

static void extend_period(struct slow_period *period, const struct interval *interval,
			  double excess_ns)
{
	const struct counters *gains = &interval->gains;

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
	if (!SUM(gains->round_trips))
		return;
	add_fading(&period->trips, (double)SUM(gains->round_trips));
	add_fading(&period->trip_ns, (double)gains->round_trip_ns);
	for (int bucket = 0; bucket < NR_BUCKETS; bucket++)
		period->trip_histogram.buckets[bucket] += gains->round_trips[bucket];
}

/* By logarithms, which an outlier moves little. */
static void learn_way(double *way, double *intervals, double value)
{
	*intervals = fmin(*intervals + 1, TIMING_MEMORY);
	*way = *way ? *way * pow(value / *way, 1 / *intervals) : value;
}

static void learn_timing(struct slowness *slowness, const struct counters *gains)
{
	if (gains->stage_ns[RDMASCOPE_STAGE_remote] && SUM(gains->duration_ns))
		learn_way(&slowness->timing.remote_share, &slowness->share_intervals,
			  (double)gains->stage_ns[RDMASCOPE_STAGE_remote] /
				  (double)SUM(gains->duration_ns));
	if (gains->round_trip_ns && SUM(gains->round_trips))
		learn_way(&slowness->timing.trip_ns, &slowness->trip_intervals,
			  (double)gains->round_trip_ns / (double)SUM(gains->round_trips));
}

static bool is_in_use(const struct op_watch *watch, uint64_t now)
{
	return now < watch->seen_ns + IDLE_NS;
}

static void add_interval(struct slowness *slowness, struct interval *interval)
{
	bool is_in_doubt = false;
	double excess_ns = 0;

	find_sizes(slowness, interval);
	for (int op = 0; op < RDMASCOPE_NR_OPS; op++) {
		excess_ns += judge_op(&slowness->ops[op], interval, op);
		is_in_doubt |= slowness->ops[op].baseline.score &&
			       is_in_use(&slowness->ops[op], interval->now);
	}
	if (excess_ns) {
		extend_period(&slowness->period, interval, excess_ns);
	} else if (!is_in_doubt) {
		slowness->period = (struct slow_period){};
		learn_timing(slowness, &interval->gains);
	}
}

/* `other` holds procedures that differ a hundredfold, so it needs the fabric to bear it out. */
static bool can_lead(const struct op_watch *watch, int op, enum blame blame, uint64_t now)
{
	return watch->baseline.is_slow && is_in_use(watch, now) &&
	       (op != RDMASCOPE_OP_other || blame == BLAME_fabric);
}

static void conclude(struct conn *conn, const struct port *port, uint64_t now)
{
	const struct slowness *slowness = conn->slowness;
	struct evidence evidence = {};
	double worst_ns = 0;

	if (slowness->period.requests && conn->key.role == RDMASCOPE_CLIENT)
		evidence = blame_slowness(&slowness->period, &slowness->timing, port);
	for (int op = 0; op < RDMASCOPE_NR_OPS; op++) {
		const struct op_watch *watch = &slowness->ops[op];

		if (!can_lead(watch, op, blame_for(evidence.reason), now) ||
		    watch->duration_ns - watch->usual_ns <= worst_ns)
			continue;
		worst_ns = watch->duration_ns - watch->usual_ns;
		conn->diagnosis->slow =
			(struct slow){ .op = op,
				       .latency_ns = watch->duration_ns / watch->requests,
				       .usual_ns = watch->usual_ns / watch->requests,
				       .evidence = evidence };
	}
	conn->diagnosis->slow.goes_on = worst_ns > 0;
	conn->diagnosis->slow.is_untested =
		!conn->diagnosis->slow.goes_on &&
		slowness->ops[conn->diagnosis->slow.op].baseline.is_slow;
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
				     .now = now };
	/* The first interval has no beginning. What waits out an outage is that incident's. */
	bool counts = slowness->interval_ns && conn_is_up(conn);

	slowness->interval_ns = now;
	if (counts)
		add_interval(slowness, &interval);
	conn->diagnosis->lacks_threads = counts && lacks_threads(&interval);
	conclude(conn, port, now);
}

/* What has been shown holds until the stall ends, or something else is. */
static void evaluate_stall(struct conn *conn, const struct port *port, uint64_t now)
{
	struct evidence evidence =
		conn_is_stalled(conn) ? blame_stall(conn, port, now) : (struct evidence){};

	if (evidence.reason != REASON_undecided || !conn_is_stalled(conn) || !conn_is_up(conn))
		conn->diagnosis->stall_evidence = evidence;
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
	free(conn->slowness);
	conn->slowness = NULL;
	conn->diagnosis->slow.goes_on = conn->diagnosis->lacks_threads = false;
}

void slowness_evaluate(struct conn *conn, const struct ports *ports, uint64_t now)
{
	bool needs_port = is_due(conn, now) || conn_is_stalled(conn);
	const struct port *port =
		needs_port ? ports_find(ports, conn->info.device, conn->info.port) : NULL;

	evaluate_stall(conn, port, now);
	if (conn->closed_ns)
		slowness_forget(conn);
	if (!is_due(conn, now))
		return;
	if (!conn->slowness)
		conn->slowness = must(calloc(1, sizeof(*conn->slowness)));
	advance(conn, port, now);
}
