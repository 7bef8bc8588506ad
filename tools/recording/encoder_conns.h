/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The encoder's part for connections. */
#ifndef RECORDING_ENCODER_CONNS_H
#define RECORDING_ENCODER_CONNS_H

#include "tools/recording/format.h"

/* What a reader knows of a connection. It hangs on the connection's observer_priv. */
struct encoded_conn {
	uint64_t id;
	struct conn *conn; /* NULL until it has been encoded */
	bool is_behind;	   /* its news wait until its user has room in the recording */
};

/* Adds to @record what the reader does not know yet. Returns false if that is nothing. */
bool encoded_conn_update(struct encoded_conn *known, const struct conn *conn,
			 struct json_object *record);

/* For what the reader's model has done by itself. */
void encoded_conn_follow(struct encoded_conn *known, const struct conn *conn);
/* Does a reader know all of the connection that breakdowns_add() looks at? @known may be NULL. */
bool encoded_conn_is_current(const struct encoded_conn *known, const struct conn *conn);

void encoded_conn_forget(struct encoded_conn *known);

void put_conn_state(struct json_object *record, const struct conn *conn);
void put_labels(struct json_object *object, const struct labels *labels);

/* With its labels. The event's name is there even if it is the first of its kind. */
void put_event(struct json_object *record, const struct event *event);

#endif
