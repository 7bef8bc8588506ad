// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Each piece of advice stands here alone. `make advice` copies it to the manual and the alerts. */
#include "tools/diagnosis/rules.h"

#include <errno.h>

#define RECONNECT_LOOP 3
#define ASYNC_DEVICE_FATAL 8 /* of enum ib_event_type */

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

static bool has_gone_disk(const struct conn *conn)
{
	return conn->has_gone_disk;
}

static bool has_failed_path(const struct conn *conn)
{
	return conn->has_failed_path;
}

static bool has_no_usable_path(const struct conn *conn)
{
	return conn->has_failed_path && conn->lacks_path;
}

static bool had_failed_path(const struct conn *conn)
{
	return !conn->diagnosis->failure.first.time_ns && conn->diagnosis->failure.had_failed_path;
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
	  .advice = "The kernel has stopped trying. Connect it again once the peer is back.",
	  .state = CONN_given_up },
	{ .words = "reconnecting",
	  .advice = "Check that the peer is up and listening, and the port's state.",
	  .state = CONN_down },
	{ .words = "down until its next request",
	  .advice =
		  "Nothing tries to connect meanwhile. Use it, to learn whether the peer is back.",
	  .state = CONN_lost },
	{ .words = "broken",
	  .advice = "Its owner has to replace the queue pair. Look at the cause, and at the peer.",
	  .state = CONN_broken },
	{ .words = "disk is gone, and still in use",
	  .advice = "Its I/O fails. Restore it at the target, and then mount or open it again.",
	  .fits = has_gone_disk },
	{ .words = "no usable path",
	  .advice = "multipathd has failed every path: see its log, and `multipath -ll`.",
	  .fits = has_no_usable_path },
	{ .words = "no accessible path",
	  .advice = "The peer says that no path serves the disk: look at its failover.",
	  .blame = BLAME_peer,
	  .fits = conn_is_cut_off },
	{ .words = "stalled, out of credits",
	  .advice = "Nothing more can be sent until a reply comes.",
	  .fits = is_stalled_without_credit },
	{ .words = "stalled",
	  .advice = "Look at the server and its storage, and at the fabric.",
	  .fits = conn_is_stalled },
	{ .words = "reconnecting repeatedly",
	  .advice = "A resent request may break each new connection.",
	  .fits = keeps_reconnecting },
	{ .words = "redundancy lost, multipath has failed this path",
	  .advice = "See multipathd's log, and check that the target maps the LUN to this port.",
	  .fits = has_failed_path },
	{ .words = "was down",
	  .is_over = true,
	  .advice = "See the kernel's log.",
	  .fits = was_down },
	{ .words = "had a failed path",
	  .is_over = true,
	  .advice = "See multipathd's log.",
	  .fits = had_failed_path },
	{ .words = "had no accessible path",
	  .is_over = true,
	  .advice = "See the peer's log.",
	  .fits = was_cut_off },
	{ .words = "was stalled",
	  .is_over = true,
	  .advice = "A request waited long: look at the server and the fabric.",
	  .fits = has_stalled,
	  .shows_stall = true },
};

