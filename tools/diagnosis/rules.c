// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Each piece of advice stands here alone. `make advice` copies it to the manual and the alerts. */
#include "tools/diagnosis/rules.h"

#include <errno.h>
#include <sys/param.h>

#define RECONNECT_LOOP 3

static bool is_cut_off(const struct conn *conn)
{
	return conn->is_cut_off;
}

static bool is_stalled_without_credit(const struct conn *conn)
{
	return conn_is_stalled(conn) && conn->gauges.credits &&
	       conn->gauges.in_flight >= conn->gauges.credits;
}

static bool keeps_reconnecting(const struct conn *conn)
{
	return conn->diagnosis->failure.phase == FAILURE_OPEN &&
	       conn->diagnosis->failure.during.reconnects >= RECONNECT_LOOP;
}

static bool was_down(const struct conn *conn)
{
	return !conn->diagnosis->failure.first.time_ns && conn->diagnosis->failure.was_down;
}

static bool was_cut_off(const struct conn *conn)
{
	return !conn->diagnosis->failure.first.time_ns && conn->diagnosis->failure.was_cut_off;
}

static bool has_stalled(const struct conn *conn)
{
	return !conn->diagnosis->failure.first.time_ns && conn->diagnosis->failure.longest_stall_ns;
}

/* The first that fits counts. */
static const struct rule state_rules[] = {
	{ .words = "given up",
	  .severity = SEVERITY_stuck,
	  .advice = "The kernel has stopped trying. Connect it again once the peer is back.",
	  .state = CONN_given_up },
	{ .words = "reconnecting",
	  .severity = SEVERITY_stuck,
	  .advice = "Check that the peer is up and listening, and the port's state.",
	  .state = CONN_down },
	{ .words = "down until its next request",
	  .severity = SEVERITY_failing,
	  .advice =
		  "Nothing tries to connect meanwhile. Use it, to learn whether the peer is back.",
	  .state = CONN_lost },
	{ .words = "broken",
	  .severity = SEVERITY_stuck,
	  .advice = "Its owner has to replace the queue pair. Look at the cause, and at the peer.",
	  .state = CONN_broken },
	{ .words = "no accessible path",
	  .severity = SEVERITY_stuck,
	  .advice = "The peer says that no path serves the disk: look at its failover.",
	  .fits = is_cut_off },
	{ .words = "stalled, out of credits",
	  .severity = SEVERITY_stuck,
	  .advice = "Nothing more can be sent until a reply comes.",
	  .fits = is_stalled_without_credit },
	{ .words = "stalled",
	  .severity = SEVERITY_stuck,
	  .advice = "Look at the server and its storage, and at the fabric.",
	  .fits = conn_is_stalled },
	{ .words = "reconnecting repeatedly",
	  .severity = SEVERITY_failing,
	  .advice = "A resent request may break each new connection.",
	  .fits = keeps_reconnecting },
	{ .words = "was down",
	  .severity = SEVERITY_recovered,
	  .advice = "See the kernel's log.",
	  .fits = was_down },
	{ .words = "had no accessible path",
	  .severity = SEVERITY_recovered,
	  .advice = "See the peer's log.",
	  .fits = was_cut_off },
	{ .words = "was stalled",
	  .severity = SEVERITY_recovered,
	  .advice = "A request waited long: look at the server and the fabric.",
	  .fits = has_stalled,
	  .shows_stall = true },
};

/* Likewise. A 0 fits any errno, status or note. */
static const struct rule cause_rules[] = {
	{ .words = "mapping fails, peer-to-peer memory out of reach",
	  .severity = SEVERITY_failing,
	  .advice = "Check the IOMMU mode and the PCIe path.",
	  .kind = EVENT_sgerr,
	  .err = EREMOTEIO },
	{ .words = "mapping fails",
	  .severity = SEVERITY_failing,
	  .advice = "Look for IOMMU or swiotlb exhaustion in the kernel's log.",
	  .kind = EVENT_sgerr },
	{ .words = "registration fails",
	  .severity = SEVERITY_failing,
	  .advice = "The list has a gap, or more entries than a region takes.",
	  .kind = EVENT_maperr },
	{ .words = "provider refuses a post",
	  .severity = SEVERITY_failing,
	  .advice = "The send queue is full, or the queue pair is broken.",
	  .kind = EVENT_post_error },
	{ .words = "peer refuses access",
	  .severity = SEVERITY_failing,
	  .advice = "The peer gave a wrong key, or withdrew it too early.",
	  .kind = EVENT_wc_error,
	  .status = RDMASCOPE_WC_REM_ACCESS_ERR },
	{ .words = "peer does not answer",
	  .severity = SEVERITY_failing,
	  .advice = "Check the peer, the port's counters, and both MTUs.",
	  .kind = EVENT_wc_error,
	  .status = RDMASCOPE_WC_RETRY_EXC_ERR },
	{ .words = "peer has no Receive posted",
	  .severity = SEVERITY_failing,
	  .advice = "More is sent than the peer's credits cover.",
	  .kind = EVENT_wc_error,
	  .status = RDMASCOPE_WC_RNR_RETRY_EXC_ERR },
	{ .words = "message too long",
	  .severity = SEVERITY_failing,
	  .advice = "The two ends disagree on the inline size.",
	  .kind = EVENT_wc_error,
	  .status = RDMASCOPE_WC_LOC_LEN_ERR },
	{ .words = "work request fails",
	  .severity = SEVERITY_failing,
	  .advice = "Look up the status and the vendor's code; suspect the driver.",
	  .kind = EVENT_wc_error },
	{ .words = "adapter reports an error",
	  .severity = SEVERITY_failing,
	  .advice = "A completion queue overflowed, or the peer sent a wrong key or request.",
	  .kind = EVENT_async_event },
	{ .words = "cannot lock memory",
	  .severity = SEVERITY_failing,
	  .advice = "Raise RLIMIT_MEMLOCK, with `ulimit -l` or a unit's LimitMEMLOCK.",
	  .kind = EVENT_memlock_error },
	{ .words = "cannot connect",
	  .severity = SEVERITY_failing,
	  .advice = "Check that the peer listens for RDMA on that address and port.",
	  .kind = EVENT_connect_error },
	{ .words = "gave up waiting",
	  .severity = SEVERITY_failing,
	  .advice = "The peer did not answer in time: look at it and its storage.",
	  .kind = EVENT_disconnect,
	  .note = NOTE_timeout },
	{ .words = "disconnected",
	  .severity = SEVERITY_failing,
	  .advice = "The cause, if any end saw one, is at the peer: look there.",
	  .kind = EVENT_disconnect },
	{ .words = "peer rejects the call",
	  .severity = SEVERITY_failing,
	  .advice = "The server could not decode it: look at that end.",
	  .kind = EVENT_request_error,
	  .note = NOTE_err_chunk },
	{ .words = "peer speaks another version",
	  .severity = SEVERITY_failing,
	  .advice = "Capture the headers that each end sends.",
	  .kind = EVENT_request_error,
	  .err = EPROTONOSUPPORT },
	{ .words = "cannot decode a call",
	  .severity = SEVERITY_failing,
	  .advice = "The client's header is malformed, or its chunks too small.",
	  .kind = EVENT_request_error,
	  .note = NOTE_bad_call },
	{ .words = "requests fail",
	  .severity = SEVERITY_failing,
	  .advice = "The transport works: look at the server's log.",
	  .kind = EVENT_request_error },
};

