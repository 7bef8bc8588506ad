/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* All that is known at one moment. Sources fill it; views only read it. */
#ifndef MODEL_SNAPSHOT_H
#define MODEL_SNAPSHOT_H

#include "tools/model/conn.h"
#include "tools/model/port.h"

#define MAX_SOURCES 32

/* For each source, so that one cannot crowd out another. */
#define MAX_ROWS 32768

/* Long enough for Prometheus to scrape a closed connection's last totals. */
#define CLOSED_ROW_LIFE_NS (300 * NS_PER_S)

/* Shares of one row, in one dimension; and of the metrics by cgroup, which have one for each op. */
#define MAX_SHARES 1024
#define MAX_CGROUP_SERIES 2048

/* An unprivileged user's. Each series repeats the name, so a name counts once for each 64 bytes. */
#define MAX_USER_NAMES 64
#define MAX_NAMES_OF_ALL_USERS 1024
#define USER_NAME_BYTES 64
#define MAX_USER_SHARES 128

typedef void event_listener(const struct row *row, const struct event *event, void *arg);

/* What a source has learned without an event: see incident.h. */
enum trouble { TROUBLE_stall, TROUBLE_outage, TROUBLE_failures, NR_TROUBLES };

/* Each thing that is done to a snapshot, other than writing to a row, a port or a source's status.
 */
struct deed {
	enum {
		DEED_begin,   /* told afterwards, */
		DEED_settled, /* like this */
		DEED_restart, /* and this. The rest are told first. */
		DEED_settle,
		DEED_report,
		DEED_note,
		DEED_share,
		DEED_remove,
		DEED_announce,
	} kind;
	struct row *row;
	const struct report *report;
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
	struct row *rows; /* by source, role and name */
	bool unsorted;
	struct quota user_names;
	struct ports ports;
	struct ledger cgroup_series;

	uint64_t error_interval_ns;
	bool keeps_closed_rows, keeps_cgroup_series, shows_cgroup_series;
	bool keeps_all_shares; /* else only those by procedure */
	event_listener *listener;
	void *listener_arg;
	void (*observer)(void *arg, const struct deed *deed); /* a recorder */
	void *observer_arg;
	enum { RECORDER_none, RECORDER_up, RECORDER_failing } recorder;
	char notice[384]; /* of the recording that is being made or played */
};

#define for_each_row(it, snapshot) for (struct row *it = (snapshot)->rows; it; it = it->hh.next)

#define for_each_source(source, snapshot)                                  \
	for (typeof(&(snapshot)->sources[0]) source = (snapshot)->sources; \
	     source < (snapshot)->sources + (snapshot)->nr_sources; source++)

/* A refresh: begin, let each source add its members, then settle. */
void snapshot_begin(struct snapshot *snapshot, uint64_t now, int64_t wall_offset_ns);
void snapshot_settle(struct snapshot *snapshot);

/* Finds or adds a row. At MAX_ROWS it returns NULL, and the caller counts the loss. */
struct row *snapshot_row(struct snapshot *snapshot, struct source_status *source,
			 enum rdmascope_role role, const char *name);

/* The same for a connection that may be a user's. Beyond their budget it gets their row for the
 * excess. */
struct row *snapshot_described_row(struct snapshot *snapshot, struct source_status *source,
				   const struct description *description);

/* The same with no budget, as in a recording. */
struct row *snapshot_user_row(struct snapshot *snapshot, struct source_status *source,
			      enum rdmascope_role role, const char *name, uint32_t uid);

static inline size_t most_shares_of(const struct row *row)
{
	return row->key.uid ? MAX_USER_SHARES : MAX_SHARES;
}

/* NULL if there is none. */
struct source_status *snapshot_find_source(const struct snapshot *snapshot, const char *name);
struct row *snapshot_find_row(const struct snapshot *snapshot, const struct row_key *key);

/* Its rows keep their totals, and from now on know what it does. */
void snapshot_change_level(struct snapshot *snapshot, const struct source_status *source);

/* @labels may be NULL. */
void snapshot_report(struct snapshot *snapshot, struct row *row, const struct report *report,
		     const struct labels *labels);

/* @stall is for TROUBLE_stall alone. */
void snapshot_note(struct snapshot *snapshot, struct row *row, enum trouble trouble,
		   const struct stall *stall);

/* For the end, when no window will run out any more. */
void snapshot_announce_all_suppressed(struct snapshot *snapshot);

/* Forgets what has been counted, up to the latest refresh. Older totals stay whole. */
void snapshot_restart_totals(struct snapshot *snapshot);

uint64_t snapshot_lost(const struct snapshot *snapshot);
void snapshot_remove_row(struct snapshot *snapshot, struct row *row);
void snapshot_drop_rows(struct snapshot *snapshot, const struct source_status *source);
void snapshot_copy(struct snapshot *copy, const struct snapshot *snapshot);
void snapshot_clear(struct snapshot *snapshot);

static inline void snapshot_tell(const struct snapshot *snapshot, struct deed deed)
{
	if (snapshot->observer)
		snapshot->observer(snapshot->observer_arg, &deed);
}

static inline uint64_t snapshot_wall_ns(const struct snapshot *snapshot, uint64_t time_ns)
{
	return time_ns + snapshot->wall_offset_ns;
}

#endif
