/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The histories of any number of hosts, and one incident for each fault in them. */
#pragma once

#include "tools/model/fleet/history.h"

#define SUSPECT_KINDS(X) X(undecided) X(client) X(port) X(server) X(target) X(fabric) X(tenant)
#define AS_SUSPECT_KIND(name) SUSPECT_##name,
enum suspect_kind { SUSPECT_KINDS(AS_SUSPECT_KIND) NR_SUSPECT_KINDS };
extern const char *const suspect_kind_names[NR_SUSPECT_KINDS];

struct fleet_incident {
	uint64_t start_ns, end_ns;
	bool is_open;
	enum severity severity;
	enum harm harm;
	enum suspect_kind kind;
	char *suspect, *summary;
	/* The worst first, and those of the clients before those of the servers. */
	struct host_incident **members;
	size_t nr_members;
	/* The clients that suffered, sorted. One without a recording has its address. */
	char **victims;
	size_t nr_victims;
};

struct fleet {
	struct history **hosts;
	size_t nr_hosts;
	uint64_t first_ns, last_ns;
	struct fleet_incident *incidents; /* the worst first */
	size_t nr_incidents;
	bool is_redacted;
};

#define for_each_host(it, fleet)                                                         \
	for (struct history **it##_at = (fleet)->hosts, *it;                             \
	     it##_at && it##_at < (fleet)->hosts + (fleet)->nr_hosts && (it = *it##_at); \
	     it##_at++)

#define for_each_fleet_incident(it, fleet)                   \
	for (struct fleet_incident *it = (fleet)->incidents; \
	     it && it < (fleet)->incidents + (fleet)->nr_incidents; it++)

/* Returns an empty history, which the fleet owns. */
struct history *fleet_add_host(struct fleet *fleet);
void fleet_clear(struct fleet *fleet);
