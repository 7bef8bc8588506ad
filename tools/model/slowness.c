// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/slowness.h"

#include <math.h>

#include "tools/base/memory.h"

#define STEP_NS (900 * NS_PER_MS) /* so that each of a second's refreshes ends one */
#define IDLE_NS (10 * NS_PER_S)
#define FADE 0.8       /* what is left of the earlier slow steps, at each new one */
#define WAYS_MEMORY 30 /* steps */
#define LEAST_SIZE 512

struct step {
	struct counters gains;
	struct port_gains port;
	double seconds;
	double sizes[RDMASCOPE_NR_OPS];
	uint64_t now;
};

/* A sync has as much to do as was written before it. */
static void find_sizes(struct slowness *slowness, struct step *step)
{
	slowness->unsynced_bytes += (double)step->gains.bytes[RDMASCOPE_OP_write];
	for (int op = 0; op < RDMASCOPE_NR_OPS; op++) {
		double requests = (double)SUM(step->gains.latency[op]);
		double bytes = op == RDMASCOPE_OP_sync ? slowness->unsynced_bytes
						       : (double)step->gains.bytes[op];

		step->sizes[op] = requests ? fmax(bytes / requests, LEAST_SIZE) : 0;
	}
	if (step->sizes[RDMASCOPE_OP_sync])
		slowness->unsynced_bytes = 0;
}

/* By Little's law. Where nobody tells how long the connection was busy, we take it for as long as
 * can be. */
static struct load load_of(const struct step *step, int op, double requests)
{
	const struct counters *gains = &step->gains;
	double duration_ns = fmax((double)SUM(gains->duration_ns), 1);
	double busy_ns = fmin(duration_ns,
			      gains->busy_ns ? (double)gains->busy_ns : step->seconds * NS_PER_S);
	struct load load = { .latency_ns = fmax((double)gains->duration_ns[op] / requests, 1),
			     .size = step->sizes[op],
			     .depth = duration_ns / busy_ns };

	for (int other = 0; other < RDMASCOPE_NR_OPS; other++)
		if (other != op)
			load.crowd +=
				step->sizes[other] * (double)gains->duration_ns[other] / busy_ns;
	return load;
}

static void add_fading(double *sum, double value)
{
	*sum = FADE * *sum + value;
}

/* Returns the time that its requests took beyond the usual, if they were slow. */
static double judge_op(struct op_watch *watch, const struct step *step, int op)
{
	double requests = (double)SUM(step->gains.latency[op]),
	       duration_ns = (double)step->gains.duration_ns[op], usual_ns;

	if (!requests)
		return 0;
	if (!watch->baseline.score)
		watch->requests = watch->duration_ns = watch->usual_ns = 0;
	watch->seen_ns = step->now;
	usual_ns = requests *
		   baseline_take(&watch->baseline,
				 &(struct baseline_step){ .load = load_of(step, op, requests),
							  .requests = requests,
							  .seconds = step->seconds,
							  .now = step->now });
	if (!usual_ns)
		return 0;
	add_fading(&watch->requests, requests);
	add_fading(&watch->duration_ns, duration_ns);
	add_fading(&watch->usual_ns, usual_ns);
	return duration_ns - usual_ns;
}

static void extend_spell(struct slow_spell *spell, const struct step *step, double excess_ns)
{
	const struct counters *gains = &step->gains;

	add_fading(&spell->seconds, step->seconds);
	add_fading(&spell->requests, (double)SUM(gains->latency));
	add_fading(&spell->duration_ns, (double)SUM(gains->duration_ns));
	add_fading(&spell->excess_ns, excess_ns);
	for (int stage = 0; stage < RDMASCOPE_NR_STAGES; stage++)
		add_fading(&spell->stage_ns[stage], (double)gains->stage_ns[stage]);
	add_fading(&spell->port.resends, step->port.resends);
	add_fading(&spell->port.pauses, step->port.pauses);
	add_fading(&spell->port.paused_ns, step->port.paused_ns);
	/* Where few Sends are signalled, the samples must last. */
	if (!SUM(gains->round_trips))
		return;
	add_fading(&spell->trips, (double)SUM(gains->round_trips));
	add_fading(&spell->trip_ns, (double)gains->round_trip_ns);
	for (int bucket = 0; bucket < NR_BUCKETS; bucket++)
		spell->trip_histogram.buckets[bucket] += gains->round_trips[bucket];
}

/* By logarithms, which an outlier moves little. */
static void learn_way(double *way, double *steps, double value)
{
	*steps = fmin(*steps + 1, WAYS_MEMORY);
	*way = *way ? *way * pow(value / *way, 1 / *steps) : value;
}

