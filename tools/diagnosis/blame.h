/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Whose fault a slowdown is. docs/slowness.md has the reasoning. */
#pragma once

#include "tools/diagnosis/state.h"
#include "tools/model/input/port_symptoms.h"

/* Sums over the slow intervals of a connection, in which the earlier ones weigh less. */
struct slow_period {
	uint64_t start_ns;
	double seconds, requests;
	double duration_ns, excess_ns; /* in all, and beyond the usual */
	double stage_ns[RDMASCOPE_NR_STAGES];
	double trips, trip_ns;
	struct histogram trip_histogram; /* of weights, not of counts */
	struct port_gains port;
};

/* Of the same connection while it was well. Each is 0 if it is not known. */
struct usual_timing {
	double remote_share, trip_ns, finish_ns;
};

/* @port may be NULL. */
struct evidence blame_slowness(const struct slow_period *period, const struct usual_timing *usual,
			       const struct port *port);

/* Names the counter that leads among those which have risen since @since_ns. */
void evidence_cite(struct evidence *evidence, const struct port *port, enum counter_symptom symptom,
		   uint64_t since_ns);
