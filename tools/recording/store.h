/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A folder that is being recorded to. These may block, and return 0 or a negative errno. */
#pragma once

#include <zstd.h>

#include "tools/recording/segments.h"

struct store {
	const char *path;
	uint64_t keep_bytes;
	uint64_t limit_bytes;	/* that, or less if the disk has no room for it */
	uint64_t peak_bytes;	/* the most that the folder has held */
	int folder, lock, file; /* -1 while they are closed */
	struct segment segment;
	uint64_t room_bytes;	 /* before older segments have to go */
	uint64_t thinned_number; /* of the latest segment that we have tried to thin */
	ZSTD_CCtx *compressor;
};

struct store store_of(const char *path, uint64_t keep_bytes);

/* Makes the folder if need be. -EWOULDBLOCK means that another process records there. */
int store_open(struct store *store);
void store_close(struct store *store);

int store_begin_segment(struct store *store, uint64_t wall_ns);

/* @text is whole lines, and on the disk when this returns. After a failure, begin a new segment. */
int store_append(struct store *store, const char *text, size_t length);
int store_mark(struct store *store, const char *line);
