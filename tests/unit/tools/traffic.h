/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Stands in for the sources: seeded traffic with faults, on a clock of its own. */
#pragma once

#include "tools/model/input/host.h"
#include "tools/model/input/sampler.h"
#include "tools/model/snapshot.h"

#define MAX_TRAFFIC_CONNS 100
#define TRAFFIC_BOOT_ID "first"

enum fault { SOUND, SLOW, STALLED, DOWN, FAILING, CLOSED, BRIEFLY_STALLED, NR_FAULTS };

struct traffic {
	struct snapshot snapshot;
	/* Each of these may be NULL. */
	struct recorder *recorder;
	struct server *server;
	struct previous_run *previous_run;
	struct sampler sampler;
	struct ports ports;
	int nr_conns;
	double rate;	   /* requests a second, on each */
	double fault_odds; /* for each connection at each refresh */
	int64_t wall_offset_ns;
	struct traffic_conn {
		struct gauges gauges;
		int fault, refreshes_left;
	} conns[MAX_TRAFFIC_CONNS];
};

/* For a sampler: feeds the snapshot of the traffic @arg, and whatever else that has. */
bool traffic_sink(const struct input *input, void *arg);

/* After the caller's own fields have been set. It draws from drand48(). */
void traffic_start(struct traffic *traffic);
void traffic_refresh(struct traffic *traffic, uint64_t interval_ns);
/* Its clock runs far faster than any disk, and the recorder would drop what waits too long. */
void traffic_await_recorder(const struct traffic *traffic);
void traffic_clear(struct traffic *traffic);
void traffic_read_host(struct host *host);

/* Of a recording that it has made. Returns 0 or -1. */
int remove_tree(const char *folder);
