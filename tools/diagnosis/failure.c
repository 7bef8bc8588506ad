// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/diagnosis/failure.h"

#include <sys/param.h>

/* A failed completion or an asynchronous event can be handled just after its disconnect. */
#define LATE_CAUSE_NS NS_PER_S

static struct failure_marks marks_of(const struct conn *conn)
{
	return (struct failure_marks){
		.flushes = SUM(conn->totals.flushed),
		.errors = conn_errors(conn),
		.failed_requests = conn_error_counts_of(conn, EVENT_request_error),
		.reconnects = conn->totals.reconnects,
	};
}

static struct failure_marks marks_since(struct failure_marks now, struct failure_marks then)
{
	return (struct failure_marks){
		.flushes = now.flushes - then.flushes,
		.errors = now.errors - MIN(now.errors, then.errors),
		.failed_requests = now.failed_requests - then.failed_requests,
		.reconnects = now.reconnects - then.reconnects,
	};
}

/* From now on, `during` leaves out what the incident has had so far. */
static void restart_marks(struct failure *failure)
{
	failure->before.flushes += failure->during.flushes;
	failure->before.errors = failure->errors_evaluated + failure->errors_reported;
	failure->before.failed_requests += failure->during.failed_requests;
	failure->before.reconnects += failure->during.reconnects;
	failure->during = (struct failure_marks){};
}

static void open_anew(struct failure *failure, uint64_t start_ns)
{
	if (failure->phase == FAILURE_OPEN)
		restart_marks(failure);
	*failure = (struct failure){ .phase = FAILURE_OPEN,
				     .start_ns = start_ns,
				     .before = failure->before,
				     .errors_evaluated = failure->errors_evaluated,
				     .errors_reported = failure->errors_reported };
}

/* There was trouble from @start_ns to @end_ns. */
static void touch(struct failure *failure, uint64_t start_ns, uint64_t end_ns)
{
	if (failure->phase != FAILURE_OPEN)
		open_anew(failure, start_ns);
	failure->last_ns = MAX(failure->last_ns, end_ns);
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
static void add_cause(struct failure *failure, const struct raw_event *raw)
{
	const struct timed_cause news = { raw->cause, raw->time_ns };

	if (!failure->first.time_ns || is_late_cause(&failure->first, raw)) {
		failure->first = news;
	} else if (news.cause.breaks && !is_same_cause(&news.cause, &failure->first.cause)) {
		if (!failure->earlier.time_ns)
			failure->earlier = failure->first;
		failure->first = news;
		restart_marks(failure);
	}
}

/* Refreshes may be far apart, so one that is open may be over, with nobody having looked. */
static bool has_lapsed(const struct conn *conn, const struct raw_event *raw)
{
	const struct failure *failure = &conn->diagnosis->failure;
	bool may_go_on =
		conn_is_stalled(conn) || (conn_is_down(conn) && !raw->cause.breaks) ||
		conn_errors(conn) > failure->errors_evaluated + failure->errors_reported + 1;

	return failure->phase == FAILURE_OPEN && !may_go_on &&
	       raw->time_ns >= failure->last_ns + QUIET_NS;
}

void failure_add_cause(struct conn *conn, const struct raw_event *raw)
{
	struct failure *failure = &conn->diagnosis->failure;

	if (raw->cause.kind == EVENT_alignment_violation)
		return;
	if (has_lapsed(conn, raw))
		open_anew(failure, raw->time_ns);
	touch(failure, raw->time_ns, raw->time_ns);
	add_cause(failure, raw);
	failure->errors_reported++;
}

void failure_add_stall(struct conn *conn, const struct stall *stall)
{
	struct failure *failure = &conn->diagnosis->failure;

	touch(failure, stall->ended_ns - MIN(stall->longest_ns, stall->ended_ns), stall->ended_ns);
	failure->longest_stall_ns = MAX(failure->longest_stall_ns, stall->longest_ns);
}

void failure_add_outage(struct conn *conn, uint64_t now)
{
	touch(&conn->diagnosis->failure, now, now);
	conn->diagnosis->failure.was_down = true;
}

void failure_add_failures(struct conn *conn, uint64_t now)
{
	const struct cause cause = { .kind = EVENT_request_error, .op = RDMASCOPE_OP_other };

	touch(&conn->diagnosis->failure, now, now);
	add_cause(&conn->diagnosis->failure, &(struct raw_event){ .time_ns = now, .cause = cause });
}

static void evaluate_failure(struct conn *conn, uint64_t now)
{
	struct failure *failure = &conn->diagnosis->failure;
	struct failure_marks marks = marks_of(conn);

	if (conn_is_stalled(conn))
		failure_add_stall(conn,
				  &(struct stall){ .ended_ns = now,
						   .longest_ns = conn->gauges.oldest_age_ns });
	/* The errors that the rate limit held back show only here. */
	if (conn_is_down(conn) || conn->is_cut_off || marks.errors > failure->errors_evaluated)
		touch(failure, now, now);
	failure->errors_evaluated = marks.errors;
	failure->errors_reported = 0;
	if (failure->phase == FAILURE_OPEN) {
		failure->was_down |= conn_is_down(conn);
		failure->was_cut_off |= conn->is_cut_off;
		failure->during = marks_since(marks, failure->before);
		if (now >= failure->last_ns + QUIET_NS)
			failure->phase = FAILURE_QUIET;
	}
	if (failure->phase == FAILURE_QUIET && conn_is_seen_to_work(conn))
		failure->phase = FAILURE_RECOVERED;
	if (failure->phase != FAILURE_OPEN)
		failure->before = marks;
}

/* Every connection has one credit until its first reply, and that is no shortage. */
static bool waits_for_credit(const struct conn *conn)
{
	return conn_is_up(conn) && conn->gauges.credits > conn->gauges.nr_instances &&
	       conn->gauges.in_flight > conn->gauges.credits;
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
	slowdown->open = slowdown->last_ns && now < slowdown->last_ns + QUIET_NS;
}

void failure_evaluate(struct conn *conn, uint64_t now)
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
		[SLOWDOWN_threads] = conn->diagnosis->lacks_threads,
		[SLOWDOWN_latency] = conn->diagnosis->slow.goes_on,
		[SLOWDOWN_credits] = waits_for_credit(conn),
	};

	evaluate_failure(conn, now);
	for (int kind = 0; kind < NR_SLOWDOWNS; kind++)
		evaluate_slowdown(&conn->diagnosis->slowdowns[kind], shown_by[kind],
				  shows_now[kind], now);
}
