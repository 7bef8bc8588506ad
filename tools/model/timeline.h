/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Where a snapshot comes from, and where a replay stands in its recording. Times are Unix time. */
#pragma once

#include "tools/base/base.h"

#define TIMELINE_CELLS 1024

enum feed_kind { FEED_OF_host, FEED_OF_service, FEED_OF_recording };

/* As the JSON of `top` and `status` has it. */
static inline const char *feed_kind_name(enum feed_kind kind)
{
	return (const char *[]){ "own", "service", "replay" }[kind];
}

enum moment { MOMENT_unrecorded, MOMENT_calm, MOMENT_troubled };

/* Where a key wants a replay to go. */
enum move { MOVE_none, MOVE_step, MOVE_leap, MOVE_incident, MOVE_to_now };

struct timeline {
	uint64_t first_ns, last_ns;
	uint8_t cells[TIMELINE_CELLS]; /* the worst enum moment in each */
	bool is_playing;
};

/* Which of @count equal parts has @time_ns, or is nearest to it. */
static inline size_t timeline_part(uint64_t first_ns, uint64_t last_ns, uint64_t time_ns,
				   size_t count)
{
	if (time_ns >= last_ns)
		return count - 1;
	if (time_ns <= first_ns)
		return 0;
	return (size_t)((unsigned __int128)(time_ns - first_ns) * count / (last_ns - first_ns));
}
