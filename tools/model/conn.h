/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A connection as people know it: one name, which outlives queue pairs and processes. */
#pragma once

#include <uthash.h>

#include "tools/model/incident.h"
#include "tools/model/input/breakdown.h"
#include "tools/model/input/input.h"

#define CONN_EVENTS 16

struct event {
	struct raw_event raw;
	const struct labels *labels; /* or NULL; a connection has its own copy */
	/* Of a `suppressed` event: */
	enum event_kind of;
	uint64_t count;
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

/* By what requests can be added up. */
#define DIMENSIONS(X) X(conn) X(target) X(process) X(cgroup) X(procedure) X(user)
#define AS_DIMENSION(name) BY_##name,
enum dimension { DIMENSIONS(AS_DIMENSION) NR_DIMENSIONS };
extern const char *const dimension_names[NR_DIMENSIONS + 1]; /* ends with NULL */

struct conn {
	/* What its samples have said. */
	struct conn_key key;
	struct conn_info info;
	struct conn_gauges gauges;
	struct labels *stalled;
	struct counters totals;
	struct error_list errors;
	struct paths paths;

	/* What the model has worked out. */
	const struct source_status *source;
	char *target;	      /* those of its paths, as one label */
	struct paths mounts;  /* above all of those */
	char *place;	      /* as target, with mount points for disks */
	uint64_t epoch;	      /* changes when its totals begin again at 0 */
	uint64_t closed_ns;   /* since when it has been closed, or 0 */
	bool lacks_path;      /* no path at all works to one of its targets */
	bool lost_redundancy; /* it is down, and another path works to each of them */
	bool has_failed_path, has_gone_disk;	    /* while it is up itself */
	struct breakdown breakdowns[NR_DIMENSIONS]; /* see breakdowns.h */
	struct sums followed;			    /* what descendants of the tool have done */
	struct trend *trend;
	struct event *events; /* a ring of the latest CONN_EVENTS */
	uint64_t nr_events;
	struct suppression {
		uint64_t window_ns, announced;
	} suppression[NR_ERROR_EVENTS];

	const struct incident *incident; /* the latest, or NULL */
	/* These are the diagnosis's own, and are freed with the connection. */
	struct diagnosis *diagnosis;
	struct slowness *slowness;
	struct watch *watches;
	size_t nr_watches;
	UT_hash_handle hh;
};

void conn_add_sample(struct conn *conn, const struct sample *sample);
struct conn *conn_copy(const struct conn *conn);
void conn_free(struct conn *conn);

/* Its name for a person, with its user unless that is root. */
struct conn_title {
	char text[CONN_NAME_SIZE + 24];
};
struct conn_title conn_title(const struct conn *conn);

/*
 * The mount point on a disk that its trouble concerns most, and how many others it has, as in
 * "/srv/db +2". Empty if there is none.
 */
struct text_buf conn_leading_mount(const struct conn *conn);

/* By source, role, name and user. */
int conn_compare(const struct conn *a, const struct conn *b);

void conn_keep_event(struct conn *conn, const struct event *event);
/* Counting back from the latest. NULL past the oldest that is kept. */
const struct event *conn_event(const struct conn *conn, size_t back);

uint64_t conn_error_counts_of(const struct conn *conn, enum event_kind kind);
uint64_t conn_requests(const struct conn *conn);
uint64_t conn_completions(const struct conn *conn);
/* Failed requests, and failures that no request saw, each counted once. */
uint64_t conn_errors(const struct conn *conn);

static inline bool conn_has_caps(const struct conn *conn, uint64_t what)
{
	return (conn->info.caps & what) == what;
}

static inline bool conn_is_down(const struct conn *conn)
{
	return state_is_down(conn->gauges.state);
}

static inline bool conn_is_up(const struct conn *conn)
{
	return state_is_up(conn->gauges.state);
}

static inline bool conn_is_cut_off(const struct conn *conn)
{
	return conn_is_up(conn) && conn->lacks_path;
}

static inline bool conn_is_stalled(const struct conn *conn)
{
	return conn->gauges.oldest_age_ns > STALL_NS;
}

static inline uint64_t conn_events_of(const struct conn *conn, enum event_kind kind)
{
	return conn->totals.reported[kind] + conn->totals.suppressed[kind];
}

static inline enum severity severity_of(const struct conn *conn)
{
	return conn->incident ? conn->incident->severity : SEVERITY_ok;
}

/* A source that sees neither errors nor stalls cannot say that there are none. */
static inline bool severity_is_known(const struct conn *conn)
{
	return is_trouble(severity_of(conn)) || conn_has_caps(conn, CAP(errors) | CAP(age));
}

static inline enum blame blame_of(const struct conn *conn)
{
	return conn->incident ? conn->incident->blame : BLAME_nobody;
}
