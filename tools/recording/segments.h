/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The files of a recording. */
#pragma once

#include "tools/base/base.h"

#define SEGMENT_SUFFIX ".jsonl.zst"
#define MARKS_SUFFIX ".marks"
#define LOCK_NAME "rdmascope.lock"
#define THINNING_NAME "rdmascope.thinning"

/* No segment goes on for longer. */
#define MAX_SEGMENT_NS (3600 * NS_PER_S)

/* Of text. The writer keeps well within this, and the reader refuses more. */
#define MAX_FRAME_BYTES (16 << 20)

struct segment {
	uint64_t number;   /* gives their order, whatever the clock did */
	uint64_t start_ns; /* Unix time, to the second */
};

struct segments {
	struct segment *all; /* by number */
	size_t count;
};

struct segment_name {
	char text[80];
};

struct segment_name segment_name(const struct segment *segment, const char *suffix);

/*
 * May a process hold the lock of @folder? This does not take the lock. A reader from the folder's
 * group cannot tell: if it could open the lock, it could also keep the service from starting.
 */
bool segments_have_writer(int folder);

/* Only files that have such a name. Returns 0 or a negative errno. */
int segments_list(struct segments *segments, int folder);
void segments_free(struct segments *segments);
