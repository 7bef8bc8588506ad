/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A connection as people know it: one name, which outlives queue pairs and processes. */
#ifndef MODEL_CONN_H
#define MODEL_CONN_H

#include <uthash.h>

#include "bpf/abi/conn_stats.h"
#include "tools/model/diagnosis.h"
#include "tools/model/input/breakdown.h"
#include "tools/model/input/counters.h"
#include "tools/model/input/labels.h"
#include "tools/model/input/status.h"

#define CONN_NAME_SIZE (4 * 128) /* room for any program's identity, escaped */
#define CONN_EVENTS 16

/* Of the connection that sums up what a user has beyond their budget of names. */
#define EXCESS_CONN_NAME "other"

#define CONN_ERROR_COUNTS 128

struct event {
	struct raw_event raw;
	const struct labels *labels; /* or NULL; a connection has its own copy */
	/* Of a `suppressed` event: */
	enum event_kind of;
	uint64_t count;
};

struct timed_cause {
	struct cause cause;
	uint64_t time_ns; /* 0 if there is none */
};

/* One period of failures, stalls or being down. It is kept after it is over. */
struct incident {
	enum {
		INCIDENT_NONE,
		INCIDENT_OPEN,
		INCIDENT_QUIET, /* nothing has failed of late, and nothing has been seen to work */
		INCIDENT_RECOVERED,
	} phase;
	uint64_t start_ns;
	uint64_t last_ns;	    /* the latest sign of trouble */
	struct timed_cause first;   /* of the outage, or else of the incident */
	struct timed_cause earlier; /* of the incident, if an outage has since taken over */
	uint64_t longest_stall_ns;
	bool was_down, was_cut_off;
	struct incident_marks {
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
	struct diagnosis diagnosis;
};

#define TREND_LENGTH 60

enum measure {
	MEASURE_requests,
	MEASURE_read_bytes,
	MEASURE_write_bytes,
	MEASURE_posts,
	MEASURE_completions,
	MEASURE_errors,
	MEASURE_mean,
	MEASURE_p50,
	MEASURE_p99,
	MEASURE_round_trip,
	NR_MEASURES,
};

struct trend {
	uint64_t totals[NR_MEASURES]; /* of those that are rates */
	struct trend_mark {
		struct counters totals;
		uint64_t time_ns;
	} latest, recent[2]; /* at the last sample; and at two earlier ones, the older first */
	uint64_t nr_samples;
	uint64_t sampled_ns[TREND_LENGTH];
	float samples[TREND_LENGTH][NR_MEASURES];
};

/* A connection's way to one of its mount points or disks. */
struct path_to {
	char *target;
	bool inaccessible; /* so says the peer, though the connection may be up */
	bool is_foreign;   /* of another mount namespace, so that its name may also be another's */
};

struct error_count {
	uint32_t key; /* ERROR_COUNT_KEY() */
	uint64_t count;
};

/* By what requests can be added up. */
#define DIMENSIONS(X) X(conn) X(target) X(process) X(cgroup) X(procedure)

#define AS_DIMENSION(name) BY_##name,
enum dimension { DIMENSIONS(AS_DIMENSION) NR_DIMENSIONS };

/* Every string has been through text_sanitize(). */
struct conn {
	struct source_status *source;
	struct conn_key {
		uint16_t source, role;
		uint32_t uid; /* of an unprivileged user; 0 for root and the kernel */
		char name[CONN_NAME_SIZE];
	} key;
	char local[64], peer[64], device[64];
	char *target;	       /* those of its paths, as one label */
	struct path_to *paths; /* sorted by target */
	size_t nr_paths;
	uint32_t targets_id; /* tells them from other disks that get their names later; or 0 */
	char remark[96];     /* what else its source can say of it */
	uint32_t port;
	uint64_t caps;
	bool is_of_process; /* under `run`, of one of the command's */

	struct counters totals;
	struct error_count *error_counts; /* sorted by key */
	size_t nr_error_counts;
	struct breakdown breakdowns[NR_DIMENSIONS]; /* see breakdowns.h */
	struct sums followed;			    /* what descendants of the tool have done */

