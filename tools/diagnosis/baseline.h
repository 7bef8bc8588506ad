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
	double in_flight;   /* at its end */
	double rate;	    /* of its own requests, each second */
	double busy;	    /* the share of the time in which any request was in flight */
};

struct baseline {
	/* Loads that differ by a factor of two are learned apart. */
	struct usual {
		struct load load, daily; /* the means of the last minutes, and of the last day */
		double variance;	 /* of the latency's logarithm, from interval to interval */
		/* Of the intervals: with the rate of the one before, and with another number in
		 * flight. */
		double steady_share, varying_share;
		double seconds, intervals;
		uint64_t used_ns;
	} usuals[BASELINE_LOADS];
	struct load previous;
	double score; /* the evidence that it is slow */
	bool is_slow;
};

struct baseline_interval {
	struct load load;
	double requests, seconds;
	double tolerance; /* a further factor by which its latency may vary */
	uint64_t now;
};

/* Both are 0 unless the interval was slow. */
struct expected {
	double learned_ns;
	double allowed_ns; /* which is more, if that was learned under a lighter load */
};

struct expected baseline_update(struct baseline *baseline,
				const struct baseline_interval *interval);
