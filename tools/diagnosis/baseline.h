/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How long one kind of request usually takes on one connection, and whether it now takes longer. */
#pragma once

#include "tools/base/base.h"

#define BASELINE_LOADS 4

/* What a second or more of such requests was like. */
struct load {
	double latency_ns;  /* the mean */
	double size;	    /* of one, in bytes */
	double depth;	    /* requests of any kind in flight, while any was */
	double concurrency; /* bytes of other kinds in flight, likewise */
};

struct baseline {
	/* Loads that differ by a factor of two are learned apart. */
	struct usual {
		struct load load;
		double variance; /* of the latency's logarithm, from interval to interval */
		double seconds, intervals;
		uint64_t used_ns;
	} usuals[BASELINE_LOADS];
	double score; /* the evidence that it is slow */
	bool is_slow;
};

struct baseline_interval {
	struct load load;
	double requests, seconds;
	uint64_t now;
};

/* Returns the usual latency under such a load, if the interval was slow; or else 0. */
double baseline_update(struct baseline *baseline, const struct baseline_interval *interval);
