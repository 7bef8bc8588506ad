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
#define PAUSED_SHARE 0.1
#define PAUSES_PER_S 100

/* No sound fabric takes this long, and an adapter has sent a lost packet again after the second. */
#define UNACKNOWLEDGED_NS NS_PER_S
#define RESEND_NS (10 * NS_PER_S)

static void cite(struct evidence *evidence, const struct port *port, enum counter_symptom symptom)
{
	const struct port_counter *counter = port ? port_leading_counter(port, symptom) : NULL;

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
	double usual_remote_ns = usual->remote_share * (period->duration_ns - period->excess_ns);

	if (!usual->remote_share || queue_ns + finish_ns < period->excess_ns / 2 ||
	    stage_ns[RDMASCOPE_STAGE_remote] > 2 * usual_remote_ns)
		return false;
	evidence->reason = queue_ns > finish_ns ? REASON_host_queue : REASON_host_finish;
	evidence->share = fmax(queue_ns, finish_ns) / period->duration_ns;
	return true;
}

static bool finds_port(struct evidence *evidence, const struct slow_period *period,
		       const struct port *port)
{
	double paused_share = period->port.paused_ns / (period->seconds * NS_PER_S);

	if (period->port.resends >= fmax(1, RESENDS_PER_REQUEST * period->requests)) {
		evidence->reason = REASON_fabric_loses;
		cite(evidence, port, SYMPTOM_resend);
	} else if (paused_share >= PAUSED_SHARE ||
		   (!period->port.paused_ns &&
		    period->port.pauses >= PAUSES_PER_S * period->seconds)) {
		evidence->reason = REASON_fabric_paused;
		evidence->share = fmin(paused_share, 1);
		cite(evidence, port, SYMPTOM_pause_frames);
	}
	return evidence->reason != REASON_undecided;
}

/* A delay moves every round trip, and a loss only a few. */
static enum reason reason_by_trips(const struct slow_period *period,
				   const struct usual_timing *usual)
{
	double trip_ns = period->trip_ns / period->trips;
	double share = (trip_ns - usual->trip_ns) / (period->excess_ns / period->requests);

	if (share < INNOCENT_SHARE)
		return REASON_peer_slow;
	if (share < FABRIC_SHARE || !usual->trip_ns)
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
	if (!finds_host(&evidence, period, usual) && !finds_port(&evidence, period, port) &&
	    period->trips >= LEAST_TRIPS)
		evidence.reason = reason_by_trips(period, usual);
	return evidence;
}

/* Either each Send has been acknowledged, since the request began; or later ones still are. */
static bool has_reached_peer(const struct conn *conn, uint64_t start_ns, uint64_t now)
{
	bool none_is_out = conn_has_caps(conn, CAP(round_trip)) && !conn->gauges.has_silent_send &&
			   !conn->gauges.unacked_age_ns;

	return conn->gauges.acked_ns >= start_ns &&
	       (none_is_out || conn->gauges.acked_ns + UNACKNOWLEDGED_NS > now);
}

struct evidence blame_stall(const struct conn *conn, const struct port *port, uint64_t now)
{
	const struct port_counter *resends =
		port ? port_leading_counter(port, SYMPTOM_resend) : NULL;
	uint64_t start_ns = now - conn->gauges.oldest_age_ns;
	bool is_resending = resends && resends->rose_ns > start_ns + UNACKNOWLEDGED_NS;
	struct evidence evidence = {};

	if (conn->key.role != RDMASCOPE_CLIENT || !conn_is_up(conn) || conn->is_cut_off)
		return evidence;
	if (conn->gauges.unacked_age_ns > UNACKNOWLEDGED_NS) {
		evidence.reason = REASON_unacknowledged;
		evidence.trip_ns = (double)conn->gauges.unacked_age_ns;
	} else if (has_reached_peer(conn, start_ns, now)) {
		evidence.reason = REASON_acknowledged;
	} else if (is_resending) {
		evidence.reason = REASON_fabric_loses;
	} else if (port && conn->gauges.has_silent_send &&
		   port_is_calm_since(port, start_ns + UNACKNOWLEDGED_NS, RESEND_NS)) {
		evidence.reason = REASON_nothing_resent;
	}
	if (is_resending && blame_for(evidence.reason) == BLAME_fabric)
		cite(&evidence, port, SYMPTOM_resend);
	return evidence;
}
