/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a source can see. Views leave the rest out, or show it as unknown; never as 0. */
#ifndef MODEL_KNOWS_H
#define MODEL_KNOWS_H

#include "bpf/lib/counters.h"
#include "tools/cli/base.h"

#define AS_FACT(name, ...) FACT_##name,
#define AS_STAGE_FACT(name, help) FACT_stage_##name,
#define AS_NOTHING(...)

enum fact {
	FACT_requests,
	FACT_ops, /* each request's op, bytes, latency and outcome */
	FACT_in_flight,
	FACT_age,
	FACT_credits,
	FACT_posts,
	FACT_signaling,
	FACT_completions,
	FACT_errors, /* error events, and map errors */
	FACT_alignment,
	/* clang-format off */
	RDMASCOPE_STAGES(AS_STAGE_FACT)
	COUNTERS(AS_FACT, AS_NOTHING)
	NR_FACTS
	/* clang-format on */
};

_Static_assert(NR_FACTS <= 64, "a set of facts is a uint64_t");

#define KNOWS(name) (1ULL << FACT_##name)

#define AS_OR_STAGE(name, help) | KNOWS(stage_##name)
#define KNOWS_STAGES (0 RDMASCOPE_STAGES(AS_OR_STAGE))

/* What any source with BPF programs sees. */
#define KNOWS_BASICS                                                                   \
	(KNOWS(requests) | KNOWS(ops) | KNOWS(in_flight) | KNOWS(age) | KNOWS(posts) | \
	 KNOWS(signaling) | KNOWS(completions) | KNOWS(errors))

static inline uint64_t knows_stage(enum rdmascope_stage stage)
{
#define AS_STAGE_BIT(name, help) KNOWS(stage_##name),
	static const uint64_t bits[] = { RDMASCOPE_STAGES(AS_STAGE_BIT) };

	return bits[stage];
}

#endif
