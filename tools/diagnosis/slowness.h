/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds that a connection is slower than usual, and whose fault that or a stall is. */
#pragma once

#include "tools/diagnosis/baseline.h"
#include "tools/diagnosis/blame.h"
#include "tools/diagnosis/state.h"

struct slowness {
	struct counters marks; /* the connection's totals at the last interval */
	struct port_gains port_marks;
	uint64_t interval_ns;
	double unsynced_bytes;
	struct op_watch {
		struct baseline baseline;
		uint64_t seen_ns;
		double requests, duration_ns, usual_ns; /* sums that fade, as in the slow period */
	} ops[RDMASCOPE_NR_OPS];
	struct slow_period period;
	struct usual_timing timing;
	double share_intervals, trip_intervals;
};

/* After each refresh, before failure_evaluate(). Sets conn->diagnosis->slow and
 * conn->diagnosis->stall_evidence. */
void slowness_evaluate(struct conn *conn, const struct ports *ports, uint64_t now);

/* It learns anew what is usual. */
void slowness_forget(struct conn *conn);
