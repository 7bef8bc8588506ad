/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Makes a host's history from its snapshots, in the order of a replay. */
#pragma once

#include "tools/model/fleet/history.h"
#include "tools/views/text/incident_log.h"

/* Of one host. Any further are left out, and counted. */
#define MAX_HOST_INCIDENTS 10000

struct gatherer {
	struct history *history;
	const struct snapshot *snapshot;
	size_t most_incidents;
	uint64_t nr_merged; /* as a player has it */

	struct gathered_conn *conns;
	struct incident_log incident_log;
	struct ports ports_before;
	uint64_t now_ns,
		run_start_ns; /* Unix time; the second, of the refresh after the latest gap */
	int64_t wall_offset_ns;
	uint64_t broke_off_ns; /* the snapshot's time before the latest gap */
	uint64_t recorded_ns, nr_intervals;
	size_t next_cut; /* the number of incidents at which some are left out again */
};

/* How far a connection's history has followed it. */
struct gathered_conn {
	struct conn_key key;
	struct conn_history *history;
	uint64_t epoch;
	struct counters taken;
	__u64 failed_taken, errors_taken;
	uint64_t
		changed_ns; /* when its latest incident opened or closed, by the snapshot's clock */
	/* Since the last refresh: */
	struct lines events;
	uint64_t longest_ns;
	bool has_broken, has_hit_retry_limit;
	UT_hash_handle hh;
};

/* These three are for a player. @arg is the gatherer. */
void gather_start(void *arg);
void gather_gap(const struct gap *gap, void *arg);
void gather_event(const struct conn *conn, const struct event *event, void *arg);

void gather_refresh(struct gatherer *gatherer);
/* Frees all but the history. */
void gather_finish(struct gatherer *gatherer);

/* For the files of the gatherer. @conn is that of the incident, or NULL. */
void gather_incident(struct gatherer *gatherer, struct logged_incident *logged,
		     enum transition transition, struct gathered_conn *conn);
struct host_incident *gather_new_incident(struct gatherer *gatherer);
/* Leaves incidents out until most_incidents remain. */
void gather_cut_incidents(struct gatherer *gatherer);
void gather_traffic(struct gatherer *gatherer, struct gathered_conn *gathered,
		    const struct conn *conn);
/* What @conn has counted so far is not the report's, if it @began_earlier. */
void gather_begin_counting(struct gathered_conn *gathered, const struct conn *conn,
			   bool began_earlier);
