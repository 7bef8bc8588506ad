/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A connection as people know it: one name, which outlives queue pairs and processes. */
#ifndef MODEL_CONN_H
#define MODEL_CONN_H

#include <uthash.h>

#include "bpf/abi/conn_stats.h"
#include "tools/model/breakdown.h"
#include "tools/model/counters.h"
#include "tools/model/diagnosis.h"
#include "tools/model/labels.h"
#include "tools/model/status.h"

#define ROW_NAME_SIZE (4 * 128) /* room for any program's identity, escaped */
#define ROW_EVENTS 16

/* Of the row that sums up what a user has beyond their budget of names. */
#define EXCESS_ROW_NAME "other"

#define ROW_TALLIES 128

struct event {
	struct report report;
	const struct labels *labels; /* or NULL; a row has its own copy */
	/* Of a `suppressed` event: */
	enum event_kind of;
	uint64_t count;
};

struct timed_cause {
	struct cause cause;
	uint64_t time_ns; /* 0 if there is none */
};

/* One spell of failures, stalls or being down. It is kept after it is over. */
struct incident {
	enum {
		INCIDENT_NONE,
		INCIDENT_OPEN,
		INCIDENT_QUIET, /* nothing has failed of late, and nothing has been seen to work */
		INCIDENT_RECOVERED,
	} phase;
	uint64_t start_ns;
	uint64_t last_ns;	    /* the latest sign of trouble */
	struct timed_cause first;   /* of the outage, or else of the spell */
	struct timed_cause earlier; /* of the spell, if an outage has since taken over */
	uint64_t longest_stall_ns;
	bool was_down, was_cut_off;
	struct incident_marks {
		uint64_t flushes, errors, failed_requests, reconnects;
	} before, during;			  /* the first cause */
	uint64_t errors_settled, errors_reported; /* by the last refresh, and since */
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
	struct finding finding;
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

struct tally {
	uint32_t key; /* TALLY_KEY() */
	uint64_t count;
};

/* By what requests can be added up. */
#define DIMENSIONS(X) X(conn) X(target) X(process) X(cgroup) X(procedure)

#define AS_DIMENSION(name) BY_##name,
enum dimension { DIMENSIONS(AS_DIMENSION) NR_DIMENSIONS };

/* Every string has been through text_sanitize(). */
struct row {
	struct source_status *source;
	struct row_key {
		uint16_t source, role;
		uint32_t uid; /* of an unprivileged user; 0 for root and the kernel */
		char name[ROW_NAME_SIZE];
	} key;
	char local[64], peer[64], device[64];
	char *target;	       /* those of its paths, as one label */
	struct path_to *paths; /* sorted by target */
	size_t nr_paths;
	uint32_t targets_id; /* tells them from other disks that get their names later; or 0 */
	char remark[96];     /* what else its source can say of it */
	uint32_t port;
	uint64_t knows;
	bool is_of_process; /* under `run`, of one of the command's */

	struct counters totals;
	struct tally *tallies; /* sorted by key */
	size_t nr_tallies;
	struct ledger shares[NR_DIMENSIONS]; /* see breakdowns.h */
	struct sums followed;		     /* what descendants of the tool have done */

	/* As of the latest refresh, over all members. */
	uint32_t members;
	uint64_t in_flight, credits, oldest_age_ns;
	uint64_t unacked_age_ns, acked_ns; /* from those of struct gauges, like the next */
	bool has_silent_send;
	struct labels *stalled; /* of the oldest request, if that has stalled; or NULL */
	enum conn_state state;
	bool has_failed_ops; /* some op has failed, and not succeeded since */
	bool is_cut_off;     /* it is up, but no path at all is accessible to one of its targets */
	bool was_given_up;   /* and none of its name has come up since */
	uint64_t closed_ns;  /* since when it has had no member, unless it was given up; or 0 */

	struct incident incident;
	struct slowdown slowdowns[NR_SLOWDOWNS];
	struct slow slow;
	struct finding stall_finding;
	bool lacks_threads;
	struct slowness *slowness; /* from its first request on */
	struct trend *trend;
	struct event *events; /* a ring of the latest ROW_EVENTS */
	uint64_t nr_events;
	struct suppression {
		uint64_t window_ns, announced;
	} suppression[NR_ERROR_EVENTS];

	void *observers_own;
	uint32_t holders; /* a held row is not removed */
	UT_hash_handle hh;
};

struct row *row_copy(const struct row *row);
void row_free(struct row *row);

/* Its name for a person, with its user unless that is root. */
struct row_title {
	char text[ROW_NAME_SIZE + 24];
};

struct row_title row_title(const struct row *row);

/* By source, role, name and user. */
int row_key_compare(const struct row_key *a, const struct row_key *b);
int row_compare(const struct row *a, const struct row *b);

/* For free(). */
char *paths_label(const struct path_to *paths, size_t count);

/* Copies @paths, which are sorted by target, and makes the row's label of them. */
void row_set_paths(struct row *row, const struct path_to *paths, size_t count);

/* What a source says of a connection. Its texts may hold any bytes. */
struct description {
	char name[ROW_NAME_SIZE];
	char local[64], peer[64], target[128], device[64];
	uint32_t port, role, uid;
	const char *source; /* by name, if it is another than the one that counts it */
	uint64_t lacks;	    /* the KNOWS() of its source that do not hold for it */
	bool is_of_process;
	bool is_withdrawn; /* it has turned out to be on another source's row */
};

/* A text that is empty, as the device may be while it is down, stays as it was. */
void row_describe(struct row *row, const struct description *description);

/* Returns false if the row has no room for another key. */
bool row_add_tally(struct row *row, uint32_t key, uint64_t count);

/* Returns true if the row has stalled, and on this member's request: row_name_stall() may follow.
 */
bool row_add_member(struct row *row, const struct gauges *gauges, uint64_t now);
void row_name_stall(struct row *row, const struct labels *labels);

void row_keep_event(struct row *row, const struct event *event);

/* Counting back from the latest. NULL past the oldest that is kept. */
const struct event *row_event(const struct row *row, size_t back);

uint64_t row_tallies_of(const struct row *row, enum event_kind kind);

uint64_t row_requests(const struct row *row);
uint64_t row_completions(const struct row *row);

/* Failed requests, and failures that no request saw, each counted once. */
uint64_t row_errors(const struct row *row);

static inline const struct tally *row_tallies_end(const struct row *row)
{
	return row->nr_tallies ? row->tallies + row->nr_tallies : row->tallies;
}

static inline bool row_knows(const struct row *row, uint64_t what)
{
	return (row->knows & what) == what;
}

static inline bool row_is_down(const struct row *row)
{
	return conn_is_down(row->state);
}

static inline bool row_is_up(const struct row *row)
{
	return row->state == CONN_up || row->state == CONN_idle;
}

/* The evidence that an incident needs, to be over. */
static inline bool row_is_seen_to_work(const struct row *row)
{
	return row_is_up(row) && !row->has_failed_ops;
}

static inline bool row_is_stalled(const struct row *row)
{
	return row->oldest_age_ns > STALL_NS;
}

static inline uint64_t row_events_of(const struct row *row, enum event_kind kind)
{
	return row->totals.reported[kind] + row->totals.suppressed[kind];
}

#endif
