/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The encoder's part for samples and events. */
#pragma once

#include "tools/recording/format.h"

struct encoded_conn {
	uint64_t id;
	struct sample next; /* the samples that have yet to be written, as one */
	bool is_waiting;    /* there is such a sample */
	/* What a reader knows: */
	bool is_known;
	struct conn_info info;
	struct conn_gauges gauges;
	size_t nr_error_counts;
	uint64_t incident_ns; /* when the incident was updated */
	UT_hash_handle hh;
};

void encoded_conn_add(struct encoded_conn *conn, const struct sample *sample);
/* Puts into @record what a reader does not know yet. Returns false if that is nothing. */
bool encoded_conn_write(struct encoded_conn *conn, const char *source, struct json_object *record);
/* The same for an opening, which has all of @whole. */
void encoded_conn_write_whole(struct encoded_conn *conn, const struct conn *whole,
			      bool with_diagnosis, struct json_object *record);

void put_paths(struct json_object *record, const struct paths *paths);
void put_labels(struct json_object *object, const struct labels *labels);
/* With its labels. The event's name is there even if it is the first of its kind. */
void put_event(struct json_object *record, const struct event *event);
