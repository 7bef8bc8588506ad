/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the diagnosis remembers of a connection from one refresh to the next. */
#pragma once

#include "tools/model/conn.h"

/* A failure or a slowdown is over after this long without a sign of it. */
#define QUIET_NS (5 * NS_PER_S)

/* clang-format off */
#define REASONS(X) \
	X(undecided, nobody) \
	X(peer_slow, peer) \
	X(fabric_slow, fabric) \
	X(fabric_loses, fabric) \
	X(fabric_paused, fabric) \
	X(host_queue, host) \
	X(host_finish, host) \
	X(unacknowledged, fabric) \
	X(acknowledged, peer) \
	X(nothing_resent, peer)
/* clang-format on */

#define AS_REASON(name, blame) REASON_##name,
enum reason { REASONS(AS_REASON) NR_REASONS };

/* Each figure is 0 if it has no bearing. */
struct evidence {
	enum reason reason;
	double trip_ns; /* the mean; in a stall, the age of the Send */
	double usual_trip_ns, slowest_trip_ns;
	double share;	       /* of the time: that the port was paused, or that the stage takes */
	char counter[48];      /* of the port, */
	uint64_t counter_gain; /* since it began to move */
};

static inline enum blame blame_for(enum reason reason)
{
#define AS_BLAME(name, blame) BLAME_##blame,
	static const enum blame blames[] = { REASONS(AS_BLAME) };

	return blames[reason];
}

struct timed_cause {
	struct cause cause;
	uint64_t time_ns; /* 0 if there is none */
};

/* One period of failures, stalls or being down. It is kept after it is over. */
struct failure {
	enum {
		FAILURE_NONE,
		FAILURE_OPEN,
		FAILURE_QUIET, /* nothing has failed of late, and nothing has been seen to work */
		FAILURE_RECOVERED,
	} phase;
	uint64_t start_ns;
	uint64_t last_ns;	    /* the latest sign of trouble */
	struct timed_cause first;   /* of the outage, or else of the period */
	struct timed_cause earlier; /* of the period, if an outage has since taken over */
	uint64_t longest_stall_ns;
	bool was_down, was_cut_off;
	struct failure_marks {
		uint64_t flushes, errors, failed_requests, reconnects;
	} before, during;			    /* the first cause */
	uint64_t errors_evaluated, errors_reported; /* by the last refresh, and since */
};

/* What costs time and fails nothing. Each has a timer of its own. */
enum slowdown_kind {
	SLOWDOWN_threads,
	SLOWDOWN_latency,
	SLOWDOWN_credits,
	SLOWDOWN_send_queue,
	SLOWDOWN_bounces,
	SLOWDOWN_gaps,
	NR_SLOWDOWNS
};

struct slowdown {
	bool open;
	uint64_t start_ns, last_ns; /* 0 if there has been none */
	uint64_t seen;		    /* the total that shows it, at the last refresh */
};

/* The latest time that an op was slower than usual. */
struct slow {
	bool goes_on;
	bool is_untested; /* it has had no request since */
	enum rdmascope_op op;
	double latency_ns, usual_ns;
	struct evidence evidence;
};

struct diagnosis {
	struct failure failure;
	struct slowdown slowdowns[NR_SLOWDOWNS];
	struct slow slow;
	struct evidence stall_evidence;
	bool lacks_threads;
	uint64_t signature[5]; /* of the latest verdict, without its figures */
};

/* The evidence that a failure needs, to be over. */
static inline bool conn_is_seen_to_work(const struct conn *conn)
{
	return conn_is_up(conn) && !conn->gauges.has_failed_ops;
}
