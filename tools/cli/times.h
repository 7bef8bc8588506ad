/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Points in time, as people type them and read them. Each number is Unix time in nanoseconds. */
#pragma once

#include "tools/cli/args.h"

struct typed_time {
	enum { TIME_NOT_GIVEN, TIME_EXACT, TIME_OF_ANY_DAY } kind;
	uint64_t ns; /* for the last kind, since midnight */
};

extern const struct arg_type arg_time; /* struct typed_time */

/*
 * Finds the days that a person means, in a recording from @first_ns to @last_ns. Where no time is
 * given, the period begins at 0 or ends at UINT64_MAX.
 */
struct period typed_period_within(const struct typed_time *from, const struct typed_time *to,
				  uint64_t first_ns, uint64_t last_ns);

struct date_text {
	char text[32];
};

/* Local time: 2026-12-25 03:00:00 */
struct date_text date_text(uint64_t ns);

struct clock_text {
	char text[16];
};

/* Local time of day: 12:34:56, or 12:34:56.789. */
struct clock_text clock_text(uint64_t wall_ns, bool with_ms);
