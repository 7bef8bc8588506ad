/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A connection's baselines. Each mount point or disk has its own for each procedure, since one
 * export may always have been slower than another, and a RENAME than a GETATTR.
 */
#pragma once

#include "tools/diagnosis/baseline.h"
#include "tools/diagnosis/state.h"

#define MAX_WATCHES 64
#define MAX_USER_WATCHES 8

struct watch {
	uint32_t key; /* a hash of its target and procedure; or 0, if any of its op may take it over
		       */
	enum rdmascope_op op;
	char procedure[PROCEDURE_SIZE];
	struct usage gains; /* in the interval at hand */
	struct baseline baseline;
	uint64_t seen_ns;
	/* Of its slow intervals: */
	uint64_t first_slow_ns, last_slow_ns;
	double requests, duration_ns, learned_ns, allowed_ns; /* sums that fade */
	bool has_only_first;
};

#define for_each_watch(it, conn)                                                                  \
	for (struct watch *it = (conn)->watches; it && it < (conn)->watches + (conn)->nr_watches; \
	     it++)

/* Adds to the gains of one of them. Where there is no room, requests share one for their op. */
void watches_add(struct conn *conn, const struct input *usage, uint64_t now);
