/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Divides each row's requests by target, process, cgroup and procedure. */
#ifndef MODEL_BREAKDOWNS_H
#define MODEL_BREAKDOWNS_H

#include "tools/model/snapshot.h"

/* Between the source, the target, the cgroup and the op, in the names of snapshot->cgroup_series.
 */
#define SERIES_JOINT "\t"

struct share_name {
	char text[2048];
};

/* Under which such a request is counted. A process is COMM[PID]. */
struct share_name share_name(const struct row *row, const struct labels *labels,
			     enum dimension dimension);

bool shares_are_kept(const struct snapshot *snapshot, const struct row *row,
		     enum dimension dimension);

/* A source tells this of each request that it adds to the row's totals. */
void shares_add(struct snapshot *snapshot, struct row *row, const struct labels *labels,
		enum rdmascope_op op, const struct usage *usage);

#endif