static void learn_ways(struct slowness *slowness, const struct counters *gains)
{
	if (gains->stage_ns[RDMASCOPE_STAGE_remote] && SUM(gains->duration_ns))
		learn_way(&slowness->ways.remote_share, &slowness->share_steps,
			  (double)gains->stage_ns[RDMASCOPE_STAGE_remote] /
				  (double)SUM(gains->duration_ns));
	if (gains->round_trip_ns && SUM(gains->round_trips))
		learn_way(&slowness->ways.trip_ns, &slowness->trip_steps,
			  (double)gains->round_trip_ns / (double)SUM(gains->round_trips));
}

static bool is_in_use(const struct op_watch *watch, uint64_t now)
{
	return now < watch->seen_ns + IDLE_NS;
}

static void take_step(struct slowness *slowness, struct step *step)
{
	bool is_in_doubt = false;
	double excess_ns = 0;

	find_sizes(slowness, step);
	for (int op = 0; op < RDMASCOPE_NR_OPS; op++) {
		excess_ns += judge_op(&slowness->ops[op], step, op);
		is_in_doubt |= slowness->ops[op].baseline.score &&
			       is_in_use(&slowness->ops[op], step->now);
	}
	if (excess_ns) {
		extend_spell(&slowness->spell, step, excess_ns);
	} else if (!is_in_doubt) {
		slowness->spell = (struct slow_spell){};
		learn_ways(slowness, &step->gains);
	}
}

/* `other` holds procedures that differ a hundredfold, so it needs the fabric to bear it out. */
static bool can_lead(const struct op_watch *watch, int op, enum blame blame, uint64_t now)
{
	return watch->baseline.is_slow && is_in_use(watch, now) &&
	       (op != RDMASCOPE_OP_other || blame == BLAME_fabric);
}

static void conclude(struct row *row, const struct port *port, uint64_t now)
{
	const struct slowness *slowness = row->slowness;
	struct finding finding = {};
	double worst_ns = 0;

	if (slowness->spell.requests && row->key.role == RDMASCOPE_CLIENT)
		finding = blame_slowness(&slowness->spell, &slowness->ways, port);
	for (int op = 0; op < RDMASCOPE_NR_OPS; op++) {
		const struct op_watch *watch = &slowness->ops[op];

		if (!can_lead(watch, op, blame_for(finding.reason), now) ||
		    watch->duration_ns - watch->usual_ns <= worst_ns)
			continue;
		worst_ns = watch->duration_ns - watch->usual_ns;
		row->slow = (struct slow){ .op = op,
					   .latency_ns = watch->duration_ns / watch->requests,
					   .usual_ns = watch->usual_ns / watch->requests,
					   .finding = finding };
	}
	row->slow.goes_on = worst_ns > 0;
	row->slow.is_untested = !row->slow.goes_on && slowness->ops[row->slow.op].baseline.is_slow;
}

/* On average a call is waiting, and calls wait for longer than they are served. */
static bool lacks_threads(const struct step *step)
{
	double wait_ns = (double)step->gains.thread_wait_ns;

	return wait_ns > step->seconds * NS_PER_S && wait_ns > (double)SUM(step->gains.duration_ns);
}

static void advance(struct row *row, const struct port *port, uint64_t now)
{
	struct slowness *slowness = row->slowness;
	struct step step = { .gains = counters_take_gains(&slowness->marks, &row->totals),
			     .port = port_take_gains(&slowness->port_marks, port),
			     .seconds = (double)(now - slowness->step_ns) / NS_PER_S,
			     .now = now };
	/* The first step has no beginning. What waits out an outage is that incident's. */
	bool counts = slowness->step_ns && row_is_up(row);

	slowness->step_ns = now;
	if (counts)
		take_step(slowness, &step);
	row->lacks_threads = counts && lacks_threads(&step);
	conclude(row, port, now);
}

/* What has been shown holds until the stall ends, or something else is. */
static void settle_stall(struct row *row, const struct port *port, uint64_t now)
{
	struct finding finding =
		row_is_stalled(row) ? blame_stall(row, port, now) : (struct finding){};

	if (finding.reason != REASON_undecided || !row_is_stalled(row) || !row_is_up(row))
		row->stall_finding = finding;
}

static bool is_due(const struct row *row, uint64_t now)
{
	if (row->slowness)
		return now >= row->slowness->step_ns + STEP_NS;
	return row_is_up(row) && row_knows(row, KNOWS(histogram)) && SUM(row->totals.duration_ns);
}

void slowness_forget(struct row *row)
{
	free(row->slowness);
	row->slowness = NULL;
	row->slow.goes_on = row->lacks_threads = false;
}

void slowness_settle(struct row *row, const struct ports *ports, uint64_t now)
{
	bool needs_port = is_due(row, now) || row_is_stalled(row);
	const struct port *port = needs_port ? ports_find(ports, row->device, row->port) : NULL;

	settle_stall(row, port, now);
	if (row->closed_ns)
		slowness_forget(row);
	if (!is_due(row, now))
		return;
	if (!row->slowness)
		row->slowness = must(calloc(1, sizeof(*row->slowness)));
	advance(row, port, now);
}
