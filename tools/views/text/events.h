/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* An event as one line of text, or of JSON. */
#pragma once

#include "tools/base/json.h"
#include "tools/model/snapshot.h"
#include "tools/views/text/table.h"

void event_print(const struct page *page, const struct snapshot *snapshot, const struct conn *conn,
		 const struct event *event);
/* Without the connection, for a page that is about it. */
void event_print_brief(const struct page *page, const struct snapshot *snapshot,
		       const struct conn *conn, const struct event *event);
void event_print_json(FILE *out, const struct snapshot *snapshot, const struct conn *conn,
		      const struct event *event);

/* "[mlx5_0:1]", or "[-]" while it is unknown */
struct text_buf port_text(const struct conn *conn);

/* "192.0.2.2->192.0.2.1:20049" */
struct text_buf path_text(const struct conn *conn);

/* "/srv/db on /dev/mapper/mpatha", or only its targets if no disk is mounted */
struct text_buf place_text(const struct conn *conn);

/* "up", "idle", "down", "given up" or "closed"; NULL while it is unknown */
const char *state_text(const struct conn *conn);

/* These put "source", "role", "conn" and "uid"; "device" and "port"; and the labels, if any. */
void json_put_connection(struct json_object *object, const struct conn *conn);
void json_put_port(struct json_object *object, const struct conn *conn);
void json_put_labels(struct json_object *object, const struct labels *labels);
