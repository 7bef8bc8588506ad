/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Building and reading JSON with json-c. Every text is printable UTF-8 already. */
#pragma once

#include <json-c/json.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct json_object *json_new(void);
struct json_object *json_new_count(uint64_t count);

/* None of these copies @name. A NULL value or text, and a NAN, are unknown, and become null. */
void json_put(struct json_object *object, const char *name, struct json_object *value);
void json_put_text(struct json_object *object, const char *name, const char *text);
void json_put_count(struct json_object *object, const char *name, uint64_t count);
void json_put_number(struct json_object *object, const char *name, double number);
void json_put_digits(struct json_object *object, const char *name, const char *digits);
void json_put_seconds(struct json_object *object, const char *name, uint64_t ns);
void json_put_flag(struct json_object *object, const char *name, bool is_known, bool flag);
/* Returns it, empty. */
struct json_object *json_put_list(struct json_object *object, const char *name);
/* In RFC 3339 and UTC. 0 is unknown. */
void json_put_time(struct json_object *object, const char *name, uint64_t wall_ns);

/* Prints it without a line break, and frees it. */
void json_print(FILE *out, struct json_object *object);

/* These give NULL, "" or 0 for what is missing or has another type. */
struct json_object *json_member(struct json_object *object, const char *name, enum json_type type);
const char *json_text(struct json_object *object, const char *name);
uint64_t json_count(struct json_object *object, const char *name);
size_t json_length(struct json_object *list);
