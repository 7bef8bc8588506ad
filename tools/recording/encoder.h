/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Puts the input and the incidents into lines of JSON, leaving out what a reader knows. */
#pragma once

#include "tools/model/input/host.h"
#include "tools/recording/format.h"

struct encoder {
	const struct snapshot *snapshot; /* for the incidents, and for a segment's opening */
	FILE *out;
	/* The latest input of each kind that was written. */
	struct input clock;
	struct source_status sources[MAX_SOURCES];
	struct ports ports;
	struct encoded_conn *conns;
	struct known_labels *labels;
	/* Now; and as the last refresh ended, so that a user's connections take their turn
	 * together. */
	struct budget user_bytes, user_bytes_before;
	uint64_t nr_conns;
	bool has_new_paths; /* for the caller to clear */
};

/* A line is made with the first, and written and freed with the second. */
struct json_object *record_new(enum record type);
void encoder_put(const struct encoder *encoder, struct json_object *record);

/* Everything, for a reader that knows nothing. @header is the segment's first line. */
void encoder_begin_segment(struct encoder *encoder, struct json_object *header,
			   const struct host *host);
/* Writes the samples that have been waiting, and then the line @last. */
void encoder_end_segment(struct encoder *encoder, enum record last);
void encoder_put_host(const struct encoder *encoder, const struct host *host);
/* After the snapshot has had it. Returns false if a user's budget has no room for it. */
bool encoder_add(struct encoder *encoder, const struct input *input);

void encoder_clear(struct encoder *encoder);
