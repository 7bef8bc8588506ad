/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Collects the mount points or disks of connections, to give each one a sorted list. */
#ifndef MODEL_TARGETS_H
#define MODEL_TARGETS_H

#include "tools/model/snapshot.h"

struct targets {
	struct target *items;
	size_t count;
};

/* The path's name is text from outside, and is copied. */
void targets_add(struct targets *targets, const struct conn *conn, struct path_to path);

/*
 * Also frees them. A connection that was given none keeps what it had, as when it has been
 * unmounted.
 */
void targets_apply(struct targets *targets, struct snapshot *snapshot);

#endif
