/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds that a connection is slower than usual, and whose fault that or a stall is. */
#ifndef MODEL_SLOWNESS_H
#define MODEL_SLOWNESS_H

#include "tools/model/baseline.h"
#include "tools/model/blame.h"

struct slowness {
	struct counters marks; /* the row's totals at the last step */
	struct port_gains port_marks;
	uint64_t step_ns;
	double unsynced_bytes;
	struct op_watch {
		struct baseline baseline;
		uint64_t seen_ns;
		double requests, duration_ns, usual_ns; /* sums that fade, as in the spell */
	} ops[RDMASCOPE_NR_OPS];
	struct slow_spell spell;
	struct usual_ways ways;
	double share_steps, trip_steps;
};

/* After each refresh, and before incident_settle(). It sets row->slow and row->stall_finding. */
void slowness_settle(struct row *row, const struct ports *ports, uint64_t now);

/* It learns anew what is usual. */
void slowness_forget(struct row *row);

#endif
