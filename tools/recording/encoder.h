/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Puts the input and the incidents into lines of JSON, leaving out what a reader knows. */
#pragma once

#include "tools/model/input/host.h"
#include "tools/recording/encoder_usages.h"

struct encoder {
	const struct snapshot *snapshot; /* for the incidents, and for a segment's opening */
	FILE *out;
	bool has_budgets;   /* for what unprivileged users may add */
	bool has_diagnosis; /* its state is part of an opening */
	bool is_skipping;   /* the refresh at hand, so that the next one has its gains */
	/* The latest input of each kind that was written. */
	struct input clock;
	struct source_status sources[MAX_SOURCES];
	struct ports ports;
	struct encoded_conn *conns;
	struct usage_encoder usages;
	uint64_t settled_ns; /* the latest refresh that was written */
	/* Now; and as the last refresh ended, so that a user's connections take their turn
	 * together. */
	struct budget user_bytes, user_bytes_before;
	uint64_t nr_conns;
	bool has_new_paths; /* for the caller to clear */
};

/*
 * For a reader that knows nothing: everything but the breakdowns. @header is the first line, and
 * @host may be NULL. The caller ends the opening with the line `ready`.
 */
void encoder_put_opening(struct encoder *encoder, struct json_object *header,
			 const struct host *host);
/* Their totals, which replace any that a reader has. */
void encoder_put_breakdowns(struct encoder *encoder);
void encoder_put_cgroup_series(const struct encoder *encoder);
/* Writes the samples that have been waiting, and then the line @last. */
void encoder_end_segment(struct encoder *encoder, enum record last);
void encoder_put_host(const struct encoder *encoder, const struct host *host);
/* After the snapshot has had it. Returns false if a user's budget has no room for it. */
bool encoder_add(struct encoder *encoder, const struct input *input);

void encoder_clear(struct encoder *encoder);
