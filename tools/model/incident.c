// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/incident.h"

#include <sys/param.h>

/* A failed completion can be handled a moment after the disconnect that it caused. */
#define LATE_CAUSE_NS NS_PER_S

static struct incident_marks marks_of(const struct row *row)
{
	return (struct incident_marks){
		.flushes = SUM(row->totals.flushed),
		.errors = SUM(row->totals.reported) + SUM(row->totals.suppressed),
		.reconnects = row->totals.reconnects,
		.credit_waits = row->totals.credit_waits,
		.send_queue_full = row->totals.send_queue_full,
	};
}

static void touch(struct incident *incident, uint64_t start_ns, uint64_t now)
{
	if (!incident->open)
		*incident = (struct incident){ .open = true,
					       .start_ns = start_ns,
					       .before = incident->before };
	incident->last_ns = MAX(incident->last_ns, now);
}

static bool is_better_cause(const struct incident *incident, const struct report *report)
{
	if (!incident->has_cause)
		return true;
	/* A bounce costs time but fails nothing, so it must not hide a failure. */
	if (incident->cause.kind == EVENT_alignment_violation)
		return report->cause.kind != EVENT_alignment_violation;
	return incident->cause.kind == EVENT_disconnect && report->cause.kind == EVENT_wc_error &&
	       report->time_ns < incident->start_ns + LATE_CAUSE_NS;
}

void incident_note_cause(struct row *row, const struct report *report)
{
	struct incident *incident = &row->incident;

	touch(incident, report->time_ns, report->time_ns);
	if (!is_better_cause(incident, report))
		return;
	if (!incident->longest_stall_ns)
		incident->start_ns = report->time_ns;
	incident->has_cause = true;
	incident->cause = report->cause;
}

static struct incident_marks marks_since(struct incident_marks now, struct incident_marks then)
{
	return (struct incident_marks){ now.flushes - then.flushes, now.errors - then.errors,
					now.reconnects - then.reconnects,
					now.credit_waits - then.credit_waits,
					now.send_queue_full - then.send_queue_full };
}

/* Every connection has one credit until its first reply, and that is no shortage. */
static bool waits_for_credit(const struct row *row)
{
	return row->credits > row->members && row->in_flight > row->credits;
}

void incident_settle(struct row *row, uint64_t now)
{
	struct incident *incident = &row->incident;
	struct incident_marks marks = marks_of(row), news = marks_since(marks, incident->before);

	if (incident->open)
		news = marks_since(news, incident->during);
	if (row_is_stalled(row)) {
		touch(incident, now - row->oldest_age_ns, now);
		incident->longest_stall_ns = MAX(incident->longest_stall_ns, row->oldest_age_ns);
	}
	if (news.credit_waits || waits_for_credit(row)) {
		touch(incident, now, now);
		incident->starved = true;
	}
	if (news.send_queue_full) {
		touch(incident, now, now);
		incident->congested = true;
	}
	/* Being down opens no incident: an idle transport hangs up, and nothing is wrong. */
	if (news.errors || (incident->open && row->down && row->in_flight))
		touch(incident, now, now);
	if (incident->open) {
		incident->during = marks_since(marks, incident->before);
		incident->open = now < incident->last_ns + INCIDENT_QUIET_NS;
	}
	if (!incident->open)
		incident->before = marks;
}
