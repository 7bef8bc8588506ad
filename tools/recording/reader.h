/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads the lines of one segment, which may hold anything. */
#pragma once

#include <json.h>
#include <zstd.h>

#include "tools/base/base.h"

struct reader {
	char *file; /* all of it */
	size_t size, at;
	char *frame;
	size_t frame_size, frame_at, line_length;
	uint64_t unpacked;
	ZSTD_DCtx *decompressor;
	struct json_tokener *tokener;
	const char *damage; /* why it has stopped early, or NULL */
};

/* Takes @bytes over. */
void reader_open_bytes(struct reader *reader, char *bytes, size_t size);
void reader_open(struct reader *reader, int folder, const char *name);
void reader_close(struct reader *reader);

/* For json_object_put(); or NULL at the end. A frame counts only if all of it is sound. */
struct json_object *reader_next(struct reader *reader);

/* The same line as text, which ends with its line break; or NULL. It stays until it is skipped. */
const char *reader_peek(struct reader *reader);
void reader_skip(struct reader *reader);
