// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/diagnosis/blame.h"

#include <math.h>

#include "tools/base/text.h"

/*
 * A request crosses the fabric once for its call, and again for each chunk, while only the first
 * crossing is timed. So a round trip that has grown by a fraction of the excess explains it all.
 */
#define FABRIC_SHARE 0.2
#define INNOCENT_SHARE 0.1
#define LEAST_TRIPS 1.5

/* The port is shared, so a trickle is no evidence against one connection's fabric. */
#define RESENDS_PER_REQUEST 0.005
#define LEAST_RESENDS \
	3 /* one lost packet can raise two counters, and explains no lasting slowdown */
#define PAUSED_SHARE 0.1
#define PAUSES_PER_S 100

void evidence_cite(struct evidence *evidence, const struct port *port, enum counter_symptom symptom,
		   uint64_t since_ns)
{
	const struct port_counter *counter =
		port ? port_leading_counter(port, symptom, since_ns) : NULL;

	if (!counter)
		return;
	text_copy(evidence->counter, sizeof(evidence->counter), counter->name);
	evidence->counter_gain = counter->period_gain;
}

/* A slow peer fills the queue too. But then the time at the peer has grown with the rest. */
static bool finds_host(struct evidence *evidence, const struct slow_period *period,
		       const struct usual_timing *usual)
{
	const double *stage_ns = period->stage_ns;
	double queue_ns = stage_ns[RDMASCOPE_STAGE_queue] + stage_ns[RDMASCOPE_STAGE_marshal];
	double finish_ns = stage_ns[RDMASCOPE_STAGE_finish];
	double usual_ns = period->duration_ns - period->excess_ns;
	double usual_remote_ns = usual->remote_share * usual_ns;

	if (!usual->remote_share ||
	    queue_ns + finish_ns - (usual_ns - usual_remote_ns) < period->excess_ns / 2 ||
	    stage_ns[RDMASCOPE_STAGE_remote] > 2 * usual_remote_ns)
		return false;
	evidence->reason = queue_ns > finish_ns ? REASON_host_queue : REASON_host_finish;
	evidence->share = fmax(queue_ns, finish_ns) / period->duration_ns;
	return true;
}

/* With only one or two resends, neither the fabric nor the peer is blamed. */
static bool finds_loss(struct evidence *evidence, const struct slow_period *period,
		       const struct port *port)
{
	if (period->port.resends < fmax(1, RESENDS_PER_REQUEST * period->requests))
		return false;
	evidence->reason =
		period->port.resends < LEAST_RESENDS ? REASON_undecided : REASON_fabric_loses;
	evidence_cite(evidence, port, SYMPTOM_resend, period->start_ns);
	return true;
}

static void find_pauses(struct evidence *evidence, const struct slow_period *period,
			const struct port *port)
{
	double paused_share = period->port.paused_ns / (period->seconds * NS_PER_S);

	if (period->port.paused_ns ? paused_share < PAUSED_SHARE
				   : period->port.pauses < PAUSES_PER_S * period->seconds)
		return;
	evidence->reason = REASON_fabric_paused;
	evidence->share = fmin(paused_share, 1);
	evidence_cite(evidence, port, SYMPTOM_pause_frames, period->start_ns);
}

/* A host that is short of CPU is late for its completions, which lengthens the round trips. */
static bool is_late_for_replies(const struct slow_period *period, const struct usual_timing *usual)
{
	double usual_ns = usual->finish_ns * period->requests;
	double finish_ns = period->stage_ns[RDMASCOPE_STAGE_finish];

	return usual_ns && finish_ns > 3 * usual_ns &&
	       finish_ns - usual_ns > INNOCENT_SHARE * period->excess_ns;
}

/* A delay moves every round trip, and a loss only a few. */
static enum reason reason_by_trips(const struct slow_period *period,
				   const struct usual_timing *usual)
{
	double trip_ns = period->trip_ns / period->trips;
	double share = (trip_ns - usual->trip_ns) / (period->excess_ns / period->requests);

	if (share < INNOCENT_SHARE)
		return REASON_peer_slow;
	if (share < FABRIC_SHARE || !usual->trip_ns || is_late_for_replies(period, usual))
		return REASON_undecided;
	return histogram_quantile_ns(&period->trip_histogram, 0.5) < trip_ns / 4
		       ? REASON_fabric_loses
		       : REASON_fabric_slow;
}

struct evidence blame_slowness(const struct slow_period *period, const struct usual_timing *usual,
			       const struct port *port)
{
	struct evidence evidence = { .usual_trip_ns = usual->trip_ns };

	if (period->trips) {
		evidence.trip_ns = period->trip_ns / period->trips;
		evidence.slowest_trip_ns = histogram_quantile_ns(&period->trip_histogram, 1);
	}
	if (finds_host(&evidence, period, usual) || finds_loss(&evidence, period, port))
		return evidence;
	if (period->trips >= LEAST_TRIPS)
		evidence.reason = reason_by_trips(period, usual);
	/* Pauses that leave the round trips alone are on another priority, or too short to matter.
	 */
	if (evidence.reason != REASON_peer_slow)
		find_pauses(&evidence, period, port);
	return evidence;
}
