// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/recording/schema.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/base/units.h"

/* Any more, and a view could not turn it into a number of nanoseconds. */
#define MAX_REAL 1e19

static int index_of(const char *word, const char *const *names, size_t count)
{
	for (size_t i = 0; word && i < count; i++)
		if (!strcmp(word, names[i]))
			return (int)i;
	return -1;
}

int word_in(struct json_object *object, const char *key, const char *const *names, size_t count)
{
	return index_of(json_text(object, key), names, count);
}

/* Returns false, and does nothing, if @change is NULL. */
static bool put_change(struct json_object *object, const char *name, struct json_object *change)
{
	if (change)
		json_put(object, name, change);
	return change;
}

static struct json_object *gain_of(int64_t gain)
{
	return gain < 0 ? must(json_object_new_int64(gain)) : json_new_count(gain);
}

static uint64_t load(const struct schema *schema, const void *data)
{
	switch (schema->size) {
	case sizeof(uint8_t):
		return *(const uint8_t *)data;
	case sizeof(uint16_t):
		return *(const uint16_t *)data;
	case sizeof(uint32_t):
		return *(const uint32_t *)data;
	default:
		return *(const uint64_t __attribute__((may_alias)) *)data;
	}
}

static void store(const struct schema *schema, void *data, uint64_t value)
{
	switch (schema->size) {
	case sizeof(uint8_t):
		*(uint8_t *)data = value;
		break;
	case sizeof(uint16_t):
		*(uint16_t *)data = value;
		break;
	case sizeof(uint32_t):
		*(uint32_t *)data = value;
		break;
	default:
		memcpy(data, &value, sizeof(value));
	}
}

static struct json_object *set_of(const struct schema *schema, uint64_t bits)
{
	struct json_object *list = must(json_object_new_array());

	for (size_t i = 0; i < schema->count; i++)
		if (bits >> i & 1)
			json_object_array_add(list, must(json_object_new_string(schema->names[i])));
	return list;
}

// NOLINTBEGIN(misc-no-recursion): no deeper than the tables nest
static struct json_object *change_of(const struct schema *schema, const char *before,
				     const char *now);

/* In a list, an unchanged element is a gain of 0 or else null. Those at the end are left out. */
static struct json_object *change_of_array(const struct schema *schema, const char *before,
					   const char *now)
{
	struct json_object *all =
		must(schema->names ? json_object_new_object() : json_object_new_array());
	const struct schema *element = schema->parts;

	for (size_t i = 0, at = 0; at < schema->size; i++, at += element->size) {
		struct json_object *change = change_of(element, before + at, now + at);

		if (schema->names)
			put_change(all, schema->names[i], change);
		else if (change)
			json_object_array_put_idx(all, i, change);
		else if (element->kind == SCHEMA_total &&
			 memcmp(before + at, now + at, schema->size - at) != 0)
			json_object_array_put_idx(all, i, json_new_count(0));
	}
	return all;
}

static struct json_object *change_of_struct(const struct schema *schema, const char *before,
					    const char *now)
{
	struct json_object *object = json_new();

	if (schema_write(object, schema->parts, before, now))
		return object;
	json_object_put(object);
	return NULL;
}

static bool is_same(const struct schema *schema, const char *before, const char *now)
{
	return schema->kind == SCHEMA_text ? !strcmp(before, now)
					   : !memcmp(before, now, schema->size);
}

/* NULL if there is none. */
static struct json_object *change_of(const struct schema *schema, const char *before,
				     const char *now)
{
	if (is_same(schema, before, now))
		return NULL;
	switch (schema->kind) {
	case SCHEMA_number:
		return json_new_count(load(schema, now));
	case SCHEMA_total:
		return gain_of((int64_t)(load(schema, now) - load(schema, before)));
	case SCHEMA_flag:
		return must(json_object_new_boolean(load(schema, now) != 0));
	case SCHEMA_real:
		return isfinite(*(const double *)now)
			       ? must(json_object_new_double(*(const double *)now))
			       : NULL;
	case SCHEMA_text:
		return must(json_object_new_string(now));
	case SCHEMA_word:
		return must(
			json_object_new_string(schema->names[load(schema, now) % schema->count]));
	case SCHEMA_set:
		return set_of(schema, load(schema, now));
	case SCHEMA_array:
		return change_of_array(schema, before, now);
	default:
		return change_of_struct(schema, before, now);
	}
}

