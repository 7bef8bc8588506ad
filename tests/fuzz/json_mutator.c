// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "json_mutator.h"

#include <stdlib.h>
#include <string.h>

#include "tools/recording/format.h"

#define MAX_OBJECTS 4096

static unsigned int random_state;

static size_t below(size_t bound)
{
	return rand_r(&random_state) % bound;
}

/* The tables that describe an object, by the line's type or by the key under which it stands. */
static const struct place {
	const char *key;
	const struct schema *fields;
} places[] = {
	{ "segment", clock_fields },
	{ "segment", snapshot_state },
	{ "begin", clock_fields },
	{ "host", host_fields },
	{ "facts", fact_fields },
	{ "source", source_fields },
	{ "conn", info_fields },
	{ "conn", gauge_fields },
	{ "conn", gains_fields },
	{ "incident", incident_fields },
	{ "watches", watch_state },
	{ "conn", stalled_gauge_fields },
	{ "model", conn_state },
	{ "model", diagnosis_state },
	{ "baseline", slowness_state },
	{ "tallies", error_count_fields },
	{ "paths", path_fields },
	{ "labels", labels_fields },
	{ "stalled", labels_fields },
	{ "share", usage_fields },
	{ "sum", sums_state },
	{ "event", raw_event_fields },
	{ "past", raw_event_fields },
	{ "past", suppressed_state },
	{ "note", stall_fields },
	{ "port", port_fields },
	{ "counters", counter_fields_of_port },
	{ "counters", counter_state },
};

static struct json_object *edge_number(void)
{
	static const int64_t edges[] = { 0,	1,	    2,		-1,	   255,
					 65535, UINT32_MAX, 3000000000, INT64_MAX, INT64_MIN };

	return json_object_new_int64(edges[below(ARRAY_SIZE(edges))]);
}

// NOLINTBEGIN(misc-no-recursion): no deeper than the tables and the lines nest
static struct json_object *value_for(const struct schema *schema);

/* About two of them, so that two flags often meet. */
static void set_some_fields(struct json_object *object, const struct schema *fields)
{
	size_t count = 0;

	while (fields[count].name)
		count++;
	for (size_t i = 0; i < count; i++)
		if (below(count) < 2)
			json_object_object_add(object, fields[i].name, value_for(&fields[i]));
}

static struct json_object *value_for(const struct schema *schema)
{
	struct json_object *value;

	switch (schema->kind) {
	case SCHEMA_flag:
		return json_object_new_boolean(below(4) != 0);
	case SCHEMA_real:
		return json_object_new_double(below(2) ? -1e300 : 1e300);
	case SCHEMA_text:
		return json_object_new_string(below(2) ? "" : "\033<a>/b,c\t");
	case SCHEMA_word:
		return json_object_new_string(schema->names[below(schema->count)]);
	case SCHEMA_set:
		value = json_object_new_array();
		for (size_t i = 0; i < schema->count; i++)
			if (below(4))
				json_object_array_add(value,
						      json_object_new_string(schema->names[i]));
		return value;
	case SCHEMA_array:
		value = schema->names ? json_object_new_object() : json_object_new_array();
		if (schema->names)
			json_object_object_add(
				value, schema->names[below(schema->size / schema->parts->size)],
				value_for(schema->parts));
		else
			json_object_array_put_idx(value, below(32), value_for(schema->parts));
		return value;
	case SCHEMA_struct:
		set_some_fields(value = json_object_new_object(), schema->parts);
		return value;
	default:
		return edge_number();
	}
}

struct sites {
	struct site {
		struct json_object *object;
		const struct schema *fields;
	} all[MAX_OBJECTS];
	size_t count;
};

/* Each kind of object is as likely to be chosen as any other, however seldom it stands. */
static void find_sites(struct sites *sites, const struct place *place, const char *key,
		       struct json_object *value)
{
	for (size_t i = 0; i < json_length(value); i++)
		find_sites(sites, place, key, json_object_array_get_idx(value, i));
	if (!json_object_is_type(value, json_type_object))
		return;
	if (!strcmp(key, place->key) && sites->count < MAX_OBJECTS)
		sites->all[sites->count++] = (struct site){ value, place->fields };
	json_object_object_foreach(value, inner_key, inner)
		find_sites(sites, place, inner_key, inner);
}
// NOLINTEND(misc-no-recursion)

static void change_fields(struct json_object *lines)
{
	const struct place *place = &places[below(ARRAY_SIZE(places))];
	static struct sites sites;

	sites.count = 0;
	for (size_t i = 0; i < json_length(lines); i++) {
		struct json_object *line = json_object_array_get_idx(lines, i);

		find_sites(&sites, place, json_text(line, "type"), line);
	}
	if (sites.count) {
		const struct site *site = &sites.all[below(sites.count)];

		set_some_fields(site->object, site->fields);
	}
}

/* A line gets another type, goes, or stands in the place of another. */
static void change_line(struct json_object *lines)
{
	size_t at = below(json_length(lines));
	struct json_object *line = json_object_array_get_idx(lines, at), *copy = NULL;

	if (!below(3) && json_object_is_type(line, json_type_object))
		json_object_object_add(line, "type",
				       json_object_new_string(record_names[below(NR_RECORDS)]));
	else if (below(2))
		json_object_array_del_idx(lines, at, 1);
	else if (!json_object_deep_copy(line, &copy, NULL))
		json_object_array_put_idx(lines, below(json_length(lines) + 1), copy);
}

static struct json_object *parse_lines(const char *data, size_t size)
{
	struct json_object *lines = json_object_new_array(), *line;
	char *text = strndup(data, size), *rest = text;

	while (rest && (line = json_tokener_parse(strsep(&rest, "\n"))))
		json_object_array_add(lines, line);
	free(text);
	return lines;
}

size_t json_lines_mutate(char *data, size_t size, size_t room, unsigned int seed)
{
	struct json_object *lines = parse_lines(data, size);
	size_t length = 0;

	random_state = seed;
	if (json_length(lines))
		(below(4) ? change_fields : change_line)(lines);
	for (size_t i = 0; i < json_length(lines); i++) {
		size_t more;
		const char *text = json_object_to_json_string_length(
			json_object_array_get_idx(lines, i), JSON_C_TO_STRING_NOSLASHESCAPE, &more);

		if (length + more >= room)
			break;
		*(char *)mempcpy(data + length, text, more) = '\n';
		length += more + 1;
	}
	json_object_put(lines);
	return length;
}
