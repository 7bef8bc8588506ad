// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/diagnosis/failure.h"

#include <sys/param.h>

/*
 * A failed completion, or an asynchronous event, can be handled a moment after the disconnect that
 * it caused.
 */
#define LATE_CAUSE_NS NS_PER_S

static struct incident_marks marks_of(const struct conn *conn)
{
	return (struct incident_marks){
		.flushes = SUM(conn->totals.flushed),
		.errors = conn_errors(conn),
		.failed_requests = conn_error_counts_of(conn, EVENT_request_error),
		.reconnects = conn->totals.reconnects,
	};
}

static struct incident_marks marks_since(struct incident_marks now, struct incident_marks then)
{
	return (struct incident_marks){
		.flushes = now.flushes - then.flushes,
		.errors = now.errors - MIN(now.errors, then.errors),
		.failed_requests = now.failed_requests - then.failed_requests,
		.reconnects = now.reconnects - then.reconnects,
	};
}

/* From now on, `during` leaves out what the incident has had so far. */
static void restart_marks(struct incident *incident)
{
	incident->before.flushes += incident->during.flushes;
	incident->before.errors = incident->errors_evaluated + incident->errors_reported;
	incident->before.failed_requests += incident->during.failed_requests;
	incident->before.reconnects += incident->during.reconnects;
	incident->during = (struct incident_marks){};
}

static void open_anew(struct incident *incident, uint64_t start_ns)
{
	if (incident->phase == INCIDENT_OPEN)
		restart_marks(incident);
	*incident = (struct incident){ .phase = INCIDENT_OPEN,
				       .start_ns = start_ns,
				       .before = incident->before,
				       .errors_evaluated = incident->errors_evaluated,
				       .errors_reported = incident->errors_reported };
}

/* There was trouble from @start_ns to @end_ns. */
static void touch(struct incident *incident, uint64_t start_ns, uint64_t end_ns)
{
	if (incident->phase != INCIDENT_OPEN)
		open_anew(incident, start_ns);
	incident->last_ns = MAX(incident->last_ns, end_ns);
}

static bool is_same_cause(const struct cause *a, const struct cause *b)
{
	return a->kind == b->kind && a->err == b->err && a->status == b->status;
}

static bool is_late_cause(const struct timed_cause *first, const struct raw_event *raw)
{
	return first->cause.kind == EVENT_disconnect &&
	       (raw->cause.kind == EVENT_wc_error || raw->cause.kind == EVENT_async_event) &&
	       raw->time_ns < first->time_ns + LATE_CAUSE_NS;
}

/*
 * A source marks one event of each outage as the one that broke the connection. That is news,
 * whatever failed before it, and the attempts to connect that follow it are none.
 */
static void add_cause(struct incident *incident, const struct raw_event *raw)
{
	const struct timed_cause news = { raw->cause, raw->time_ns };

	if (!incident->first.time_ns || is_late_cause(&incident->first, raw)) {
		incident->first = news;
	} else if (news.cause.breaks && !is_same_cause(&news.cause, &incident->first.cause)) {
		if (!incident->earlier.time_ns)
			incident->earlier = incident->first;
		incident->first = news;
		restart_marks(incident);
	}
}

/* Refreshes may be far apart, so one that is open may be over, with nobody having looked. */
static bool has_lapsed(const struct conn *conn, const struct raw_event *raw)
{
	const struct incident *incident = &conn->incident;
	bool may_go_on =
		conn_is_stalled(conn) || (conn_is_down(conn) && !raw->cause.breaks) ||
		conn_errors(conn) > incident->errors_evaluated + incident->errors_reported + 1;

	return incident->phase == INCIDENT_OPEN && !may_go_on &&
	       raw->time_ns >= incident->last_ns + INCIDENT_QUIET_NS;
}

void incident_add_cause(struct conn *conn, const struct raw_event *raw)
{
	struct incident *incident = &conn->incident;

	if (raw->cause.kind == EVENT_alignment_violation)
		return;
	if (has_lapsed(conn, raw))
		open_anew(incident, raw->time_ns);
	touch(incident, raw->time_ns, raw->time_ns);
	add_cause(incident, raw);
	incident->errors_reported++;
}

