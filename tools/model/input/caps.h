/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a source can see. Views leave the rest out, or show it as unknown; never as 0. */
#pragma once

#include "bpf/abi/conn_stats.h"
#include "tools/base/base.h"

#define AS_CAP(name, ...) CAP_##name,
#define AS_STAGE_CAP(name, help) CAP_stage_##name,
#define AS_NOTHING(...)

/* clang-format off */
#define CAPS(X) \
	X(requests) \
	X(ops) /* of each request */ \
	X(bytes) \
	X(durations) /* their sum and number for each op, and so the mean */ \
	X(histogram) \
	X(failures) /* of requests */ \
	X(age) \
	X(posts) \
	X(signaling) \
	X(completions) \
	X(round_trip) /* and the age of the oldest Send that awaits its acknowledgement */ \
	X(thread_wait) \
	X(errors) /* as events: of requests, connects and disconnects */ \
	X(map_errors) \
	X(post_errors) \
	X(alignment) \
	X(async_events) \
	X(memlock) \
	X(disk_removals) \
	X(tenants) /* the process, cgroup and target of each request */ \
	/* These are no figures. They only name what a source has to do without. */ \
	X(causes) \
	X(idle_connections) \
	X(targets)

enum cap {
	CAPS(AS_CAP)
	RDMASCOPE_STAGES(AS_STAGE_CAP)
	COUNTERS(AS_CAP, AS_NOTHING)
	PLAIN_GAUGES(AS_CAP)
	NR_CAPS
};
/* clang-format on */

_Static_assert(NR_CAPS <= 64, "a set of capabilities is a uint64_t");

#define CAP(name) (1ULL << CAP_##name)

#define AS_OR_STAGE(name, help) | CAP(stage_##name)
#define CAPS_STAGES (0 RDMASCOPE_STAGES(AS_OR_STAGE))

/* What any source with BPF programs sees, and what it sees at level `full`. */
#define CAPS_REQUESTS                                                                              \
	(CAP(requests) | CAP(ops) | CAP(bytes) | CAP(durations) | CAP(histogram) | CAP(failures) | \
	 CAP(in_flight) | CAP(age) | CAP(errors))
#define CAPS_BASICS                                                                         \
	(CAPS_REQUESTS | CAP(posts) | CAP(signaling) | CAP(completions) | CAP(map_errors) | \
	 CAP(post_errors))

/* What it takes to see each error event. */
static inline uint64_t caps_for_event(enum event_kind kind)
{
	static const uint64_t bits[NR_ERROR_EVENTS] = {
		[EVENT_sgerr] = CAP(map_errors),
		[EVENT_maperr] = CAP(map_errors),
		[EVENT_post_error] = CAP(post_errors),
		[EVENT_wc_error] = CAP(completions),
		[EVENT_alignment_violation] = CAP(alignment),
		[EVENT_async_event] = CAP(async_events),
		[EVENT_memlock_error] = CAP(memlock),
		[EVENT_disk_removed] = CAP(disk_removals),
	};

	return CAP(errors) | bits[kind];
}

static inline uint64_t cap_for_stage(enum rdmascope_stage stage)
{
#define AS_STAGE_BIT(name, help) CAP(stage_##name),
	static const uint64_t bits[] = { RDMASCOPE_STAGES(AS_STAGE_BIT) };

	return bits[stage];
}
