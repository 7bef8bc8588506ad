// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/diagnosis/failure.h"

#include <errno.h>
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
		.errors = MAX((int64_t)(now.errors - then.errors), 0),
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
				     .errors_reported = failure->errors_reported,
				     .harmless_ns = failure->harmless_ns };
}

/* An incident that is still open then ends, where open_anew() alone would let it go on. */
static void open_another(struct failure *failure, uint64_t start_ns)
{
	open_anew(failure, start_ns);
	failure->follows_another = true;
}

/* There was trouble from @start_ns to @end_ns. */
static void touch(struct failure *failure, uint64_t start_ns, uint64_t end_ns)
{
	if (failure->phase != FAILURE_OPEN)
		open_anew(failure, start_ns);
	failure->last_ns = MAX(failure->last_ns, end_ns);
	failure->has_worked = false;
}

static bool is_same_cause(const struct cause *a, const struct cause *b)
{
	return a->kind == b->kind && a->err == b->err && a->status == b->status;
}

static bool is_late_cause(const struct timed_cause *first, const struct raw_event *raw)
{
	if (first->cause.kind != EVENT_disconnect)
		return false;
	return raw->cause.note == NOTE_retries_exceeded ||
	       ((raw->cause.kind == EVENT_wc_error || raw->cause.kind == EVENT_async_event) &&
		raw->time_ns < first->time_ns + LATE_CAUSE_NS);
}

/*
 * A source marks one event of each outage as the one that broke the connection. That is news,
 * whatever failed before it, and the attempts to connect that follow it are none.
 */
