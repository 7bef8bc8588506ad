// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/recording/scan.h"

/* Any such number fits an int64_t. */
#define MAX_DIGITS 18

bool scan_text(const char **at, const char *text)
{
	const char *next = *at;

	for (; *text; text++)
		if (*next++ != *text)
			return false;
	*at = next;
	return true;
}

bool scan_number(const char **at, uint64_t *number)
{
	const char *start = *at, *next = start;
	uint64_t value = 0;

	for (; *next >= '0' && *next <= '9' && next < start + MAX_DIGITS; next++)
		value = 10 * value + (uint64_t)(*next - '0');
	*at = next;
	*number = value;
	return next > start && (*start != '0' || next == start + 1);
}

/* @before and @after are its neighbours. */
static bool scan_string(const char **at, const char *before, const char *text, const char *after)
{
	const char *next = *at;
	bool is_there =
		scan_text(&next, before) && scan_text(&next, text) && scan_text(&next, after);

	*at = is_there ? next : *at;
	return is_there;
}

int scan_word(const char **at, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (scan_string(at, "\"", names[i], "\""))
			return (int)i;
	return -1;
}

// NOLINTBEGIN(misc-no-recursion): no deeper than the tables nest
static bool scan_value(const char **at, const struct schema *schema, char *data);

static bool scan_fields(const char **at, const struct schema *fields, char *data, bool is_first)
{
	for (const struct schema *field = fields; field->name && **at != '}'; field++) {
		if (!scan_string(at, is_first ? "\"" : ",\"", field->name, "\":"))
			continue;
		if (!scan_value(at, field, data + field->offset))
			return false;
		is_first = false;
	}
	return true;
}

static bool scan_array(const char **at, const struct schema *schema, char *data)
{
	const struct schema *element = schema->parts;
	char end = schema->names ? '}' : ']';
	bool is_first = true;

	if (!scan_text(at, schema->names ? "{" : "["))
		return false;
	for (size_t i = 0; i * element->size < schema->size && **at != end; i++) {
		if (schema->names
			    ? !scan_string(at, is_first ? "\"" : ",\"", schema->names[i], "\":")
			    : !is_first && !scan_text(at, ","))
			continue;
		if (!scan_value(at, element, data + i * element->size))
			return false;
		is_first = false;
	}
	return scan_text(at, schema->names ? "}" : "]");
}

static bool scan_value(const char **at, const struct schema *schema, char *data)
{
	uint64_t number;

	if (schema->kind == SCHEMA_struct)
		return scan_text(at, "{") && scan_fields(at, schema->parts, data, true) &&
		       scan_text(at, "}");
	if (schema->kind == SCHEMA_array)
		return scan_array(at, schema, data);
	if ((schema->kind != SCHEMA_number && schema->kind != SCHEMA_total) ||
	    !scan_number(at, &number))
		return false;
	schema_take_number(schema, data, number);
	return true;
}
// NOLINTEND(misc-no-recursion)

bool scan_members(const char **at, const struct schema *fields, void *data)
{
	return scan_fields(at, fields, data, false);
}