void incident_add_stall(struct conn *conn, const struct stall *stall)
{
	struct incident *incident = &conn->incident;

	touch(incident, stall->ended_ns - MIN(stall->longest_ns, stall->ended_ns), stall->ended_ns);
	incident->longest_stall_ns = MAX(incident->longest_stall_ns, stall->longest_ns);
}

void incident_add_outage(struct conn *conn, uint64_t now)
{
	touch(&conn->incident, now, now);
	conn->incident.was_down = true;
}

void incident_add_failures(struct conn *conn, uint64_t now)
{
	const struct cause cause = { .kind = EVENT_request_error, .op = RDMASCOPE_OP_other };

	touch(&conn->incident, now, now);
	add_cause(&conn->incident, &(struct raw_event){ .time_ns = now, .cause = cause });
}

static void evaluate_incident(struct conn *conn, uint64_t now)
{
	struct incident *incident = &conn->incident;
	struct incident_marks marks = marks_of(conn);

	if (conn_is_stalled(conn))
		incident_add_stall(conn, &(struct stall){ .ended_ns = now,
							  .longest_ns = conn->oldest_age_ns });
	/* The errors that the rate limit held back show only here. */
	if (conn_is_down(conn) || conn->is_cut_off || marks.errors > incident->errors_evaluated)
		touch(incident, now, now);
	incident->errors_evaluated = marks.errors;
	incident->errors_reported = 0;
	if (incident->phase == INCIDENT_OPEN) {
		incident->was_down |= conn_is_down(conn);
		incident->was_cut_off |= conn->is_cut_off;
		incident->during = marks_since(marks, incident->before);
		if (now >= incident->last_ns + INCIDENT_QUIET_NS)
			incident->phase = INCIDENT_QUIET;
	}
	if (incident->phase == INCIDENT_QUIET && conn_is_seen_to_work(conn))
		incident->phase = INCIDENT_RECOVERED;
	if (incident->phase != INCIDENT_OPEN)
		incident->before = marks;
}

/* Every connection has one credit until its first reply, and that is no shortage. */
static bool waits_for_credit(const struct conn *conn)
{
	return conn_is_up(conn) && conn->credits > conn->nr_instances &&
	       conn->in_flight > conn->credits;
}

static void evaluate_slowdown(struct slowdown *slowdown, uint64_t total, bool shows_now,
			      uint64_t now)
{
	if (shows_now || total > slowdown->seen) {
		if (!slowdown->open)
			slowdown->start_ns = now;
		slowdown->last_ns = now;
	}
	slowdown->seen = total;
	slowdown->open = slowdown->last_ns && now < slowdown->last_ns + INCIDENT_QUIET_NS;
}

void incident_evaluate(struct conn *conn, uint64_t now)
{
	const struct counters *totals = &conn->totals;
	const uint64_t shown_by[NR_SLOWDOWNS] = {
		[SLOWDOWN_credits] = totals->credit_waits,
		[SLOWDOWN_send_queue] = totals->send_queue_full,
		[SLOWDOWN_bounces] = totals->bounced_bytes,
		[SLOWDOWN_gaps] =
			totals->bounced_bytes ? 0 : conn_events_of(conn, EVENT_alignment_violation),
	};
	const bool shows_now[NR_SLOWDOWNS] = {
		[SLOWDOWN_threads] = conn->lacks_threads,
		[SLOWDOWN_latency] = conn->slow.goes_on,
		[SLOWDOWN_credits] = waits_for_credit(conn),
	};

	evaluate_incident(conn, now);
	for (int kind = 0; kind < NR_SLOWDOWNS; kind++)
		evaluate_slowdown(&conn->slowdowns[kind], shown_by[kind], shows_now[kind], now);
}

bool incident_is_news(const struct conn *conn, uint64_t since_ns)
{
	for (int kind = 0; kind < NR_SLOWDOWNS; kind++)
		if (conn->slowdowns[kind].open)
			return true;
	return conn->incident.phase == INCIDENT_OPEN ||
	       (conn->incident.phase != INCIDENT_NONE && conn->incident.last_ns > since_ns);
}
