/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the views that print JSON share. Every text is printable UTF-8 already. */
#ifndef VIEWS_TEXT_JSON_H
#define VIEWS_TEXT_JSON_H

#include <json.h>
#include <stdio.h>

#include "tools/model/conn.h"

struct json_object *json_new(void);

/* A NULL text and a NAN are unknown, and become null. */
void json_put_text(struct json_object *object, const char *name, const char *text);
void json_put_number(struct json_object *object, const char *name, double number);
void json_put_count(struct json_object *object, const char *name, uint64_t count);
void json_put_digits(struct json_object *object, const char *name, const char *digits);
void json_put_seconds(struct json_object *object, const char *name, uint64_t ns);
void json_put_flag(struct json_object *object, const char *name, bool is_known, bool flag);

/* "time", in RFC 3339 and UTC. */
void json_put_time(struct json_object *object, uint64_t wall_ns);

/* "source", "role" and "conn"; "device" and "port". */
void json_put_connection(struct json_object *object, const struct conn *conn);
void json_put_port(struct json_object *object, const struct conn *conn);

/* "pid", and those of @labels that are known. It may be NULL. */
void json_put_labels(struct json_object *object, const struct labels *labels);

/* Prints it without a line break, and frees it. */
void json_print(FILE *out, struct json_object *object);

#endif
