/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells a snapshot what the lines of a recording say, as its sources once did. */
#ifndef RECORDING_DECODER_H
#define RECORDING_DECODER_H

#include "tools/model/input/host.h"
#include "tools/recording/format.h"

struct decoder {
	struct snapshot *snapshot;
	struct redactor *redactor; /* or NULL */
	struct host host;	   /* with the facts of every segment so far */
	struct stored_source sources[MAX_SOURCES];
	struct ports new_ports; /* until their list is complete */
	struct numbered *conns, *labels;
};

/* Any but a segment's first and last lines. */
void decoder_add_line(struct decoder *decoder, enum record type, struct json_object *record);

/* For a segment that goes on from the one before, and for one that does not. */
void decoder_forget_labels(struct decoder *decoder);
void decoder_start_afresh(struct decoder *decoder, struct json_object *header);

void decoder_clear(struct decoder *decoder);

#endif
