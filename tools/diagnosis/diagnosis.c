// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/diagnosis/diagnosis.h"

#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/diagnosis/failure.h"
#include "tools/diagnosis/rules.h"
#include "tools/diagnosis/slowness.h"
#include "tools/diagnosis/verdict.h"
#include "tools/model/incidents.h"
#include "tools/model/update.h"

/* Trouble may also have come and gone between two refreshes, and then it opens and closes at once.
 */
static void set_period(const struct snapshot *snapshot, struct incident *incident, bool is_open,
		       uint64_t start_ns, uint64_t last_sign_ns)
{
	const struct incident *before = incident_find(snapshot, &incident->key);
	bool was_open = before && !before->closed_ns;
	bool is_news = is_open || was_open || last_sign_ns > snapshot->previous_ns;

	incident->start_ns = before && (was_open || !is_news) ? before->start_ns : start_ns;
	incident->changes = before ? before->changes : 0;
	if (!is_open)
		incident->closed_ns = is_news ? snapshot->time_ns : before ? before->closed_ns : 1;
}

static void set_period_of_conn(const struct snapshot *snapshot, struct incident *incident,
			       const struct diagnosis *diagnosis)
{
	const struct failure *failure = &diagnosis->failure;
	bool is_open = failure->phase == FAILURE_OPEN || is_trouble(incident->severity);
	uint64_t start_ns = snapshot->time_ns;

	if (failure->phase == FAILURE_OPEN || failure->last_ns > snapshot->previous_ns)
		start_ns = MIN(start_ns, failure->start_ns);
	for (int kind = 0; kind < NR_SLOWDOWNS; kind++)
		if (diagnosis->slowdowns[kind].open)
			start_ns = MIN(start_ns, diagnosis->slowdowns[kind].start_ns);
	set_period(snapshot, incident, is_open, start_ns, failure->last_ns);
}

static void report_conn(struct snapshot *snapshot, const struct conn *conn)
{
	struct diagnosis *diagnosis = conn->diagnosis;
	struct incident incident = { .key = conn->key,
				     .first_cause_ns = diagnosis->failure.first.time_ns,
				     .severity = judge_severity(conn),
				     .blame = judge_blame(conn),
				     .is_slow = diagnosis->slowdowns[SLOWDOWN_latency].open };
	const uint64_t signature[] = { (uintptr_t)verdict_write(&incident, conn),
				       leading_slowdown(conn), leading_reason(conn),
				       incident.first_cause_ns, incident.severity };

	if (incident.is_slow)
		incident.slowness_blame = blame_for(diagnosis->slow.evidence.reason);
	set_period_of_conn(snapshot, &incident, diagnosis);
	incident.changes += memcmp(signature, diagnosis->signature, sizeof(signature)) != 0;
	memcpy(diagnosis->signature, signature, sizeof(diagnosis->signature));
	incident_set(snapshot, &incident);
}

static void report_port(struct snapshot *snapshot, const struct port *port)
{
	bool is_open = port_is_in_trouble(port);
	struct incident incident = { .key = incident_key_of_port(port),
				     .severity = is_open ? SEVERITY_stuck : SEVERITY_recovered };
	const struct incident *before = incident_find(snapshot, &incident.key);

	if (!before && !is_open && !port->history.downs)
		return;
	verdict_write_for_port(&incident, port);
	set_period(snapshot, &incident, is_open, snapshot->time_ns, port->history.down_ns);
	incident.changes += before && strcmp(before->verdict.text, incident.verdict.text) != 0;
	incident_set(snapshot, &incident);
}

static void diagnose_all(struct snapshot *snapshot)
{
	for_each_port(port, &snapshot->ports)
		report_port(snapshot, port);
	for_each_conn(conn, snapshot) {
		slowness_evaluate(conn, &snapshot->ports, snapshot->time_ns);
		failure_evaluate(conn, snapshot->time_ns);
		if (conn->incident || judge_severity(conn) != SEVERITY_healthy)
			report_conn(snapshot, conn);
	}
}

/* All of this is relative to the totals. */
static void follow_restart(struct conn *conn)
{
	struct failure *failure = &conn->diagnosis->failure;

	failure->before = failure->during = (struct failure_marks){};
	failure->errors_evaluated = failure->errors_reported = 0;
	memset(conn->diagnosis->slowdowns, 0, sizeof(conn->diagnosis->slowdowns));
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
	else if (input->kind == INPUT_end)
		diagnose_all(snapshot);
	else if (input->kind == INPUT_restart)
		for_each_conn(each, snapshot)
			if (!each->source->has_older_totals)
				follow_restart(each);
	return conn;
}