/* Likewise. A 0 fits any errno, status or note. */
static const struct rule cause_rules[] = {
	{ .words = "mapping fails, peer-to-peer memory out of reach",
	  .blame = BLAME_host,
	  .advice = "Check the IOMMU mode and the PCIe path.",
	  .kind = EVENT_sgerr,
	  .err = EREMOTEIO },
	{ .words = "mapping fails",
	  .blame = BLAME_host,
	  .advice = "Look for IOMMU or swiotlb exhaustion in the kernel's log.",
	  .kind = EVENT_sgerr },
	{ .words = "registration fails",
	  .blame = BLAME_host,
	  .advice = "The list has a gap, or more entries than a region takes.",
	  .kind = EVENT_maperr },
	{ .words = "provider refuses a post",
	  .blame = BLAME_host,
	  .advice = "The send queue is full, or the queue pair is broken.",
	  .kind = EVENT_post_error },
	{ .words = "peer refuses access",
	  .advice = "The peer gave a wrong key, or withdrew it too early.",
	  .kind = EVENT_wc_error,
	  .status = RDMASCOPE_WC_REM_ACCESS_ERR },
	{ .words = "peer does not answer",
	  .advice = "Try the peer from another host. If it answers there, check the links and the "
		    "MTUs of this route.",
	  .kind = EVENT_wc_error,
	  .status = RDMASCOPE_WC_RETRY_EXC_ERR },
	{ .words = "peer has no Receive posted",
	  .blame = BLAME_peer,
	  .advice = "More is sent than the peer's credits cover.",
	  .kind = EVENT_wc_error,
	  .status = RDMASCOPE_WC_RNR_RETRY_EXC_ERR },
	{ .words = "message too long",
	  .advice = "The two ends disagree on the inline size.",
	  .kind = EVENT_wc_error,
	  .status = RDMASCOPE_WC_LOC_LEN_ERR },
	{ .words = "work request fails",
	  .advice = "Look up the status and the vendor's code; suspect the driver.",
	  .kind = EVENT_wc_error },
	{ .words = "this host's adapter has failed",
	  .blame = BLAME_host,
	  .advice = "Look for firmware and PCI errors in this host's kernel log.",
	  .kind = EVENT_async_event,
	  .status = ASYNC_DEVICE_FATAL },
	{ .words = "adapter reports an error",
	  .advice = "A completion queue overflowed, or the peer sent a wrong key or request.",
	  .kind = EVENT_async_event },
	{ .words = "cannot lock memory",
	  .blame = BLAME_host,
	  .advice = "Raise RLIMIT_MEMLOCK, with `ulimit -l` or a unit's LimitMEMLOCK.",
	  .kind = EVENT_memlock_error },
	{ .words = "target has withdrawn a disk",
	  .blame = BLAME_peer,
	  .advice = "Check the target's LUN mappings or namespaces.",
	  .kind = EVENT_disk_removed,
	  .note = NOTE_by_target },
	{ .words = "disk was removed",
	  .advice = "Look in this host's kernel log for who deleted it.",
	  .kind = EVENT_disk_removed },
	{ .words = "target refuses this host",
	  .blame = BLAME_peer,
	  .advice = "Add the host's NQN or initiator name to the target's access list.",
	  .kind = EVENT_connect_error,
	  .note = NOTE_host_not_allowed },
	{ .words = "target does not know the name",
	  .blame = BLAME_peer,
	  .advice = "Compare the NQN or IQN with those that a discovery lists on that port.",
	  .kind = EVENT_connect_error,
	  .note = NOTE_no_such_target },
	{ .words = "target refuses the credentials",
	  .blame = BLAME_peer,
	  .advice = "Compare the CHAP names and secrets at both ends.",
	  .kind = EVENT_connect_error,
	  .note = NOTE_bad_secret },
	{ .words = "target refuses the login",
	  .blame = BLAME_peer,
	  .advice = "The target's kernel log has the reason.",
	  .kind = EVENT_connect_error,
	  .note = NOTE_login_refused },
	{ .words = "target does not answer the login",
	  .blame = BLAME_peer,
	  .advice = "Its adapter accepted the connection, so look at the target's software.",
	  .kind = EVENT_connect_error,
	  .note = NOTE_timeout },
	{ .words = "no RDMA device on the route",
	  .blame = BLAME_host,
	  .advice = "Compare the interface that `ip route get` names with `rdma link`.",
	  .kind = EVENT_connect_error,
	  .err = ENODEV },
	{ .words = "no route to the peer",
	  .blame = BLAME_host,
	  .advice = "Check this host's addresses and routes.",
	  .kind = EVENT_connect_error,
	  .err = ENETUNREACH },
	{ .words = "cannot reach the peer",
	  .advice = "Try the peer from another host. If it answers there, check the links of this "
		    "route.",
	  .kind = EVENT_connect_error,
	  .err = ETIMEDOUT },
	{ .words = "peer refuses to connect",
	  .blame = BLAME_peer,
	  .advice = "Check that the peer listens for RDMA on that address and port.",
	  .kind = EVENT_connect_error,
	  .err = ECONNREFUSED },
	{ .words = "cannot connect",
	  .advice = "Check the peer's address, the route to it, and that it listens for RDMA.",
	  .kind = EVENT_connect_error },
	{ .words = "this host's adapter was removed",
	  .blame = BLAME_host,
	  .advice = "Look for a driver reload or a PCI reset in this host's kernel log.",
	  .kind = EVENT_disconnect,
	  .err = ENODEV },
	{ .words = "this host's bond has failed over",
	  .blame = BLAME_host,
	  .advice = "Find out why its active link went down.",
	  .kind = EVENT_disconnect,
	  .note = NOTE_address_changed },
	{ .words = "peer seems not to answer",
	  .advice = "Check that the peer's program lives. `rdmascope run` shows each completion's "
		    "status.",
	  .kind = EVENT_disconnect,
	  .note = NOTE_retries_exceeded },
	{ .words = "gave up waiting",
	  .advice = "The peer did not answer in time: look at it and its storage.",
	  .kind = EVENT_disconnect,
	  .note = NOTE_timeout },
	{ .words = "disconnected",
	  .advice = "Look at the other end, which may have seen the cause.",
	  .kind = EVENT_disconnect },
	{ .words = "this host cannot send a request",
	  .blame = BLAME_host,
	  .advice = "Look for IOMMU or swiotlb exhaustion in the kernel's log.",
	  .kind = EVENT_request_error,
	  .note = NOTE_not_sent },
	{ .words = "peer rejects the call",
	  .blame = BLAME_peer,
	  .advice = "The server could not decode it: look at that end.",
	  .kind = EVENT_request_error,
	  .note = NOTE_err_chunk },
	{ .words = "peer speaks another version",
	  .blame = BLAME_peer,
	  .advice = "Capture the headers that each end sends.",
	  .kind = EVENT_request_error,
	  .err = EPROTONOSUPPORT },
	{ .words = "cannot decode a call",
	  .advice = "The client's header is malformed, or its chunks too small.",
	  .kind = EVENT_request_error,
	  .note = NOTE_bad_call },
	{ .words = "server no longer knows the files",
	  .blame = BLAME_peer,
	  .advice = "The export has gone or changed. Restore it, or mount again.",
	  .kind = EVENT_request_error,
	  .err = ESTALE },
	{ .words = "requests fail without a path",
	  .advice = "To make them wait for a path, raise `no_path_retry` in multipath.conf.",
	  .kind = EVENT_request_error,
	  .note = NOTE_no_path },
	{ .words = "requests time out",
	  .advice = "No reply came in time. Look at the server, and then at the fabric.",
	  .kind = EVENT_request_error,
	  .err = ETIMEDOUT },
	{ .words = "requests fail",
	  .blame = BLAME_peer,
	  .advice = "The transport works: look at the server's log.",
	  .kind = EVENT_request_error },
};

