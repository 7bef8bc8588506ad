/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which connections lead to which mount point or disk, and how many of them work. */
#ifndef MODEL_PATHS_H
#define MODEL_PATHS_H

#include "tools/model/conn.h"

struct target_paths {
	const struct source_status *source;
	const char *target;
	uint32_t uid;
	uint32_t up, down;
	uint32_t targets_id;
	bool is_remembered; /* only a row that was given up has it */
};

/* By source and target. A path whose state is unknown is left out. The caller frees the array. */
struct target_paths *paths_count(const struct row *rows, size_t *nr_targets);

/* Sets each row's is_cut_off. */
void paths_settle(struct row *rows);

#endif
