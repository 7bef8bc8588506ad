// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/base/json.h"

#include <math.h>

#include "tools/base/memory.h"
#include "tools/base/units.h"

/* Beyond this a double no longer holds every whole number. */
#define MAX_EXACT 0x1p53

struct json_object *json_new(void)
{
	return must(json_object_new_object());
}

/* json-c's own way is printf(), which is slow. */
static int format_number(struct json_object *number, struct printbuf *out, int level, int flags)
{
	char text[DIGITS_SIZE];

	return printbuf_memappend(
		out, text, (int)(format_digits(text, json_object_get_uint64(number)) - text));
}

struct json_object *json_new_count(uint64_t count)
{
	struct json_object *number = must(json_object_new_uint64(count));

	json_object_set_serializer(number, format_number, NULL, NULL);
	return number;
}

void json_put(struct json_object *object, const char *name, struct json_object *value)
{
	json_object_object_add_ex(object, name, value, JSON_C_OBJECT_ADD_CONSTANT_KEY);
}

void json_put_text(struct json_object *object, const char *name, const char *text)
{
	json_put(object, name, text ? must(json_object_new_string(text)) : NULL);
}

void json_put_count(struct json_object *object, const char *name, uint64_t count)
{
	json_put(object, name, json_new_count(count));
}

void json_put_digits(struct json_object *object, const char *name, const char *digits)
{
	json_put(object, name, must(json_object_new_double_s(strtod(digits, NULL), digits)));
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
	json_put(object, name, is_known ? must(json_object_new_boolean(flag)) : NULL);
}

struct json_object *json_put_list(struct json_object *object, const char *name)
{
	struct json_object *list = must(json_object_new_array());

	json_put(object, name, list);
	return list;
}

void json_put_time(struct json_object *object, const char *name, uint64_t wall_ns)
{
	time_t seconds = (time_t)(wall_ns / NS_PER_S);
	char text[48];
	struct tm utc;

	strftime(text, sizeof(text), "%FT%T", gmtime_r(&seconds, &utc));
	text_append(text, sizeof(text), ".%06uZ", (unsigned int)(wall_ns % NS_PER_S / NS_PER_US));
	json_put_text(object, name, wall_ns ? text : NULL);
}

void json_print(FILE *out, struct json_object *object)
{
	fputs(must((char *)json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE)),
	      out);
	json_object_put(object);
}

struct json_object *json_member(struct json_object *object, const char *name, enum json_type type)
{
	struct json_object *member = json_object_object_get(object, name);

	return json_object_is_type(member, type) ? member : NULL;
}

const char *json_text(struct json_object *object, const char *name)
{
	struct json_object *text = json_member(object, name, json_type_string);

	return text ? json_object_get_string(text) : "";
}

uint64_t json_count(struct json_object *object, const char *name)
{
	return json_object_get_uint64(json_member(object, name, json_type_int));
}

size_t json_length(struct json_object *list)
{
	return json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
}
