// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/text/json.h"

#include <math.h>

#include "tools/base/memory.h"
#include "tools/base/units.h"
#include "tools/model/input/names.h"
#include "tools/model/snapshot.h"

/* Beyond this a double no longer holds every whole number. */
#define MAX_EXACT 0x1p53

struct json_object *json_new(void)
{
	return must(json_object_new_object());
}

void json_put_text(struct json_object *object, const char *name, const char *text)
{
	json_object_object_add(object, name, text ? must(json_object_new_string(text)) : NULL);
}

void json_put_count(struct json_object *object, const char *name, uint64_t count)
{
	json_object_object_add(object, name, must(json_object_new_uint64(count)));
}

void json_put_digits(struct json_object *object, const char *name, const char *digits)
{
	json_object_object_add(object, name,
			       must(json_object_new_double_s(strtod(digits, NULL), digits)));
}

void json_put_number(struct json_object *object, const char *name, double number)
{
	char text[32];

	text_format(text, sizeof(text),
		    number == floor(number) && number < MAX_EXACT ? "%.0f" : "%.7g", number);
	if (isfinite(number))
		json_put_digits(object, name, text);
	else
		json_put_text(object, name, NULL);
}

void json_put_seconds(struct json_object *object, const char *name, uint64_t ns)
{
	char text[32];

	json_put_digits(object, name, format_seconds(text, ns));
}

void json_put_flag(struct json_object *object, const char *name, bool is_known, bool flag)
{
	json_object_object_add(object, name, is_known ? must(json_object_new_boolean(flag)) : NULL);
}

void json_put_time(struct json_object *object, uint64_t wall_ns)
{
	time_t seconds = (time_t)(wall_ns / NS_PER_S);
	char text[48];
	struct tm utc;

	strftime(text, sizeof(text), "%FT%T", gmtime_r(&seconds, &utc));
	text_append(text, sizeof(text), ".%06uZ", (unsigned int)(wall_ns % NS_PER_S / NS_PER_US));
	json_put_text(object, "time", text);
}

void json_put_connection(struct json_object *object, const struct conn *conn)
{
	json_put_text(object, "source", conn->source->name);
	json_put_text(object, "role", role_names[conn->key.role]);
	json_put_text(object, "conn", conn->key.name);
	json_put_number(object, "uid", conn->key.uid);
}

void json_put_port(struct json_object *object, const struct conn *conn)
{
	json_put_text(object, "device", *conn->device ? conn->device : NULL);
	json_put_number(object, "port", *conn->device ? (double)conn->port : NAN);
}

void json_put_labels(struct json_object *object, const struct labels *labels)
{
	for (int kind = 0; labels && kind < NR_LABELS; kind++)
		if (labels->texts[kind])
			json_put_text(object, label_names[kind], labels->texts[kind]);
	if (labels && labels->pid)
		json_put_count(object, "pid", labels->pid);
}

void json_print(FILE *out, struct json_object *object)
{
	fputs(must((char *)json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE)),
	      out);
	json_object_put(object);
}
