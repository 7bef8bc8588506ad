/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Divides each connection's requests by target, process, cgroup, procedure and user. */
#pragma once

#include "tools/model/snapshot.h"

/* Entries of one connection in one dimension; and series by cgroup and op. */
#define MAX_BREAKDOWN_ENTRIES 1024
#define MAX_CGROUP_SERIES 2048

/* Between the source, target, cgroup and op, in the names of snapshot->cgroup_series. */
#define SERIES_SEPARATOR "\t"

struct breakdown_name {
	char text[2048];
};

/* Under which such a request is counted. A process is COMM[PID]. */
struct breakdown_name breakdown_name(const struct conn *conn, const struct labels *labels,
				     enum dimension dimension);

bool breakdown_is_kept(const struct snapshot *snapshot, const struct conn *conn,
		       enum dimension dimension);

void breakdowns_add(struct snapshot *snapshot, struct conn *conn, const struct labels *labels,
		    enum rdmascope_op op, const struct usage *usage);
/* At the end of each refresh. */
void breakdowns_make_room(struct snapshot *snapshot);