bool schema_write(struct json_object *object, const struct schema *fields, const void *before,
		  const void *now)
{
	bool differs = false;

	for (const struct schema *field = fields; field->name; field++)
		differs |= put_change(object, field->name,
				      change_of(field, (const char *)before + field->offset,
						(const char *)now + field->offset));
	return differs;
}

static void read_value(struct json_object *value, const struct schema *schema, char *data,
		       struct redactor *redactor);

static void read_array(struct json_object *all, const struct schema *schema, char *data,
		       struct redactor *redactor)
{
	size_t count = schema->size / schema->parts->size;

	for (size_t i = 0; i < (schema->names ? count : MIN(count, json_length(all))); i++)
		read_value(schema->names ? json_object_object_get(all, schema->names[i])
					 : json_object_array_get_idx(all, i),
			   schema->parts, data + i * schema->parts->size, redactor);
}

static int word_of(struct json_object *value, const struct schema *schema)
{
	return json_object_is_type(value, json_type_string)
		       ? index_of(json_object_get_string(value), schema->names, schema->count)
		       : -1;
}

static uint64_t bits_of(struct json_object *list, const struct schema *schema)
{
	uint64_t bits = 0;

	for (size_t i = 0; i < json_length(list); i++) {
		int bit = word_of(json_object_array_get_idx(list, i), schema);

		bits |= bit < 0 ? 0 : 1ULL << bit;
	}
	return bits;
}

void schema_take_number(const struct schema *schema, void *data, uint64_t number)
{
	store(schema, data,
	      schema->kind == SCHEMA_total ? load(schema, data) + number
					   : MIN(number, schema->most ?: UINT64_MAX));
}

static void read_scalar(struct json_object *value, const struct schema *schema, char *data)
{
	struct json_object *whole = json_object_is_type(value, json_type_int) ? value : NULL;

	if (schema->kind == SCHEMA_number)
		schema_take_number(schema, data, json_object_get_uint64(whole));
	else if (schema->kind == SCHEMA_total)
		schema_take_number(schema, data, (uint64_t)json_object_get_int64(whole));
	else if (schema->kind == SCHEMA_flag)
		store(schema, data, json_object_get_boolean(value) != 0);
	else if (schema->kind == SCHEMA_real)
		*(double *)data = fmin(fmax(json_object_get_double(value), -MAX_REAL), MAX_REAL);
	else if (schema->kind == SCHEMA_word)
		store(schema, data, MAX(word_of(value, schema), 0));
	else
		store(schema, data, bits_of(value, schema));
}

static void read_value(struct json_object *value, const struct schema *schema, char *data,
		       struct redactor *redactor)
{
	if (!value)
		return;
	if (schema->kind == SCHEMA_struct) {
		schema_read(value, schema->parts, data, redactor);
	} else if (schema->kind == SCHEMA_array) {
		read_array(value, schema, data, redactor);
	} else if (schema->kind != SCHEMA_text) {
		read_scalar(value, schema, data);
	} else if (json_object_is_type(value, json_type_string)) {
		text_sanitize(data, schema->size, json_object_get_string(value), SIZE_MAX);
		redact(redactor, schema->privacy, data, schema->size);
	}
}

void schema_read(struct json_object *object, const struct schema *fields, void *data,
		 struct redactor *redactor)
{
	for (const struct schema *field = fields; field->name; field++)
		read_value(json_object_object_get(object, field->name), field,
			   (char *)data + field->offset, redactor);
}
// NOLINTEND(misc-no-recursion)
