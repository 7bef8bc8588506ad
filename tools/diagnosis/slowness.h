/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds that a connection is slower than usual, and whose fault that is. */
#pragma once

#include "tools/diagnosis/blame.h"
#include "tools/diagnosis/watches.h"

struct slowness {
	struct counters marks; /* the connection's totals at the last interval */
	struct port_gains port_marks;
	uint64_t interval_ns;
	double unsynced_bytes;
	bool has_usage[RDMASCOPE_NR_OPS]; /* in the interval at hand */
	struct slow_period period;
	struct usual_timing timing;
	double share_intervals, trip_intervals, finish_intervals;
};

void slowness_add_usage(struct conn *conn, const struct input *usage, uint64_t now);

/* After each refresh, before failure_evaluate(). Sets conn->diagnosis->slow. */
void slowness_evaluate(struct conn *conn, const struct ports *ports, uint64_t now);

/* It learns anew what is usual. */
void slowness_forget(struct conn *conn);

/* See diagnosis_resume(). */
void slowness_resume(struct conn *conn, uint64_t gap_ns);
