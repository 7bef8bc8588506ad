/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The kinds of events, notes, losses and states that BPF objects tell the tool of. */
#pragma once

#include "tracepoints/events.h"

/* The error events, each with the name of its cause's value field, if it has one. */
#define ERROR_EVENTS(X)                   \
	X(sgerr, "entries")               \
	X(maperr, "entries")              \
	X(post_error, NULL)               \
	X(wc_error, "vendor_err")         \
	X(request_error, NULL)            \
	X(connect_error, "reject_reason") \
	X(disconnect, NULL)               \
	X(alignment_violation, "bytes")   \
	X(async_event, NULL)              \
	X(memlock_error, "bytes")         \
	X(disk_removed, NULL)

/* The value of a disconnect without a cause, if the peer is known to have asked for it. */
#define DISCONNECT_BY_PEER 1

/* The errors come first, so that they can index arrays of their own. */
#define EVENTS(X) ERROR_EVENTS(X) X(slow, "bytes") X(suppressed, NULL)

/* What a source knows of a cause beyond its errno. */
#define NOTES(X)                                                           \
	X(none, NULL)                                                      \
	X(no_cause, "no cause was visible")                                \
	X(peer_left, "the peer hung up, or died")                          \
	X(timeout, "a request timed out")                                  \
	X(no_keep_alive, "its keep-alives stopped")                        \
	X(err_vers, "RDMA_ERROR: ERR_VERS")                                \
	X(err_chunk, "RDMA_ERROR: ERR_CHUNK")                              \
	X(bad_reply, "malformed reply")                                    \
	X(dropped_reply, "the reply was dropped")                          \
	X(bad_call, "answered with RDMA_ERROR")                            \
	X(not_bounced, "nothing was copied")                               \
	X(one_file, "it concerns only that file")                          \
	X(try_again, "the server answers \"try again\"")                   \
	X(grace, "the server is in its grace period")                      \
	X(host_not_allowed, "the host is not allowed")                     \
	X(no_such_target, "there is no target of that name")               \
	X(bad_secret, "authentication failed")                             \
	X(login_refused, "the login was refused")                          \
	X(retries_exceeded, "its port counted RETRY_EXC_ERR at that time") \
	X(address_changed, "its address has moved to another link")        \
	X(no_path, "multipath had no usable path")                         \
	X(by_target, "the target no longer has it")                        \
	X(unused, "it was not in use")                                     \
	X(not_sent, "this host could not map or marshal it")

/* Every way to lose an event. */
#define LOSSES(X)                                                                    \
	X(table_full, "no room for another connection")                              \
	X(ring_full, "reports came faster than they were read")                      \
	X(tally_full, "too many different errors on one connection")                 \
	X(bad_batch, "a process sent a malformed or unreadable batch")               \
	X(sequence_gap, "batches of a process did not arrive")                       \
	X(attach_failed, "a file carries our probes, but could not be traced")       \
	X(recursion, "the kernel skipped a program that was running on that CPU")    \
	X(row_limit, "too many connection names")                                    \
	X(read_failed, "the kernel's table could not be read; its figures are late") \
	X(walk_cut, "a list in the kernel was too long to follow to its end")        \
	X(user_budget, "an unprivileged user went beyond their budget")

/* From better to worse, which worse_state() counts on. */
enum conn_state {
	CONN_unknown, /* the source cannot tell, or it is just being made or taken apart */
	CONN_idle,    /* hung up in order; the next request connects again */
	CONN_up,
	CONN_given_up,
	CONN_lost, /* down, and nothing tries to connect until there is a request */
	CONN_down,
	CONN_broken, /* its queue pair is of no more use, and we cannot tell what its owner will do
		      */
	NR_CONN_STATES
};

static inline int state_is_up(enum conn_state state)
{
	return state == CONN_up || state == CONN_idle;
}

static inline int state_is_down(enum conn_state state)
{
	return state == CONN_lost || state == CONN_down || state == CONN_given_up ||
	       state == CONN_broken;
}

/* A connection is down if any of its stats entries is. */
static inline enum conn_state worse_state(enum conn_state a, enum conn_state b)
{
	return a > b ? a : b;
}

#define AS_EVENT(name, value_name) EVENT_##name,
#define AS_PLUS_ONE(name, value_name) +1
#define AS_NOTE(name, text) NOTE_##name,
#define AS_LOSS(name, text) LOSS_##name,

enum event_kind { EVENTS(AS_EVENT) NR_EVENT_KINDS };
enum { NR_ERROR_EVENTS = 0 ERROR_EVENTS(AS_PLUS_ONE) };
enum note { NOTES(AS_NOTE) NR_NOTES };
enum loss { LOSSES(AS_LOSS) NR_LOSSES };

static inline int event_is_error(enum event_kind kind)
{
	return (int)kind < NR_ERROR_EVENTS;
}

static inline int event_is_map_error(enum event_kind kind)
{
	return kind == EVENT_sgerr || kind == EVENT_maperr;
}

static inline int op_moves_data(enum rdmascope_op op)
{
	return op == RDMASCOPE_OP_read || op == RDMASCOPE_OP_write;
}
