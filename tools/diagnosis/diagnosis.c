// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/diagnosis/diagnosis.h"

#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/diagnosis/failure.h"
#include "tools/diagnosis/judge.h"
#include "tools/diagnosis/outage.h"
#include "tools/diagnosis/slowness.h"
#include "tools/diagnosis/verdict.h"
#include "tools/model/incidents.h"
#include "tools/model/update.h"

/* What the diagnosis has found, from which an incident takes its times. */
struct span {
	bool is_open;
	bool is_another; /* than the incident that is open, if one is */
	uint64_t start_ns, last_sign_ns;
};

/* Trouble may also have come and gone between two refreshes. Then it opens and closes at once. */
static void set_times(const struct snapshot *snapshot, struct incident *incident, struct span span)
{
	const struct incident *before = incident_find(snapshot, &incident->key);
	bool was_open = before && !before->closed_ns;
	bool is_news = span.is_open || was_open || span.last_sign_ns > snapshot->previous_ns;

	incident->start_ns = before && (was_open ? !span.is_another : !is_news) ? before->start_ns
										: span.start_ns;
	incident->changes = before ? before->changes : 0;
	if (span.last_sign_ns < snapshot->time_ns)
		incident->end_ns = MAX(span.last_sign_ns, incident->start_ns);
	if (!span.is_open)
		incident->closed_ns = is_news ? snapshot->time_ns : before ? before->closed_ns : 1;
}

static struct span span_of(const struct snapshot *snapshot, const struct conn *conn,
			   enum severity severity)
{
	const struct failure *failure = &conn->diagnosis->failure;
	struct span span = { .is_open = failure->phase == FAILURE_OPEN || is_trouble(severity),
			     .start_ns = snapshot->time_ns,
			     .last_sign_ns = failure->last_ns };

	if (failure->phase == FAILURE_OPEN || failure->last_ns > snapshot->previous_ns)
		span.start_ns = MIN(span.start_ns, failure->start_ns);
	for (int kind = 0; kind < NR_SLOWDOWNS; kind++) {
		const struct slowdown *slowdown = &conn->diagnosis->slowdowns[kind];

		if (slowdown->open)
			span.start_ns = MIN(span.start_ns, slowdown->start_ns);
		span.last_sign_ns = MAX(span.last_sign_ns, slowdown->last_ns);
	}
	span.is_another = failure->follows_another && conn->incident &&
			  failure->start_ns > conn->incident->start_ns;
	if (span.is_another)
		span.start_ns = failure->start_ns;
	return span;
}

static void count_change(struct incident *incident, const struct conn *conn)
{
	const uint64_t signature[] = { (uintptr_t)leading_rule(conn), leading_slowdown(conn),
				       leading_reason(conn), incident->first_cause_ns,
				       incident->severity << 8 | incident->blame };
	struct diagnosis *diagnosis = conn->diagnosis;

	incident->changes += memcmp(signature, diagnosis->signature, sizeof(signature)) != 0;
	memcpy(diagnosis->signature, signature, sizeof(diagnosis->signature));
}

static void report_conn(struct snapshot *snapshot, struct conn *conn)
{
	struct diagnosis *diagnosis = conn->diagnosis;
	struct incident incident = { .key = conn->key,
				     .severity = judge_severity(conn, snapshot->time_ns) };

	set_times(snapshot, &incident, span_of(snapshot, conn, incident.severity));
	if (!incident.closed_ns)
		failure_forget_before(conn, incident.start_ns);
	incident.first_cause_ns = diagnosis->failure.first.time_ns;
	incident.blame = judge_blame(conn);
	incident.is_slow = diagnosis->slowdowns[SLOWDOWN_latency].open;
	if (incident.is_slow)
		incident.slowness_blame = blame_for(diagnosis->slow.evidence.reason);
	verdict_write(&incident, conn);
	count_change(&incident, conn);
	incident_set(snapshot, &incident);
}

/* A port's own trouble is a warning. Its connections tell whether an application suffers. */
static void report_port(struct snapshot *snapshot, const struct port *port)
{
	const struct port_counter *errors = port_latest_link_error(port);
	struct span span = {
		.is_open = port_is_in_trouble(port) || (errors && counter_is_moving(port, errors)),
		.start_ns = snapshot->time_ns,
		.last_sign_ns = MAX(port->history.down_ns, errors ? errors->rose_ns : 0)
	};
	struct incident incident = { .key = incident_key_of_port(port),
				     .severity = span.is_open ? SEVERITY_warning : SEVERITY_ok };
	const struct incident *before = incident_find(snapshot, &incident.key);

	if (!before && !span.is_open && !port->history.downs)
		return;
	verdict_write_for_port(&incident, port);
	set_times(snapshot, &incident, span);
	/* It was down for all the time that it was seen to be. */
	if (!errors || errors->rose_ns < port->history.down_ns)
		incident.end_ns = 0;
	incident.changes += before && strcmp(before->verdict.text, incident.verdict.text) != 0;
	incident_set(snapshot, &incident);
}