const struct rule slowdown_rules[NR_SLOWDOWNS] = {
	[SLOWDOWN_threads] = { .words = "calls wait for a free thread",
			       .severity = SEVERITY_slowed,
			       .advice = "Start more server threads, or find what holds them." },
	[SLOWDOWN_latency] = { .words = "slower than usual",
			       .severity = SEVERITY_slowed,
			       .advice = "Look at the stages, the port, and the other end." },
	[SLOWDOWN_credits] = { .words = "out of credits",
			       .severity = SEVERITY_slowed,
			       .advice = "Raise the peer's limit, or spread the load over "
					 "connections." },
	[SLOWDOWN_send_queue] = { .words = "send queue full",
				  .severity = SEVERITY_slowed,
				  .advice = "The peer or the fabric takes data too slowly." },
	[SLOWDOWN_bounces] = { .words = "bouncing buffers",
			       .severity = SEVERITY_slowed,
			       .advice = "Align the application's buffers to 4096 bytes." },
	[SLOWDOWN_gaps] = { .words = "buffers are misaligned",
			    .severity = SEVERITY_slowed,
			    .advice =
				    "Harmless if the device takes gaps; else registration fails." },
};

/* Where one of these applies, its advice takes the place of the verdict's. */
const struct rule reason_rules[NR_REASONS] = {
	[REASON_peer_slow] = { .words = "the peer is slow",
			       .advice =
				       "Look at the server's load, its threads and its storage." },
	[REASON_fabric_slow] = { .words = "the fabric is slow",
				 .advice = "Look for congestion, a longer route, or a host that "
					   "polls late." },
	[REASON_fabric_loses] = { .words = "the fabric loses packets",
				  .advice = "Look for discards on the switches, for bad links, and "
					    "at flow control." },
	[REASON_fabric_paused] = { .words = "flow control pauses the port",
				   .advice = "Find the congested receiver that the pauses spread "
					     "from." },
	[REASON_host_queue] = { .words = "requests wait in this host to be sent",
				.advice =
					"Look at this host's CPUs, its memory, and the credits." },
	[REASON_host_finish] = { .words = "replies wait in this host",
				 .advice = "Look at this host's CPUs and interrupts." },
	[REASON_unacknowledged] = { .words = "the fabric does not answer",
				    .advice = "Check the links, and that the peer's adapter is "
					      "alive." },
	[REASON_acknowledged] = { .words = "the peer does not reply",
				  .advice = "Its adapter answers: look at the server and its "
					    "storage." },
	[REASON_nothing_resent] = { .words = "the peer seems not to reply",
				    .advice = "No packet is being sent again: look at the server "
					      "and its storage." },
};

const struct rule *state_rule(const struct conn *conn)
{
	for (const struct rule *rule = state_rules; rule < state_rules + ARRAY_SIZE(state_rules);
	     rule++)
		if (rule->fits ? rule->fits(conn) : rule->state == conn->gauges.state)
			return rule;
	return NULL;
}

static bool fits(unsigned int wanted, unsigned int value)
{
	return !wanted || wanted == value;
}

const struct rule *cause_rule(const struct timed_cause *timed)
{
	const struct cause *cause = &timed->cause;

	for (const struct rule *rule = cause_rules;
	     timed->time_ns && rule < cause_rules + ARRAY_SIZE(cause_rules); rule++)
		if (rule->kind == cause->kind && fits(rule->err, cause->err) &&
		    fits(rule->status, cause->status) && fits(rule->note, cause->note))
			return rule;
	return NULL;
}

const struct rule *leading_rule(const struct conn *conn)
{
	const struct rule *state = state_rule(conn);

	return state ? state : cause_rule(&conn->diagnosis->failure.first);
}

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
