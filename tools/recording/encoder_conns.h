/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The scribe's part for rows. */
#ifndef RECORDING_ENCODER_CONNS_H
#define RECORDING_ENCODER_CONNS_H

#include "tools/recording/format.h"

/* What a reader knows of a row. It hangs on the row's observers_own. */
struct known_row {
	uint64_t id;
	struct row *row; /* NULL before it has been told */
	bool is_behind;	 /* its news wait until its user has room in the recording */
};

/* Adds to @record what the reader does not know yet. Returns false if that is nothing. */
bool known_row_catch_up(struct known_row *known, const struct row *row, struct json_object *record);

/* For what the reader's model has done by itself. */
void known_row_follow(struct known_row *known, const struct row *row);
/* Does a reader know all of the row that shares_add() looks at? @known may be NULL. */
bool known_row_can_take_shares(const struct known_row *known, const struct row *row);

void known_row_forget(struct known_row *known);

void put_row_state(struct json_object *record, const struct row *row);
void put_labels(struct json_object *object, const struct labels *labels);

/* With its labels. The event's name is there even if it is the first of its kind. */
void put_event(struct json_object *record, const struct event *event);

#endif
