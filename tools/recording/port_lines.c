// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/recording/port_lines.h"

#include <math.h>

#include "tools/base/memory.h"

static struct json_object *counter_news(const struct port_counter *known,
					const struct port_counter *counter, bool with_state)
{
	struct json_object *object = json_new();

	json_put_text(object, "name", counter->name);
	if (counter->origin)
		json_put_count(object, "origin", counter->origin);
	if (with_state)
		schema_write(object, counter_state, nothing, counter);
	if (schema_write(object, counter_fields_of_port, known ? known : nothing, counter) ||
	    !known)
		return object;
	json_object_put(object);
	return NULL;
}

/* A port's counters keep their places, and go only all at once. */
void port_line_write(struct json_object *record, const struct ports *before,
		     const struct port *port, bool with_state)
{
	const struct port *known = ports_find(before, port->device, port->number);
	struct json_object *list = must(json_object_new_array());

	if (known && known->nr_counters > port->nr_counters)
		known = NULL;
	json_put_text(record, "device", port->device);
	json_put_count(record, "number", port->number);
	if (!known)
		json_put_flag(record, "is_new", true, true);
	schema_write(record, port_fields, known ? known : nothing, port);
	for (size_t i = 0; i < port->nr_counters; i++) {
		struct json_object *news =
			counter_news(known && i < known->nr_counters ? &known->counters[i] : NULL,
				     &port->counters[i], with_state);

		if (news)
			json_object_array_add(list, news);
	}
	json_put(record, "counters", list);
}

/* What a reading has found, until it is passed to the model. */
struct reading {
	uint64_t count;
	bool is_news, is_state;
};

static void decode_counter(struct port *port, struct json_object *object, struct reading *readings)
{
	const struct counter_type type = { .name = json_text(object, "name") };
	struct port_counter *counter = port_counter(port, &type, (int)json_count(object, "origin"));
	uint64_t before;

	if (!counter)
		return;
	before = counter->count;
	schema_read(object, counter_fields_of_port, counter, NULL);
	schema_read(object, counter_state, counter, NULL);
	readings[counter - port->counters] = (struct reading){
		.count = counter->count, .is_news = true, .is_state = json_count(object, "read_ns")
	};
	if (!json_count(object, "read_ns"))
		counter->count = before;
}

/* A counter that is known and not listed was read, and had not moved. */
static void update_counter(const struct port *port, struct port_counter *counter,
			   const struct reading *reading)
{
	uint64_t count = reading->is_news ? reading->count : counter->count;
	bool saturated = counter->saturated;

	if (counter->known && !reading->is_state)
		port_update(port, counter, count, 0);
	counter->count = count;
	counter->saturated = saturated;
	if (saturated || reading->is_state)
		counter->rate = NAN;
}

static void decode_counters(struct port *port, struct json_object *list)
{
	struct reading *readings = must(calloc(MAX_PORT_COUNTERS, sizeof(*readings)));

	for (size_t i = 0; i < json_length(list); i++)
		decode_counter(port, json_object_array_get_idx(list, i), readings);
	for (size_t i = 0; i < port->nr_counters; i++)
		update_counter(port, &port->counters[i], &readings[i]);
	free(readings);
}

void port_line_read(struct ports *ports, const struct ports *before, struct json_object *record,
		    struct redactor *redactor)
{
	uint32_t number = json_count(record, "number");
	char device[sizeof(ports->all->device)];
	struct port *port, *old;

	text_sanitize(device, sizeof(device), json_text(record, "device"), SIZE_MAX);
	redact(redactor, PRIVACY_device, device, sizeof(device));
	port = ports_find(ports, device, number) ? NULL : ports_add(ports, device, number);
	if (!port)
		return;
	old = json_member(record, "is_new", json_type_boolean) ? NULL
							       : ports_find(before, device, number);
	if (old) {
		*port = *old;
		old->counters = NULL;
		old->nr_counters = 0;
	}
	schema_read(record, port_fields, port, redactor);
	decode_counters(port, json_member(record, "counters", json_type_array));
}
