/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a source can see. Views leave the rest out, or show it as unknown; never as 0. */
#ifndef MODEL_CAPS_H
#define MODEL_CAPS_H

#include "bpf/abi/counters.h"
#include "tools/base/base.h"

#define AS_FACT(name, ...) FACT_##name,
#define AS_STAGE_FACT(name, help) FACT_stage_##name,
#define AS_NOTHING(...)

/* clang-format off */
#define FACTS(X) \
	X(requests) \
	X(ops) /* of each request */ \
	X(bytes) \
	X(durations) /* their sum and number for each op, and so the mean */ \
	X(histogram) \
	X(failures) /* of requests */ \
	X(in_flight) \
	X(age) \
	X(credits) \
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
	X(tenants) /* the process, cgroup and target of each request */ \
	/* These are no figures. They only name what a source has to do without. */ \
	X(causes) \
	X(idle_connections) \
	X(targets)

enum fact {
	FACTS(AS_FACT)
	RDMASCOPE_STAGES(AS_STAGE_FACT)
	COUNTERS(AS_FACT, AS_NOTHING)
	NR_FACTS
};
/* clang-format on */

_Static_assert(NR_FACTS <= 64, "a set of facts is a uint64_t");

#define KNOWS(name) (1ULL << FACT_##name)

#define AS_OR_STAGE(name, help) | KNOWS(stage_##name)
#define KNOWS_STAGES (0 RDMASCOPE_STAGES(AS_OR_STAGE))

/* What any source with BPF programs sees, and what it sees at level `full`. */
#define KNOWS_REQUESTS                                                                       \
	(KNOWS(requests) | KNOWS(ops) | KNOWS(bytes) | KNOWS(durations) | KNOWS(histogram) | \
	 KNOWS(failures) | KNOWS(in_flight) | KNOWS(age) | KNOWS(errors))
#define KNOWS_BASICS                                                             \
	(KNOWS_REQUESTS | KNOWS(posts) | KNOWS(signaling) | KNOWS(completions) | \
	 KNOWS(map_errors) | KNOWS(post_errors))

/* What it takes to see each error event. */
static inline uint64_t knows_event(enum event_kind kind)
{
	static const uint64_t bits[NR_ERROR_EVENTS] = {
		[EVENT_sgerr] = KNOWS(map_errors),
		[EVENT_maperr] = KNOWS(map_errors),
		[EVENT_post_error] = KNOWS(post_errors),
		[EVENT_wc_error] = KNOWS(completions),
		[EVENT_alignment_violation] = KNOWS(alignment),
		[EVENT_async_event] = KNOWS(async_events),
		[EVENT_memlock_error] = KNOWS(memlock),
	};

	return KNOWS(errors) | bits[kind];
}

static inline uint64_t knows_stage(enum rdmascope_stage stage)
{
#define AS_STAGE_BIT(name, help) KNOWS(stage_##name),
	static const uint64_t bits[] = { RDMASCOPE_STAGES(AS_STAGE_BIT) };

	return bits[stage];
}

#endif
