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
	X(unanswered, nobody) \
	X(unacknowledged, fabric) \
	X(data_lost, fabric) \
	X(no_news, nobody) \
	X(acknowledged, peer) \
	X(nothing_resent, peer) \
	X(try_again, peer) \
	X(grace, peer) \
	X(link_down, fabric) \
	X(adapter_gone, host)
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
	struct timed_cause attempt; /* the latest to connect */
	uint64_t error_ns;	    /* of the latest error */
	uint64_t failed_ns;	 /* the latest refresh that found an application to have failed */
	uint64_t reconnected_ns; /* likewise */
	bool follows_another;
	bool has_worked; /* since the latest sign of trouble */
	struct evidence evidence;
	uint64_t longest_stall_ns;
	bool was_down, was_cut_off, had_failed_path;
	struct failure_marks {
		uint64_t flushes, errors, failed_requests, reconnects;
	} before, during;			    /* the first cause */
	uint64_t errors_evaluated, errors_reported; /* by the last refresh, and since */
	uint64_t harmless_ns; /* of the latest error that concerned only one file or an unused disk
			       */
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

#define PROCEDURE_SIZE 24

/* The latest time that one kind of request was slower than usual. */
struct slow {
	bool goes_on;
	bool is_untested; /* it has had no request since */
	bool was_lighter; /* the load under which the usual latency was learned */
	enum rdmascope_op op;
	char procedure[PROCEDURE_SIZE]; /* or empty */
	uint64_t start_ns, last_ns;
	double latency_ns, usual_ns;
	struct evidence evidence;
};

/* What a connection has done of late, by which a stall is judged. */
struct activity {
	uint64_t replies, posts;	/* the totals at the last refresh */
	uint64_t idle_ns;		/* the latest refresh with no reply and nothing in flight */
	uint64_t replied_ns, posted_ns; /* the latest came after these times */
	bool awaits_reply; /* an op had failed before the service restarted, which the source
			      forgets */
};

struct diagnosis {
	struct activity activity;
	struct failure failure;
	struct slowdown slowdowns[NR_SLOWDOWNS];
	struct slow slow;
	bool lacks_threads;
	uint64_t signature[5]; /* of the latest verdict, without its figures */
};

/* The kernel sends these to keep a lease or a connection alive. Keep-alives are passed through. */
static inline bool is_keep_alive(const char *procedure)
{
	return procedure && (!strcmp(procedure, "SEQUENCE") || !strcmp(procedure, "RENEW") ||
			     !strcmp(procedure, "NULL") || !strcmp(procedure, "keep_alive") ||
			     !strcmp(procedure, "passthrough"));
}

/* The evidence that a failure needs, to be over. */
static inline bool conn_is_seen_to_work(const struct conn *conn)
{
	return conn_is_up(conn) && !conn->gauges.has_failed_ops &&
	       !conn->diagnosis->activity.awaits_reply;
}
