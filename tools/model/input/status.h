/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What is known of a source itself: whether it works, what it can see, and what it has lost. */
#ifndef MODEL_INPUT_STATUS_H
#define MODEL_INPUT_STATUS_H

#include "tools/model/input/caps.h"

enum source_state {
	SOURCE_FAILED, /* there may be something to see, and we cannot */
	SOURCE_ABSENT, /* there is nothing to see: its module is not loaded, or it is not needed */
	SOURCE_UP,
};

/* How deep a source sees. docs/sources.md says when each applies. */
#define LEVELS(X) X(full) X(outer) X(counters)

#define AS_LEVEL(name) LEVEL_##name,
enum level { LEVELS(AS_LEVEL) NR_LEVELS };

struct source_status {
	char name[32];
	char subject[96]; /* what it traces */
	uint64_t caps[RDMASCOPE_NR_ROLES];
	uint64_t optional_caps;	    /* round trips, where only some connections tell of them */
	const uint32_t *map_errors; /* ERROR_COUNT_KEY()s to export from the start; ends with 0 */
	bool sees_whole_host;	    /* it cannot tell one process's requests from another's */
	bool has_older_totals;	    /* they are the kernel's own, and start before the tool */
	enum source_state state;
	enum level level; /* while it is up */
	char reason[384]; /* why it is not up; or, if it is, what it misses */
	char hint[256];
	char warning[256]; /* about what it has seen */
	uint64_t lost[NR_LOSSES];
	size_t nr_conns;
};

/* Returns false, for a source's start to pass on. @hint may be NULL. */
bool source_fail(struct source_status *status, enum source_state state, const char *hint,
		 const char *reason_format, ...) PRINTF_LIKE(4);

#endif
