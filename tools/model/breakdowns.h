/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Divides each connection's requests by target, process, cgroup and procedure. */
#ifndef MODEL_BREAKDOWNS_H
#define MODEL_BREAKDOWNS_H

#include "tools/model/snapshot.h"

/*
 * Between the source, the target, the cgroup and the op, in the names of snapshot->cgroup_series.
 */
#define SERIES_SEPARATOR "\t"

struct breakdown_name {
	char text[2048];
};

/* Under which such a request is counted. A process is COMM[PID]. */
struct breakdown_name breakdown_name(const struct conn *conn, const struct labels *labels,
				     enum dimension dimension);

bool breakdown_is_kept(const struct snapshot *snapshot, const struct conn *conn,
		       enum dimension dimension);

/* A source tells this of each request that it adds to the connection's totals. */
void breakdowns_add(struct snapshot *snapshot, struct conn *conn, const struct labels *labels,
		    enum rdmascope_op op, const struct usage *usage);

#endif
