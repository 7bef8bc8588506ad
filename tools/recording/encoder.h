/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Puts a snapshot, and what is done to it, into lines of JSON. It remembers what a reader knows. */
#ifndef RECORDING_ENCODER_H
#define RECORDING_ENCODER_H

#include <stdio.h>

#include "tools/model/input/host.h"
#include "tools/recording/format.h"

struct encoder {
	struct snapshot *snapshot;
	FILE *out;
	struct snapshot clock; /* nothing else of this is used */
	struct stored_source sources[MAX_SOURCES];
	struct ports ports;
	struct known_labels *labels;
	/*
	 * Now, and as the last refresh ended, so that all of a user's connections get their turn
	 * together.
	 */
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
void encoder_put_host(const struct encoder *encoder, const struct host *host);
void encoder_add_update(struct encoder *encoder, const struct model_update *update);

void encoder_clear(struct encoder *encoder);

#endif
