/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* All that is known at one moment. It is made of input alone, and views only read it. */
#pragma once

#include "tools/model/conn.h"

typedef void event_listener(const struct conn *conn, const struct event *event, void *arg);

struct snapshot {
	uint64_t time_ns, previous_ns;		 /* of the latest refresh, and of the one before */
	uint64_t sampled_ns, sample_interval_ns; /* for trends */
	uint64_t counted_from_ns;		 /* the latest INPUT_restart */
	int64_t wall_offset_ns;			 /* from those to Unix time */
	struct source_status sources[MAX_SOURCES];
	size_t nr_sources;
	struct conn *conns; /* by source, role and name */
	bool unsorted;
	uint64_t nr_epochs;
	struct ports ports;
	struct paths tcp_mounts;
	struct incident *incidents; /* the latest of each connection and port that has had one */
	struct breakdown cgroup_series;

	uint64_t error_interval_ns;
	bool keeps_closed_conns, keeps_cgroup_series, shows_cgroup_series;
	bool keeps_all_breakdowns; /* else only those by procedure */
	event_listener *listener;
	void *listener_arg;
	enum { RECORDER_none, RECORDER_up, RECORDER_failing } recorder;
	bool is_stale; /* its feed has lost the service, and the figures are the last that came */
	char notice[384]; /* of its feed, or of the recording that is being made */
};

#define for_each_conn(it, snapshot) for (struct conn *it = (snapshot)->conns; it; it = it->hh.next)
#define for_each_source(source, snapshot)                                  \
	for (typeof(&(snapshot)->sources[0]) source = (snapshot)->sources; \
	     source < (snapshot)->sources + (snapshot)->nr_sources; source++)

/* NULL if there is none. */
static inline struct conn *snapshot_find_conn(const struct snapshot *snapshot,
					      const struct conn_key *key)
{
	struct conn *conn;

	HASH_FIND(hh, snapshot->conns, key, conn_key_size(key), conn);
	return conn;
}

uint64_t snapshot_lost(const struct snapshot *snapshot);
void snapshot_copy(struct snapshot *copy, const struct snapshot *snapshot);
void snapshot_clear(struct snapshot *snapshot);

static inline uint64_t snapshot_wall_ns(const struct snapshot *snapshot, uint64_t time_ns)
{
	return time_ns + snapshot->wall_offset_ns;
}