/* A host can have tens of thousands of these. With another sample it is diagnosed anew. */
static bool has_closed_without_trouble(const struct conn *conn)
{
	return conn->closed_ns && !conn->incident && !conn_errors(conn) &&
	       conn_has_caps(conn, CAP(requests));
}

static void diagnose_conn(struct snapshot *snapshot, struct conn *conn)
{
	slowness_evaluate(conn, &snapshot->ports, snapshot->time_ns);
	outage_find_retry_limit(snapshot, conn);
	failure_evaluate(conn, snapshot->previous_ns, snapshot->time_ns);
	outage_evaluate(snapshot, conn);
	if (conn->incident || conn->diagnosis->failure.phase != FAILURE_NONE ||
	    leading_slowdown(conn) >= 0)
		report_conn(snapshot, conn);
	if (has_closed_without_trouble(conn)) {
		free(conn->diagnosis);
		conn->diagnosis = NULL;
	}
}

static void diagnose_all(struct snapshot *snapshot)
{
	for_each_port(port, &snapshot->ports)
		report_port(snapshot, port);
	for_each_conn(conn, snapshot)
		if (conn->diagnosis)
			diagnose_conn(snapshot, conn);
}

/* All of this is relative to the totals. */
static void follow_restart(struct conn *conn)
{
	struct failure *failure = &conn->diagnosis->failure;

	failure->before = failure->during = (struct failure_marks){};
	failure->errors_evaluated = failure->errors_reported = 0;
	conn->diagnosis->activity = (struct activity){};
	memset(conn->diagnosis->slowdowns, 0, sizeof(conn->diagnosis->slowdowns));
	slowness_forget(conn);
}

static void relearn_slow(struct snapshot *snapshot)
{
	for_each_conn(conn, snapshot)
		if (conn->diagnosis && conn->diagnosis->slow.goes_on)
			slowness_forget(conn);
}

static void add_trouble(struct conn *conn, const struct input *input, uint64_t now)
{
	if (input->trouble == TROUBLE_stall)
		failure_add_stall(conn, &input->stall);
	else if (input->trouble == TROUBLE_outage)
		failure_add_outage(conn, now);
	else
		failure_add_failures(conn, now);
}

struct conn *snapshot_diagnose(struct snapshot *snapshot, const struct input *input)
{
	struct conn *conn = snapshot_update(snapshot, input);

	if (conn && !conn->diagnosis)
		conn->diagnosis = must(calloc(1, sizeof(*conn->diagnosis)));
	if (conn && input->kind == INPUT_event && event_is_error(input->event->cause.kind))
		failure_add_cause(conn, input->event);
	else if (conn && input->kind == INPUT_trouble)
		add_trouble(conn, input, snapshot->time_ns);
	else if (conn && input->kind == INPUT_usage)
		slowness_add_usage(conn, input, snapshot->time_ns);
	else if (input->kind == INPUT_end)
		diagnose_all(snapshot);
	else if (input->kind == INPUT_relearn)
		relearn_slow(snapshot);
	else if (input->kind == INPUT_restart)
		for_each_conn(each, snapshot)
			if (each->diagnosis && !each->source->has_older_totals)
				follow_restart(each);
	return conn;
}

#define SWAP(a, b)                    \
	do {                          \
		typeof(a) was_ = (a); \
		(a) = (b);            \
		(b) = was_;           \
	} while (0)

void diagnosis_resume(struct snapshot *snapshot, struct conn *conn, struct conn *earlier,
		      uint64_t gap_ns)
{
	SWAP(conn->slowness, earlier->slowness);
	SWAP(conn->watches, earlier->watches);
	SWAP(conn->nr_watches, earlier->nr_watches);
	if (gap_ns < LONG_GAP_NS) {
		*conn->diagnosis = *earlier->diagnosis;
		conn->diagnosis->activity.awaits_reply |= earlier->gauges.has_failed_ops;
		SWAP(conn->events, earlier->events);
		SWAP(conn->nr_events, earlier->nr_events);
		failure_resume(conn, gap_ns);
	}
	if (gap_ns < LONG_GAP_NS && earlier->incident) {
		struct incident incident = *earlier->incident;

		incident.key = conn->key;
		incident_set(snapshot, &incident);
	}
	slowness_resume(conn, gap_ns);
}
