// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/blame.h"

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

static void cite(struct finding *finding, const struct port *port, enum counter_sign sign)
{
	const struct port_counter *counter = port ? port_leading_counter(port, sign) : NULL;

	if (!counter)
		return;
	text_copy(finding->counter, sizeof(finding->counter), counter->name);
	finding->counter_gain = counter->spell_gain;
}

/* A slow peer fills the queue too. But then the time at the peer has grown with the rest. */
static bool finds_host(struct finding *finding, const struct slow_spell *spell,
		       const struct usual_ways *usual)
{
	const double *stage_ns = spell->stage_ns;
	double queue_ns = stage_ns[RDMASCOPE_STAGE_queue] + stage_ns[RDMASCOPE_STAGE_marshal];
	double finish_ns = stage_ns[RDMASCOPE_STAGE_finish];
	double usual_remote_ns = usual->remote_share * (spell->duration_ns - spell->excess_ns);

	if (!usual->remote_share || queue_ns + finish_ns < spell->excess_ns / 2 ||
	    stage_ns[RDMASCOPE_STAGE_remote] > 2 * usual_remote_ns)
		return false;
	finding->reason = queue_ns > finish_ns ? REASON_host_queue : REASON_host_finish;
	finding->share = fmax(queue_ns, finish_ns) / spell->duration_ns;
	return true;
}

static bool finds_port(struct finding *finding, const struct slow_spell *spell,
		       const struct port *port)
{
	double paused_share = spell->port.paused_ns / (spell->seconds * NS_PER_S);

	if (spell->port.resends >= fmax(1, RESENDS_PER_REQUEST * spell->requests)) {
		finding->reason = REASON_fabric_loses;
		cite(finding, port, SIGN_resend);
	} else if (paused_share >= PAUSED_SHARE ||
		   (!spell->port.paused_ns &&
		    spell->port.pauses >= PAUSES_PER_S * spell->seconds)) {
		finding->reason = REASON_fabric_paused;
		finding->share = fmin(paused_share, 1);
		cite(finding, port, SIGN_pause_frames);
	}
	return finding->reason != REASON_undecided;
}

/* A delay moves every round trip, and a loss only a few. */
static enum reason reason_by_trips(const struct slow_spell *spell, const struct usual_ways *usual)
{
	double trip_ns = spell->trip_ns / spell->trips;
	double share = (trip_ns - usual->trip_ns) / (spell->excess_ns / spell->requests);

	if (share < INNOCENT_SHARE)
		return REASON_peer_slow;
	if (share < FABRIC_SHARE || !usual->trip_ns)
		return REASON_undecided;
	return histogram_quantile_ns(&spell->trip_histogram, 0.5) < trip_ns / 4
		       ? REASON_fabric_loses
		       : REASON_fabric_slow;
}

struct finding blame_slowness(const struct slow_spell *spell, const struct usual_ways *usual,
			      const struct port *port)
{
	struct finding finding = { .usual_trip_ns = usual->trip_ns };

	if (spell->trips) {
		finding.trip_ns = spell->trip_ns / spell->trips;
		finding.slowest_trip_ns = histogram_quantile_ns(&spell->trip_histogram, 1);
	}
	if (!finds_host(&finding, spell, usual) && !finds_port(&finding, spell, port) &&
	    spell->trips >= LEAST_TRIPS)
		finding.reason = reason_by_trips(spell, usual);
	return finding;
}

/* Either each Send has been acknowledged, since the request began; or later ones still are. */
static bool has_reached_peer(const struct row *row, uint64_t start_ns, uint64_t now)
{
	bool none_is_out =
		row_knows(row, KNOWS(round_trip)) && !row->has_silent_send && !row->unacked_age_ns;

	return row->acked_ns >= start_ns &&
	       (none_is_out || row->acked_ns + UNACKNOWLEDGED_NS > now);
}

struct finding blame_stall(const struct row *row, const struct port *port, uint64_t now)
{
	const struct port_counter *resends = port ? port_leading_counter(port, SIGN_resend) : NULL;
	uint64_t start_ns = now - row->oldest_age_ns;
	bool is_resending = resends && resends->rose_ns > start_ns + UNACKNOWLEDGED_NS;
	struct finding finding = {};

	if (row->key.role != RDMASCOPE_CLIENT || !row_is_up(row) || row->is_cut_off)
		return finding;
	if (row->unacked_age_ns > UNACKNOWLEDGED_NS) {
		finding.reason = REASON_unacknowledged;
		finding.trip_ns = (double)row->unacked_age_ns;
	} else if (has_reached_peer(row, start_ns, now)) {
		finding.reason = REASON_acknowledged;
	} else if (is_resending) {
		finding.reason = REASON_fabric_loses;
	} else if (port && row->has_silent_send &&
		   port_is_calm_since(port, start_ns + UNACKNOWLEDGED_NS, RESEND_NS)) {
		finding.reason = REASON_nothing_resent;
	}
	if (is_resending && blame_for(finding.reason) == BLAME_fabric)
		cite(&finding, port, SIGN_resend);
	return finding;
}
