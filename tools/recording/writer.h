/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Writes to a store from a thread of its own, so that no disk can hold up the caller. */
#pragma once

#include "tools/base/base.h"

struct chunk {
	struct chunk *next;
	uint64_t queued_ns;
	uint64_t begins_segment_ns; /* Unix time; 0 if it goes on with the one at hand */
	char mark[96];		    /* a line for the segment's marks, or empty */
	char *text;
	size_t length;
};

/* Tells through @err whether the folder could be opened; 0 also if that takes long. */
struct writer *writer_start(const char *path, uint64_t keep_bytes, int *err);

/* Takes @chunk's text over. After an error, chunks are dropped until one begins a segment. */
void writer_add(struct writer *writer, const struct chunk *chunk);

/* Why the latest chunk was dropped, as a negative errno; or 0. -EBUSY means that the disk lags. */
int writer_error(struct writer *writer);
bool writer_hangs(struct writer *writer);
bool writer_is_idle(struct writer *writer);

/* How large the recording may grow: the size to keep, or less on a small disk. */
uint64_t writer_limit_bytes(struct writer *writer);

/* Waits a little for what is left. Returns as writer_error() does. */
int writer_stop(struct writer *writer);
