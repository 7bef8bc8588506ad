/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Turns the lines of a recording back into the input that the sources once produced. */
#pragma once

#include "tools/model/input/host.h"
#include "tools/recording/format.h"

struct decoder {
	struct snapshot *snapshot;
	struct redactor *redactor; /* or NULL */
	struct host host;	   /* with the facts of every segment so far */
	/* If it is set, it gets the input, and the recording's own incidents are passed over. */
	struct conn *(*diagnoser)(struct snapshot *snapshot, const struct input *input);
	bool resumes; /* it diagnoses, to rebuild that state, and also takes the stored incidents */
	bool diagnoses; /* in the segment at hand */
	/* The latest input of each kind, since a line has only what has changed. */
	struct input clock;
	struct source_status sources[MAX_SOURCES];
	struct ports ports, new_ports; /* the second until their list is complete */
	struct decoded_conn *conns;
	struct decoded_labels *labels;
};

/* Any but a segment's first and last lines. */
void decoder_add_line(struct decoder *decoder, enum record type, struct json_object *record);

/* A quick way for a line that has only counts. For any other it does nothing, and returns false. */
bool decoder_add_counts(struct decoder *decoder, const char *line);

/* For a segment that goes on from the one before, and for one that does not. */
void decoder_forget_labels(struct decoder *decoder);
void decoder_start_afresh(struct decoder *decoder, struct json_object *header);

void decoder_clear(struct decoder *decoder);