static void add_cause(struct failure *failure, const struct raw_event *raw)
{
	const struct timed_cause news = { raw->cause, raw->time_ns };

	failure->error_ns = MAX(failure->error_ns, raw->time_ns);
	if (news.cause.kind == EVENT_connect_error)
		failure->attempt = news;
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

/* Only the peer can say these, so no outage is their cause. */
static bool is_answer(const struct cause *cause)
{
	return cause->kind == EVENT_request_error &&
	       (cause->err == ESTALE || cause->err == EACCES || cause->err == EPERM ||
		cause->err == ENOSPC || cause->err == EDQUOT || cause->err == EROFS);
}

/* One outage after another is one fault, since a resent request may break each new connection. */
static bool is_another_fault(const struct conn *conn, const struct cause *cause)
{
	const struct failure *failure = &conn->diagnosis->failure;
	bool was_outage = failure->was_down || failure->first.cause.breaks;

	if (failure->phase == FAILURE_NONE || is_same_cause(cause, &failure->first.cause) ||
	    is_same_cause(cause, &failure->earlier.cause))
		return false;
	if (failure->phase != FAILURE_OPEN || (was_outage && is_answer(cause)))
		return true;
	return failure->has_worked && !(was_outage && cause->breaks);
}

void failure_add_cause(struct conn *conn, const struct raw_event *raw)
{
	struct failure *failure = &conn->diagnosis->failure;

	if (raw->cause.kind == EVENT_alignment_violation)
		return;
	if (raw->cause.note == NOTE_one_file || raw->cause.note == NOTE_unused) {
		failure->harmless_ns = raw->time_ns;
		return;
	}
	if (has_lapsed(conn, raw) || is_another_fault(conn, &raw->cause))
		open_another(failure, raw->time_ns);
	touch(failure, raw->time_ns, raw->time_ns);
	add_cause(failure, raw);
	failure->errors_reported++;
}

/* No error holds up a request that began after it, unless it has broken the connection. */
static bool is_another_stall(const struct failure *failure, uint64_t start_ns)
{
	return failure->phase == FAILURE_OPEN && failure->first.time_ns &&
	       start_ns > failure->error_ns &&
	       (failure->has_worked ||
		(!failure->first.cause.breaks && !failure->was_down && !failure->longest_stall_ns));
}

void failure_add_stall(struct conn *conn, const struct stall *stall)
{
	uint64_t start_ns = stall->ended_ns - MIN(stall->longest_ns, stall->ended_ns);
	struct failure *failure = &conn->diagnosis->failure;

	if (is_another_stall(failure, start_ns))
		open_another(failure, start_ns);
	touch(failure, start_ns, stall->ended_ns);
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

/* The errors that the rate limit held back show only in the totals. They are like the last one. */
static void count_errors(struct failure *failure, uint64_t errors, uint64_t now)
{
	bool are_harmless = !failure->errors_reported && failure->harmless_ns > failure->error_ns &&
			    now < failure->harmless_ns + 2 * QUIET_NS;

	if (errors > failure->errors_evaluated && !are_harmless) {
		touch(failure, now, now);
		if (errors > failure->errors_evaluated + failure->errors_reported)
			failure->error_ns = now;
	}
	failure->errors_evaluated = errors;
}

/* A command waits for a first connect. Where we see no requests, any error may be fatal. */
static bool error_reaches_application(const struct conn *conn)
{
	const struct cause *first = &conn->diagnosis->failure.first.cause;

	if (first->kind == EVENT_connect_error)
		return conn->key.role == RDMASCOPE_CLIENT && !conn->paths.count;
	if (first->kind == EVENT_disconnect)
		return first->note == NOTE_retries_exceeded;
	return first->kind == EVENT_memlock_error || !conn_has_caps(conn, CAP(requests));
}

static void evaluate_open(struct conn *conn, struct failure_marks during, uint64_t now)
{
	struct failure *failure = &conn->diagnosis->failure;

	if (during.failed_requests > failure->during.failed_requests ||
	    (failure->errors_reported && error_reaches_application(conn)))
		failure->failed_ns = now;
	if (during.reconnects > failure->during.reconnects)
		failure->reconnected_ns = now;
	failure->was_down |= conn_is_down(conn);
	failure->was_cut_off |= conn_is_cut_off(conn);
	failure->had_failed_path |= conn->has_failed_path;
	failure->during = during;
	failure->has_worked |= now > failure->last_ns && conn_is_seen_to_work(conn) &&
			       conn->diagnosis->activity.replied_ns >= failure->last_ns;
	if (now >= failure->last_ns + QUIET_NS)
		failure->phase = FAILURE_QUIET;
}

static void evaluate_failure(struct conn *conn, uint64_t now)
{
	struct failure *failure = &conn->diagnosis->failure;
	struct failure_marks marks = marks_of(conn);

	if (conn_is_stalled(conn))
		failure_add_stall(conn,
				  &(struct stall){ .ended_ns = now,
						   .longest_ns = conn->gauges.oldest_age_ns });
	if (conn_is_down(conn) || conn_is_cut_off(conn) || conn->has_failed_path)
		touch(failure, now, now);
	count_errors(failure, marks.errors, now);
	if (failure->phase == FAILURE_OPEN)
		evaluate_open(conn, marks_since(marks, failure->before), now);
	failure->errors_reported = 0;
	if (failure->phase == FAILURE_QUIET && conn_is_seen_to_work(conn))
		failure->phase = FAILURE_RECOVERED;
	if (failure->phase != FAILURE_OPEN)
		failure->before = marks;
}

static uint64_t replies_of(const struct conn *conn)
{
	uint64_t requests = conn_requests(conn);

	return requests - MIN(requests, conn_error_counts_of(conn, EVENT_request_error));
}

static void follow_activity(struct conn *conn, uint64_t previous_ns, uint64_t now)
{
	struct activity *activity = &conn->diagnosis->activity;
	uint64_t replies = replies_of(conn), posts = SUM(conn->totals.posts);

	if (replies > activity->replies)
		activity->replied_ns = previous_ns;
	else if (!conn->gauges.in_flight)
		activity->idle_ns = now;
	if (posts > activity->posts)
		activity->posted_ns = previous_ns;
	activity->awaits_reply &= replies == activity->replies && !conn->totals.reconnects;
	activity->replies = replies;
	activity->posts = posts;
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

/* It is decided some seconds after it begins, and after it ends. */
static void evaluate_latency(struct slowdown *slowdown, const struct slow *slow, uint64_t now)
{
	if (slow->goes_on) {
		if (!slowdown->open)
			slowdown->start_ns = slow->start_ns;
		slowdown->last_ns = MAX(slowdown->last_ns, slow->last_ns);
	}
	slowdown->open = slow->goes_on || (slowdown->open && now < slowdown->last_ns + QUIET_NS);
}

void failure_evaluate(struct conn *conn, uint64_t previous_ns, uint64_t now)
{
	const struct counters *totals = &conn->totals;
	struct slowdown *slowdowns = conn->diagnosis->slowdowns;
	uint64_t gaps = totals->bounced_bytes ? 0 : conn_events_of(conn, EVENT_alignment_violation);

	follow_activity(conn, previous_ns, now);
	evaluate_failure(conn, now);
	evaluate_slowdown(&slowdowns[SLOWDOWN_threads], 0, conn->diagnosis->lacks_threads, now);
	evaluate_latency(&slowdowns[SLOWDOWN_latency], &conn->diagnosis->slow, now);
	evaluate_slowdown(&slowdowns[SLOWDOWN_credits], totals->credit_waits,
			  waits_for_credit(conn), now);
	evaluate_slowdown(&slowdowns[SLOWDOWN_send_queue], totals->send_queue_full, false, now);
	evaluate_slowdown(&slowdowns[SLOWDOWN_bounces], totals->bounced_bytes, false, now);
	evaluate_slowdown(&slowdowns[SLOWDOWN_gaps], gaps, false, now);
}

void failure_forget_before(struct conn *conn, uint64_t start_ns)
{
	struct diagnosis *diagnosis = conn->diagnosis;

	if (diagnosis->failure.phase == FAILURE_RECOVERED &&
	    diagnosis->failure.last_ns < start_ns) {
		open_anew(&diagnosis->failure, 0);
		diagnosis->failure.phase = FAILURE_NONE;
	}
	for (struct slowdown *it = diagnosis->slowdowns; it < diagnosis->slowdowns + NR_SLOWDOWNS;
	     it++)
		if (!it->open && it->last_ns < start_ns)
			it->start_ns = it->last_ns = 0;
}

/* The marks may wrap around, since only their differences count. */
void failure_resume(struct conn *conn, uint64_t gap_ns)
{
	struct diagnosis *diagnosis = conn->diagnosis;
	struct failure *failure = &diagnosis->failure;
	const struct failure_marks now = marks_of(conn);
	const struct failure_marks during =
		failure->phase == FAILURE_OPEN ? failure->during : (struct failure_marks){};

	failure->before =
		(struct failure_marks){ now.flushes - during.flushes, now.errors - during.errors,
					now.failed_requests - during.failed_requests,
					now.reconnects - during.reconnects };
	failure->errors_evaluated = now.errors;
	failure->errors_reported = 0;
	diagnosis->activity.replies = replies_of(conn);
	diagnosis->activity.posts = SUM(conn->totals.posts);
	if (failure->phase == FAILURE_OPEN) {
		failure->last_ns += gap_ns;
		failure->failed_ns += failure->failed_ns ? gap_ns : 0;
	}
	for (struct slowdown *it = diagnosis->slowdowns; it < diagnosis->slowdowns + NR_SLOWDOWNS;
	     it++) {
		it->last_ns += it->open ? gap_ns : 0;
		it->seen = UINT64_MAX;
	}
}
