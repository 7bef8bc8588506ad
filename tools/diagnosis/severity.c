// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/diagnosis/severity.h"

#include <sys/param.h>

#include "tools/diagnosis/rules.h"

static enum severity incident_severity(const struct conn *conn)
{
	const struct rule *rule;

	if (conn->incident.phase == INCIDENT_NONE)
		return SEVERITY_healthy;
	if (conn->incident.phase == INCIDENT_RECOVERED)
		return SEVERITY_recovered;
	rule = leading_rule(conn);
	if (conn->incident.phase == INCIDENT_OPEN && (!rule || is_trouble(rule->severity)))
		return rule ? rule->severity : SEVERITY_failing;
	return conn->closed_ns || conn_is_seen_to_work(conn) ? SEVERITY_recovered
							     : SEVERITY_unproven;
}

/* The one that goes on, or else the latest. -1 if there has been none. */
static int latest_slowdown(const struct conn *conn)
{
	uint64_t last_ns = 0;
	int latest = -1;

	for (int kind = 0; kind < NR_SLOWDOWNS; kind++) {
		if (conn->slowdowns[kind].last_ns > last_ns) {
			last_ns = conn->slowdowns[kind].last_ns;
			latest = kind;
		}
	}
	return latest;
}

static enum severity slowdown_severity(const struct conn *conn)
{
	int kind = latest_slowdown(conn);

	if (kind < 0)
		return SEVERITY_healthy;
	return conn->slowdowns[kind].open ? SEVERITY_slowed : SEVERITY_recovered;
}

enum severity severity_of(const struct conn *conn)
{
	return MAX(incident_severity(conn), slowdown_severity(conn));
}

bool severity_is_known(const struct conn *conn)
{
	return is_trouble(severity_of(conn)) || conn_has_caps(conn, CAP(errors) | CAP(age));
}

int leading_slowdown(const struct conn *conn)
{
	return slowdown_severity(conn) > incident_severity(conn) ? latest_slowdown(conn) : -1;
}

static bool slowdown_leads(const struct conn *conn, int kind)
{
	return leading_slowdown(conn) == kind && conn->slowdowns[kind].open;
}

enum reason leading_reason(const struct conn *conn)
{
	return slowdown_leads(conn, SLOWDOWN_latency) ? conn->slow.diagnosis.reason
						      : conn->stall_diagnosis.reason;
}

/* An adapter gives up when the peer's has not answered any of its retries. */
static bool was_unanswered(const struct conn *conn)
{
	const struct cause *first = &conn->incident.first.cause;

	return conn->incident.phase == INCIDENT_OPEN && conn->incident.first.time_ns &&
	       first->kind == EVENT_wc_error && first->status == RDMASCOPE_WC_RETRY_EXC_ERR;
}

enum blame blame_of(const struct conn *conn)
{
	if (slowdown_leads(conn, SLOWDOWN_threads))
		return BLAME_host;
	if (leading_reason(conn) == REASON_undecided && was_unanswered(conn))
		return BLAME_fabric;
	return blame_for(leading_reason(conn));
}
