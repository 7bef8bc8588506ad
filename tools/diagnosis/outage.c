// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/diagnosis/outage.h"

#include <sys/param.h>

#include "tools/diagnosis/blame.h"
#include "tools/diagnosis/failure.h"

/* No sound fabric takes this long, and an adapter has sent a lost packet again after the second. */
#define UNACKNOWLEDGED_NS NS_PER_S
#define RESEND_NS (10 * NS_PER_S)

/* Ports and connections are read at different moments. */
#define SKEW_NS (3 * NS_PER_S)

/* A fabric is unlikely to fail this soon after a pause. */
#define AFTER_PAUSE_NS (2 * NS_PER_S)

/* What is known beside a stalled connection's own gauges. */
struct context {
	const struct port *port; /* or NULL */
	uint64_t start_ns;	 /* of the request, or of the connection if that is newer */
	uint64_t now;
	bool has_later_reply; /* to a request that began well after the stalled one */
	bool has_early_loss;  /* the port counted one as the request began */
	bool has_server_here, has_stalled_server;
	enum resends { RESENDS_none, RESENDS_as_before, RESENDS_new } resends;
};

static const struct port *port_of(const struct snapshot *snapshot, const struct conn *conn)
{
	return ports_find(&snapshot->ports, conn->info.device, conn->info.port);
}

static bool is_near(uint64_t a_ns, uint64_t b_ns)
{
	return a_ns < b_ns + SKEW_NS && b_ns < a_ns + SKEW_NS;
}

static bool has_hit_retry_limit(const struct conn *conn)
{
	const struct cause *first = &conn->diagnosis->failure.first.cause;

	return first->kind == EVENT_wc_error && first->status == RDMASCOPE_WC_RETRY_EXC_ERR;
}

static bool is_claimed(const struct snapshot *snapshot, const struct port *port, uint64_t rose_ns)
{
	for_each_conn(conn, snapshot)
		if (conn->diagnosis && has_hit_retry_limit(conn) &&
		    is_near(conn->diagnosis->failure.error_ns, rose_ns) &&
		    port_of(snapshot, conn) == port)
			return true;
	return false;
}

/* When it broke or closed without a cause; or 0. */
static uint64_t unexplained_end_ns(const struct conn *conn)
{
	const struct failure *failure = &conn->diagnosis->failure;

	if (failure->phase != FAILURE_OPEN || !failure->first.time_ns)
		return conn->closed_ns;
	return failure->first.cause.note == NOTE_no_cause ? failure->first.time_ns : 0;
}

void outage_find_retry_limit(const struct snapshot *snapshot, struct conn *conn)
{
	uint64_t ended_ns = unexplained_end_ns(conn);
	const struct port_counter *counter;
	const struct port *port;

	if (!ended_ns || !is_near(ended_ns, snapshot->previous_ns) ||
	    conn->info.caps & (CAP(round_trip) | CAP(requests)))
		return;
	port = port_of(snapshot, conn);
	counter = port ? port_latest_retry_limit(port) : NULL;
	if (counter && is_near(counter->rose_ns, ended_ns) &&
	    !is_claimed(snapshot, port, counter->rose_ns))
		failure_add_cause(
			conn, &(struct raw_event){ .time_ns = snapshot->time_ns,
						   .cause = { EVENT_disconnect, .breaks = true,
							      .note = NOTE_retries_exceeded } });
}

/* Then the peer has not lost its power, and what it sends again shows in this host's ports. */
static void find_server_here(struct context *context, const struct snapshot *snapshot,
			     const struct conn *client)
{
	for_each_conn(conn, snapshot) {
		if (conn->key.role != RDMASCOPE_SERVER || conn->key.uid != client->key.uid ||
		    !conn_is_up(conn) || !*conn->info.local ||
		    strcmp(conn->info.local, client->info.peer) != 0)
			continue;
		context->has_server_here = true;
		context->has_stalled_server |= conn_is_stalled(conn);
	}
}

/* Resends that were going on before the trouble say nothing about it. */
static enum resends resends_since(const struct port *port, const struct conn *conn,
				  uint64_t since_ns)
{
	const struct port_counter *counter =
		port ? port_leading_counter(port, SYMPTOM_resend, since_ns) : NULL;

	if (!counter)
		return RESENDS_none;
	return counter->period_ns + SKEW_NS > conn->diagnosis->failure.start_ns ? RESENDS_new
										: RESENDS_as_before;
}

static struct context context_of(const struct snapshot *snapshot, const struct conn *conn)
{
	struct context context = { .port = port_of(snapshot, conn),
				   .start_ns = MAX(snapshot->time_ns - conn->gauges.oldest_age_ns,
						   conn->diagnosis->failure.reconnected_ns),
				   .now = snapshot->time_ns };

	find_server_here(&context, snapshot, conn);
	context.has_later_reply =
		conn->diagnosis->activity.replied_ns > context.start_ns + UNACKNOWLEDGED_NS;
	context.resends = resends_since(context.port, conn, context.start_ns + UNACKNOWLEDGED_NS);
	context.has_early_loss = resends_since(context.port, conn, context.start_ns) == RESENDS_new;
	for_each_port(port, &snapshot->ports)
		if (context.has_server_here &&
		    resends_since(port, conn, context.start_ns) == RESENDS_new)
			context.resends = RESENDS_new;
	return context;
}