const struct rule slowdown_rules[NR_SLOWDOWNS] = {
	[SLOWDOWN_threads] = { .words = "calls wait for a free thread",
			       .advice = "Start more server threads, or find what holds them." },
	[SLOWDOWN_latency] = { .words = "slower than usual",
			       .advice = "Look at the stages, the port, and the other end." },
	[SLOWDOWN_credits] = { .words = "out of credits",
			       .advice = "Raise the peer's limit, or spread the load over "
					 "connections." },
	[SLOWDOWN_send_queue] = { .words = "send queue full",
				  .advice = "The peer or the fabric takes data too slowly." },
	[SLOWDOWN_bounces] = { .words = "bouncing buffers",
			       .advice = "Align the application's buffers to 4096 bytes." },
	[SLOWDOWN_gaps] = { .words = "buffers are misaligned",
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
	[REASON_unanswered] = { .words = "either the fabric or the peer's host has failed",
				.advice = "Try the peer from another host. If it answers there, "
					  "check the links of this route." },
	[REASON_unacknowledged] = { .words = "the fabric does not answer",
				    .advice = "Check the links and the switches of this route." },
	[REASON_data_lost] = { .words =
				       "the peer can be reached, but the data does not get through",
			       .advice = "Compare the MTUs of both ends and of each switch between "
					 "them." },
	[REASON_no_news] = { .words = "either the peer hangs or the fabric has since failed",
			     .advice = "Send another request on this connection, such as a `stat "
				       "-f`. Its fate tells which." },
	[REASON_try_again] = { .words = "the server answers 'try again'",
			       .advice = "It waits for a lease or a delegation, or recalls the "
					 "file from an archive." },
	[REASON_grace] = { .words = "the server is in its grace period",
			   .advice = "It has restarted, and takes no new opens or locks for up to "
				     "90 s." },
	[REASON_link_down] = { .words = "this host's link went down",
			       .advice = "Check its cable, its switch port and the kernel's log." },
	[REASON_adapter_gone] = { .words = "this host's adapter is gone",
				  .advice = "Look for a driver reload, or firmware and PCI errors, "
					    "in the kernel's log." },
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