	/* As of the latest refresh, over all of its stats entries. */
	uint32_t nr_instances;
	uint64_t in_flight, credits, oldest_age_ns;
	uint64_t unacked_age_ns, acked_ns; /* from those of struct gauges, like the next */
	bool has_silent_send;
	struct labels *stalled; /* of the oldest request, if that has stalled; or NULL */
	enum conn_state state;
	bool has_failed_ops; /* some op has failed, and not succeeded since */
	bool is_cut_off;     /* it is up, but no path at all is accessible to one of its targets */
	bool was_given_up;   /* and none of its name has come up since */
	uint64_t closed_ns;  /* since when it has had no instance, unless it was given up; or 0 */

	struct incident incident;
	struct slowdown slowdowns[NR_SLOWDOWNS];
	struct slow slow;
	struct diagnosis stall_diagnosis;
	bool lacks_threads;
	struct slowness *slowness; /* from its first request on */
	struct trend *trend;
	struct event *events; /* a ring of the latest CONN_EVENTS */
	uint64_t nr_events;
	struct suppression {
		uint64_t window_ns, announced;
	} suppression[NR_ERROR_EVENTS];

	void *observer_priv;
	uint32_t holders; /* a held connection is not removed */
	UT_hash_handle hh;
};

struct conn *conn_copy(const struct conn *conn);
void conn_free(struct conn *conn);

/* Its name for a person, with its user unless that is root. */
struct conn_title {
	char text[CONN_NAME_SIZE + 24];
};

struct conn_title conn_title(const struct conn *conn);

/* By source, role, name and user. */
int conn_key_compare(const struct conn_key *a, const struct conn_key *b);
int conn_compare(const struct conn *a, const struct conn *b);

/* For free(). */
char *paths_label(const struct path_to *paths, size_t count);

/* Copies @paths, which are sorted by target, and makes the connection's label of them. */
void conn_set_paths(struct conn *conn, const struct path_to *paths, size_t count);

/* What a source says of a connection. Its texts may hold any bytes. */
struct description {
	char name[CONN_NAME_SIZE];
	char local[64], peer[64], target[128], device[64];
	uint32_t port, role, uid;
	const char *source; /* by name, if it is another than the one that counts it */
	uint64_t lacks;	    /* the CAP() of its source that do not hold for it */
	bool is_of_process;
	bool is_withdrawn; /* it has turned out to be on another source's connection */
};

/* A text that is empty, as the device may be while it is down, stays as it was. */
void conn_describe(struct conn *conn, const struct description *description);

/* Returns false if the connection has no room for another key. */
bool conn_add_error_count(struct conn *conn, uint32_t key, uint64_t count);

/*
 * Returns true if the connection has stalled on the oldest request of these gauges. The caller may
 * then call conn_name_stall().
 */
bool conn_add_gauges(struct conn *conn, const struct gauges *gauges, uint64_t now);
void conn_name_stall(struct conn *conn, const struct labels *labels);

void conn_keep_event(struct conn *conn, const struct event *event);

/* Counting back from the latest. NULL past the oldest that is kept. */
const struct event *conn_event(const struct conn *conn, size_t back);

uint64_t conn_error_counts_of(const struct conn *conn, enum event_kind kind);

uint64_t conn_requests(const struct conn *conn);
uint64_t conn_completions(const struct conn *conn);

/* Failed requests, and failures that no request saw, each counted once. */
uint64_t conn_errors(const struct conn *conn);

static inline const struct error_count *conn_error_counts_end(const struct conn *conn)
{
	return conn->nr_error_counts ? conn->error_counts + conn->nr_error_counts
				     : conn->error_counts;
}

static inline bool conn_has_caps(const struct conn *conn, uint64_t what)
{
	return (conn->caps & what) == what;
}

static inline bool conn_is_down(const struct conn *conn)
{
	return state_is_down(conn->state);
}

static inline bool conn_is_up(const struct conn *conn)
{
	return conn->state == CONN_up || conn->state == CONN_idle;
}

/* The evidence that an incident needs, to be over. */
static inline bool conn_is_seen_to_work(const struct conn *conn)
{
	return conn_is_up(conn) && !conn->has_failed_ops;
}

static inline bool conn_is_stalled(const struct conn *conn)
{
	return conn->oldest_age_ns > STALL_NS;
}

static inline uint64_t conn_events_of(const struct conn *conn, enum event_kind kind)
{
	return conn->totals.reported[kind] + conn->totals.suppressed[kind];
}

#endif