/* Each Send has been acknowledged since the request began, or else the port would be resending. */
static enum reason proof_of_delivery(const struct conn *conn, const struct context *context,
				     uint64_t since_ns)
{
	if (conn_has_caps(conn, CAP(round_trip)) && conn->gauges.acked_ns >= since_ns &&
	    (!conn->gauges.has_silent_send ||
	     conn->gauges.acked_ns + UNACKNOWLEDGED_NS > context->now))
		return REASON_acknowledged;
	return context->port && conn->gauges.has_silent_send &&
			       port_is_calm_since(context->port,
						  context->start_ns + UNACKNOWLEDGED_NS, RESEND_NS)
		       ? REASON_nothing_resent
		       : REASON_undecided;
}

/* Something is being sent again. A dead peer looks the same, unless it has shown signs of life. */
static enum reason reason_for_loss(const struct conn *conn, const struct context *context)
{
	bool is_unacknowledged = conn->gauges.unacked_age_ns > UNACKNOWLEDGED_NS;

	if (context->has_later_reply || conn->diagnosis->failure.during.reconnects)
		return REASON_data_lost;
	if (is_unacknowledged)
		return context->has_server_here ? REASON_unacknowledged : REASON_unanswered;
	if (context->has_server_here ||
	    proof_of_delivery(conn, context, context->start_ns) == REASON_acknowledged)
		return REASON_fabric_loses;
	return REASON_unanswered;
}

/* The fabric may have failed just after it delivered the request, unless it has been used since. */
static enum reason reason_for_silence(const struct conn *conn, const struct context *context)
{
	const struct activity *activity = &conn->diagnosis->activity;
	enum reason delivery = proof_of_delivery(conn, context, context->start_ns);
	uint64_t later_ns = context->start_ns + UNACKNOWLEDGED_NS;

	if (context->has_later_reply ||
	    proof_of_delivery(conn, context, later_ns) == REASON_acknowledged)
		return REASON_acknowledged;
	if (context->has_stalled_server &&
	    context->now > conn->diagnosis->failure.start_ns + SKEW_NS)
		return REASON_acknowledged;
	if (delivery == REASON_undecided || context->resends)
		return REASON_undecided;
	if ((activity->idle_ns + AFTER_PAUSE_NS > context->start_ns && !context->has_early_loss) ||
	    (context->has_server_here && context->now > context->start_ns + SKEW_NS) ||
	    (delivery == REASON_nothing_resent && activity->posted_ns > later_ns))
		return delivery;
	return REASON_no_news;
}

/*
 * Of a reply whose packets are too large, a client sees just one gap in the sequence, as it asks.
 * Around a first reconnect, what its port counts may still stem from the outage.
 */
static bool loses_data_at_each_reconnect(const struct conn *conn, const struct context *context)
{
	return conn->diagnosis->failure.during.reconnects > 1 &&
	       resends_since(context->port, conn, context->start_ns - SKEW_NS) == RESENDS_new;
}

static struct evidence blame_stall(const struct snapshot *snapshot, const struct conn *conn)
{
	struct context context = context_of(snapshot, conn);
	struct evidence evidence = { .trip_ns = (double)conn->gauges.unacked_age_ns };

	if (conn->gauges.stall_note)
		evidence.reason =
			conn->gauges.stall_note == NOTE_grace ? REASON_grace : REASON_try_again;
	else if (conn->gauges.unacked_age_ns > UNACKNOWLEDGED_NS || context.resends == RESENDS_new)
		evidence.reason = reason_for_loss(conn, &context);
	else if (loses_data_at_each_reconnect(conn, &context))
		evidence.reason = REASON_data_lost;
	else
		evidence.reason = reason_for_silence(conn, &context);
	if (context.resends && blame_for(evidence.reason) != BLAME_peer)
		evidence_cite(&evidence, context.port, SYMPTOM_resend, context.start_ns);
	return evidence;
}

static enum reason reason_by_port(const struct port *port, const struct failure *failure)
{
	if (port && (port->history.has_vanished || port->is_unresponsive))
		return REASON_adapter_gone;
	if (port && (port_is_lost(port) ||
		     (port->history.downs && is_near(port->history.down_ns, failure->start_ns))))
		return REASON_link_down;
	return REASON_undecided;
}

/* The first three explain the whole failure. The others explain only the stall. */
static bool still_holds(const struct conn *conn, enum reason reason)
{
	if (reason == REASON_adapter_gone || reason == REASON_link_down ||
	    reason == REASON_data_lost)
		return true;
	return conn_is_stalled(conn) && (!conn_is_down(conn) || blame_for(reason) == BLAME_fabric);
}

void outage_evaluate(const struct snapshot *snapshot, struct conn *conn)
{
	struct failure *failure = &conn->diagnosis->failure;
	struct evidence evidence = {};

	if (failure->phase != FAILURE_OPEN)
		return;
	evidence.reason = reason_by_port(port_of(snapshot, conn), failure);
	if (!evidence.reason && conn_is_stalled(conn) && conn->key.role == RDMASCOPE_CLIENT &&
	    !conn_is_down(conn) && !conn_is_cut_off(conn))
		evidence = blame_stall(snapshot, conn);
	if (evidence.reason || !still_holds(conn, failure->evidence.reason))
		failure->evidence = evidence;
}
