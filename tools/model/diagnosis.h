/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How bad trouble can be, whose fault a slowdown or a stall is, and what shows that. */
#ifndef MODEL_DIAGNOSIS_H
#define MODEL_DIAGNOSIS_H

#include "tools/base/base.h"

/* A scale, from the least to the worst. */
enum severity {
	SEVERITY_healthy,
	SEVERITY_recovered,
	SEVERITY_slowed,
	SEVERITY_unproven,
	SEVERITY_failing,
	SEVERITY_stuck,
	NR_SEVERITIES
};

static inline bool is_trouble(enum severity severity)
{
	return severity > SEVERITY_recovered;
}

enum blame { BLAME_nobody, BLAME_fabric, BLAME_peer, BLAME_host, NR_BLAMES };

/* clang-format off */
#define REASONS(X) \
	X(undecided, nobody) \
	X(peer_slow, peer) \
	X(fabric_slow, fabric) \
	X(fabric_loses, fabric) \
	X(fabric_paused, fabric) \
	X(host_queue, host) \
	X(host_finish, host) \
	X(unacknowledged, fabric) \
	X(acknowledged, peer) \
	X(nothing_resent, peer)
/* clang-format on */

#define AS_REASON(name, blame) REASON_##name,
enum reason { REASONS(AS_REASON) NR_REASONS };

/* Each figure is 0 if it has no bearing. */
struct diagnosis {
	enum reason reason;
	double trip_ns; /* the mean; in a stall, the age of the Send */
	double usual_trip_ns, slowest_trip_ns;
	double share; /* of the time: that the port was paused, or that requests spend in the stage
		       */
	char counter[48];      /* of the port, */
	uint64_t counter_gain; /* since it began to move */
};

static inline enum blame blame_for(enum reason reason)
{
#define AS_BLAME(name, blame) BLAME_##blame,
	static const enum blame blames[] = { REASONS(AS_BLAME) };

	return blames[reason];
}

#endif
