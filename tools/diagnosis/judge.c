// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/diagnosis/judge.h"

#include <errno.h>

static bool failure_goes_on(const struct conn *conn)
{
	const struct rule *rule = leading_rule(conn);
	int phase = conn->diagnosis->failure.phase;

	if (phase == FAILURE_NONE || phase == FAILURE_RECOVERED)
		return false;
	return (phase == FAILURE_OPEN && !(rule && rule->is_over)) ||
	       (!conn->closed_ns && !conn_is_seen_to_work(conn));
}

static bool matters_more(const struct slowdown *a, const struct slowdown *b)
{
	return a->open == b->open ? a->last_ns > b->last_ns : a->open;
}

/* The one that goes on, or else the latest. -1 if there has been none. */
static int latest_slowdown(const struct conn *conn)
{
	const struct slowdown *slowdowns = conn->diagnosis->slowdowns;
	int latest = -1;

	for (int kind = 0; kind < NR_SLOWDOWNS; kind++)
		if (slowdowns[kind].last_ns &&
		    (latest < 0 || matters_more(&slowdowns[kind], &slowdowns[latest])))
			latest = kind;
	return latest;
}

int leading_slowdown(const struct conn *conn)
{
	const struct slowdown failure = { .last_ns = conn->diagnosis->failure.last_ns };
	int kind = latest_slowdown(conn);

	if (kind < 0 || failure_goes_on(conn))
		return -1;
	return matters_more(&conn->diagnosis->slowdowns[kind], &failure) ? kind : -1;
}

/* What the kernel sends on its own account may wait for ever, and harm nobody. */
static bool application_hangs(const struct conn *conn)
{
	const struct failure *failure = &conn->diagnosis->failure;
	bool is_probe =
		is_keep_alive(LABEL(conn->stalled, procedure)) && conn->gauges.in_flight <= 1;

	/* A request that is made anew on each new connection never grows old. */
	if (failure->evidence.reason == REASON_data_lost && conn->gauges.in_flight &&
	    !failure->has_worked)
		return true;
	/* Before it has a mount point or a disk, a command waits for that probe. */
	return conn_is_stalled(conn) &&
	       !(is_probe && (conn->paths.count || conn->key.role == RDMASCOPE_SERVER));
}

/* A disk's counters leave out what waits for a path. If it is mounted, we assume that some does. */
static bool may_hang_unseen(const struct conn *conn)
{
	return !conn_has_caps(conn, CAP(age)) || (conn->source->level == LEVEL_counters &&
						  conn->mounts.count && !conn->paths.all->is_mount);
}

static bool application_fails(const struct conn *conn, uint64_t now)
{
	const struct failure *failure = &conn->diagnosis->failure;

	if (failure->failed_ns && now < failure->failed_ns + QUIET_NS)
		return true;
	/* We see no requests for a disk that has gone. */
	return conn->lacks_path && (conn->gauges.state == CONN_given_up || conn->has_gone_disk ||
				    may_hang_unseen(conn));
}

enum severity judge_severity(const struct conn *conn, uint64_t now)
{
	int slowdown = latest_slowdown(conn);

	if (failure_goes_on(conn))
		return application_hangs(conn) || application_fails(conn, now) ? SEVERITY_critical
									       : SEVERITY_warning;
	return slowdown >= 0 && conn->diagnosis->slowdowns[slowdown].open ? SEVERITY_warning
									  : SEVERITY_ok;
}

static bool slowdown_leads(const struct conn *conn, int kind)
{
	return leading_slowdown(conn) == kind && conn->diagnosis->slowdowns[kind].open;
}

enum reason leading_reason(const struct conn *conn)
{
	if (slowdown_leads(conn, SLOWDOWN_latency))
		return conn->diagnosis->slow.evidence.reason;
	return failure_goes_on(conn) ? conn->diagnosis->failure.evidence.reason : REASON_undecided;
}

static enum blame blame_by_cause(const struct conn *conn, const struct timed_cause *timed)
{
	const struct rule *rule = cause_rule(timed);
	bool is_own_answer =
		conn->key.role == RDMASCOPE_SERVER && (timed->cause.kind == EVENT_request_error ||
						       timed->cause.kind == EVENT_connect_error);

	if (!rule)
		return BLAME_nobody;
	return is_own_answer && rule->blame == BLAME_peer ? BLAME_host : rule->blame;
}

/* While it is down, the latest attempt to connect may tell more than what broke it. */
static bool attempt_decides(const struct conn *conn)
{
	return !conn_is_up(conn) && blame_by_cause(conn, &conn->diagnosis->failure.attempt);
}

/* The NFS client has that errno for a hang-up alone. */
static bool has_peer_hung_up(const struct conn *conn)
{
	const struct cause *first = &conn->diagnosis->failure.first.cause;

	return first->note == NOTE_peer_left ||
	       (first->note == NOTE_no_cause &&
		(first->value == DISCONNECT_BY_PEER || first->err == ECONNABORTED));
}

static enum blame blame_failure(const struct conn *conn)
{
	const struct failure *failure = &conn->diagnosis->failure;
	enum blame by_cause = blame_by_cause(conn, &failure->first);
	const struct rule *state = state_rule(conn);

	if (by_cause == BLAME_host)
		return BLAME_host;
	if (blame_for(failure->evidence.reason))
		return blame_for(failure->evidence.reason);
	if (attempt_decides(conn))
		return blame_by_cause(conn, &failure->attempt);
	if (state && state->blame)
		return state->blame;
	/* What fails after a long wait may have been given up by this host. */
	if (failure->longest_stall_ns)
		return BLAME_nobody;
	/* A server that hangs up on a client that was being served has not lost the fabric. */
	return conn->key.role == RDMASCOPE_CLIENT && has_peer_hung_up(conn) ? BLAME_peer : by_cause;
}

enum blame judge_blame(const struct conn *conn)
{
	if (slowdown_leads(conn, SLOWDOWN_threads))
		return BLAME_host;
	return failure_goes_on(conn) ? blame_failure(conn) : blame_for(leading_reason(conn));
}

const struct rule *advising_rule(const struct conn *conn)
{
	const struct failure *failure = &conn->diagnosis->failure;

	if (blame_by_cause(conn, &failure->first) == BLAME_host)
		return cause_rule(&failure->first);
	if (failure->evidence.reason)
		return &reason_rules[failure->evidence.reason];
	return attempt_decides(conn) && conn->gauges.state != CONN_given_up
		       ? cause_rule(&failure->attempt)
		       : leading_rule(conn);
}
