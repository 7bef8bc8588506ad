/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* All that is known at one moment. Sources fill it; views only read it. */
#ifndef MODEL_SNAPSHOT_H
#define MODEL_SNAPSHOT_H

#include "tools/model/conn.h"
#include "tools/model/input/port.h"

#define MAX_SOURCES 32

/* For each source, so that one cannot crowd out another. */
#define MAX_CONNS 32768

/* Long enough for Prometheus to scrape a closed connection's last totals. */
#define CLOSED_CONN_LIFE_NS (300 * NS_PER_S)

/* Breakdown entries of one connection in one dimension; and series by cgroup and op. */
#define MAX_BREAKDOWN_ENTRIES 1024
#define MAX_CGROUP_SERIES 2048

/* An unprivileged user's. Each series repeats the name, so a name counts once for each 64 bytes. */
#define MAX_USER_NAMES 64
#define MAX_NAMES_OF_ALL_USERS 1024
#define USER_NAME_BYTES 64
#define MAX_USER_BREAKDOWN_ENTRIES 128

typedef void event_listener(const struct conn *conn, const struct event *event, void *arg);

/* What a source has learned without an event: see failure.h. */
enum trouble { TROUBLE_stall, TROUBLE_outage, TROUBLE_failures, NR_TROUBLES };

/*
 * Each thing that is done to a snapshot, other than writing to a connection, a port or a source's
 * status.
 */
struct model_update {
	enum {
		UPDATE_begin,	  /* observed afterwards, */
		UPDATE_evaluated, /* like this */
		UPDATE_restart,	  /* and this. The rest are observed first. */
		UPDATE_evaluate,
		UPDATE_event,
		UPDATE_trouble,
		UPDATE_usage,
		UPDATE_remove,
		UPDATE_announce,
	} kind;
	struct conn *conn;
	const struct raw_event *raw;
	const struct labels *labels;
	enum trouble trouble;
	const struct stall *stall;
	enum rdmascope_op op;
	const struct usage *usage;
};

struct snapshot {
	uint64_t time_ns;			 /* CLOCK_MONOTONIC, as every time here is */
	uint64_t sampled_ns, sample_interval_ns; /* for trends */
	uint64_t counted_from_ns;		 /* the latest snapshot_restart_totals() */
	int64_t wall_offset_ns;			 /* from that to Unix time */
	struct source_status sources[MAX_SOURCES];
	size_t nr_sources;
	struct conn *conns; /* by source, role and name */
	bool unsorted;
	struct quota user_names;
	struct ports ports;
	struct breakdown cgroup_series;

	uint64_t error_interval_ns;
	bool keeps_closed_conns, keeps_cgroup_series, shows_cgroup_series;
	bool keeps_all_breakdowns; /* else only those by procedure */
	event_listener *listener;
	void *listener_arg;
	void (*observer)(void *arg, const struct model_update *update); /* a recorder */
	void *observer_arg;
	enum { RECORDER_none, RECORDER_up, RECORDER_failing } recorder;
	char notice[384]; /* of the recording that is being made or played */
};

#define for_each_conn(it, snapshot) for (struct conn *it = (snapshot)->conns; it; it = it->hh.next)

#define for_each_source(source, snapshot)                                  \
	for (typeof(&(snapshot)->sources[0]) source = (snapshot)->sources; \
	     source < (snapshot)->sources + (snapshot)->nr_sources; source++)

/* A refresh: begin, let each source add its gauges, then evaluate. */
void snapshot_begin(struct snapshot *snapshot, uint64_t now, int64_t wall_offset_ns);
void snapshot_evaluate(struct snapshot *snapshot);

/* Finds or adds a connection. At MAX_CONNS it returns NULL, and the caller counts the loss. */
struct conn *snapshot_conn(struct snapshot *snapshot, struct source_status *source,
			   enum rdmascope_role role, const char *name);

/*
 * The same for a connection that may be a user's. Beyond their budget it gets their connection for
 * the excess.
 */
struct conn *snapshot_described_conn(struct snapshot *snapshot, struct source_status *source,
				     const struct description *description);

/* The same with no budget, as in a recording. */
struct conn *snapshot_user_conn(struct snapshot *snapshot, struct source_status *source,
				enum rdmascope_role role, const char *name, uint32_t uid);

static inline size_t max_entries_of(const struct conn *conn)
{
	return conn->key.uid ? MAX_USER_BREAKDOWN_ENTRIES : MAX_BREAKDOWN_ENTRIES;
}

/* NULL if there is none. */
struct source_status *snapshot_find_source(const struct snapshot *snapshot, const char *name);
struct conn *snapshot_find_conn(const struct snapshot *snapshot, const struct conn_key *key);

/* Its connections keep their totals, and from now on know what it does. */
void snapshot_change_level(struct snapshot *snapshot, const struct source_status *source);

/* @labels may be NULL. */
void snapshot_add_event(struct snapshot *snapshot, struct conn *conn, const struct raw_event *raw,
			const struct labels *labels);

/* @stall is for TROUBLE_stall alone. */
void snapshot_add_trouble(struct snapshot *snapshot, struct conn *conn, enum trouble trouble,
			  const struct stall *stall);

/* For the end, when no window will run out any more. */
void snapshot_announce_all_suppressed(struct snapshot *snapshot);

/* Forgets what has been counted, up to the latest refresh. Older totals stay whole. */
void snapshot_restart_totals(struct snapshot *snapshot);

uint64_t snapshot_lost(const struct snapshot *snapshot);
void snapshot_remove_conn(struct snapshot *snapshot, struct conn *conn);
void snapshot_drop_conns(struct snapshot *snapshot, const struct source_status *source);
void snapshot_copy(struct snapshot *copy, const struct snapshot *snapshot);
void snapshot_clear(struct snapshot *snapshot);

static inline void snapshot_notify(const struct snapshot *snapshot, struct model_update update)
{
	if (snapshot->observer)
		snapshot->observer(snapshot->observer_arg, &update);
}

static inline uint64_t snapshot_wall_ns(const struct snapshot *snapshot, uint64_t time_ns)
{
	return time_ns + snapshot->wall_offset_ns;
}

#endif
