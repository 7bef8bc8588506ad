/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which connections lead to which mount point or disk, and how many of them work. */
#pragma once

#include "tools/model/conn.h"

struct target_paths {
	const struct source_status *source;
	const char *target;
	const struct path_to *path; /* one of them */
	uint32_t uid;
	uint32_t up, standby, down;
	struct path_counts all; /* as in struct path_to. It is included in the three above. */
	enum severity severity; /* the worst of its connections' */
	uint32_t targets_id;
	bool is_remembered; /* only a connection that was given up has it */
};

/* By source and target. A path whose state is unknown is left out. The caller frees the array. */
struct target_paths *paths_count(const struct conn *conns, size_t *nr_targets);

/* Sets each connection's lacks_path, lost_redundancy, has_failed_path and has_gone_disk. */
void paths_evaluate(struct conn *conns);
