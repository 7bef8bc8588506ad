// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/diagnosis/severity.h"

#include <sys/param.h>

#include "tools/diagnosis/rules.h"

static enum severity failure_severity(const struct conn *conn)
{
	const struct rule *rule;

	if (conn->diagnosis->failure.phase == FAILURE_NONE)
		return SEVERITY_healthy;
	if (conn->diagnosis->failure.phase == FAILURE_RECOVERED)
		return SEVERITY_recovered;
	rule = leading_rule(conn);
	if (conn->diagnosis->failure.phase == FAILURE_OPEN && (!rule || is_trouble(rule->severity)))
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
		if (conn->diagnosis->slowdowns[kind].last_ns > last_ns) {
			last_ns = conn->diagnosis->slowdowns[kind].last_ns;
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
	return conn->diagnosis->slowdowns[kind].open ? SEVERITY_slowed : SEVERITY_recovered;
}

enum severity judge_severity(const struct conn *conn)
{
	return MAX(failure_severity(conn), slowdown_severity(conn));
}

int leading_slowdown(const struct conn *conn)
{
	return slowdown_severity(conn) > failure_severity(conn) ? latest_slowdown(conn) : -1;
}

static bool slowdown_leads(const struct conn *conn, int kind)
{
	return leading_slowdown(conn) == kind && conn->diagnosis->slowdowns[kind].open;
}

enum reason leading_reason(const struct conn *conn)
{
	return slowdown_leads(conn, SLOWDOWN_latency) ? conn->diagnosis->slow.evidence.reason
						      : conn->diagnosis->stall_evidence.reason;
}

/* An adapter gives up when the peer's has not answered any of its retries. */
static bool was_unanswered(const struct conn *conn)
{
	const struct cause *first = &conn->diagnosis->failure.first.cause;

	return conn->diagnosis->failure.phase == FAILURE_OPEN &&
	       conn->diagnosis->failure.first.time_ns && first->kind == EVENT_wc_error &&
	       first->status == RDMASCOPE_WC_RETRY_EXC_ERR;
}

enum blame judge_blame(const struct conn *conn)
{
	if (slowdown_leads(conn, SLOWDOWN_threads))
		return BLAME_host;
	if (leading_reason(conn) == REASON_undecided && was_unanswered(conn))
		return BLAME_fabric;
	return blame_for(leading_reason(conn));
}
