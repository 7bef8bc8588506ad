/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a report keeps of one host's recording. Every time here is Unix time. */
#pragma once

#include "tools/model/fleet/lines.h"
#include "tools/model/fleet/series.h"
#include "tools/model/gap.h"
#include "tools/model/incident.h"
#include "tools/model/input/breakdown.h"
#include "tools/model/input/host.h"

/* What is usual for a connection is what it did in this time before a fault. */
#define USUAL_NS (60 * NS_PER_S)

/* A mount point or a disk of a connection. */
struct target_history {
	char *target;
	struct series series; /* only while its connection has other targets too */
	bool is_mount;
};

struct conn_history {
	struct history *history;
	char *subject, *name;
	char local[64], peer[64], device[64];
	uint32_t port, uid;
	enum rdmascope_role role;
	uint64_t caps;
	struct counters totals;
	uint64_t failed, errors;
	uint64_t recorded_ns, trouble_ns; /* for how long */
	size_t nr_incidents;
	enum severity severity; /* the worst */
	struct series series;
	struct target_history *targets;
	size_t nr_targets;
	UT_hash_handle hh;
};

/* What the applications met, in the order in which one outweighs another. */
enum harm { HARM_unknown, HARM_slowdown, HARM_errors, HARM_outage, HARM_stall, NR_HARMS };

/* An incident of one connection or port, as its own host saw it. */
struct host_incident {
	struct history *history;
	struct conn_history *conn; /* NULL for a port */
	char *subject;
	char device[64]; /* of a port */
	uint32_t port;
	uint64_t start_ns, end_ns;
	bool is_open;		/* where the recording ends or breaks off */
	bool is_unreachable;	/* the connection broke, or a Send was not acknowledged */
	bool is_unanswered;	/* it used up its retries */
	bool is_other_end;	/* a client's incident quotes it */
	enum severity severity; /* the worst */
	enum blame blame;	/* the one that it had for longest */
	enum harm harm;
	char *verdict; /* at its worst */
	char *place, *first_cause, *waiting, *stalled_target, *advice;
	struct lines verdicts, events, other_end;
	struct breakdown processes, cgroups, port_counters;
	/* While it is gathered. No step of the clock changes the first. */
	uint64_t monotonic_start_ns, seen_ns;
	uint32_t blame_votes[NR_BLAMES]; /* a vote for each refresh */
	enum severity seen_severity;
};

struct clock_step {
	uint64_t time_ns;
	int64_t by_ns;
};

/* A slow or failed request with an XID, by which the other end's can be found. */
struct known_request {
	const struct conn_history *conn;
	uint64_t end_ns, duration_ns;
	uint32_t xid;
	uint16_t err;
};

struct history {
	struct host host;
	uint64_t first_ns, last_ns; /* of its refreshes; 0 if it has none */
	uint64_t interval_ns;	    /* the mean */
	struct conn_history *conns;
	struct host_incident **incidents;
	struct gap *gaps;
	struct clock_step *steps; /* earlier times have been moved along */
	struct known_request *requests;
	size_t nr_incidents, nr_left_out, nr_gaps, nr_steps, nr_requests;
	struct lines notices;		    /* what its sources could not see */
	struct breakdown cgroups, commands; /* of all its clients */
	int64_t lead_ns;		    /* of its clock. That has been taken off its times. */
	bool is_lead_guessed;
	const struct history *clock; /* the same for all hosts whose clocks have been compared */
};

/* Adds @by_ns to each of its times from @since_ns on. */
void history_shift(struct history *history, uint64_t since_ns, int64_t by_ns);

bool history_covers(const struct history *history, uint64_t time_ns);

void host_incident_free(struct host_incident *incident);
void history_clear(struct history *history);

static inline uint64_t host_incident_length_ns(const struct host_incident *incident)
{
	return time_before(incident->end_ns, incident->start_ns);
}
