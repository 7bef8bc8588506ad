// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/recording/decoder_ports.h"

#include <math.h>

#include "tools/base/memory.h"

/* What a reading has found, until it is passed to the model. */
struct reading {
	uint64_t count;
	bool is_news, is_state;
};

static void decode_counter(struct port *port, struct json_object *object, struct reading *readings)
{
	const struct counter_type type = { .name = text_in(object, "name") };
	struct port_counter *counter = port_counter(port, &type, (int)number_in(object, "origin"));
	uint64_t before;

	if (!counter)
		return;
	before = counter->count;
	schema_read(object, counter_fields_of_port, counter, NULL);
	schema_read(object, counter_state, counter, NULL);
	readings[counter - port->counters] = (struct reading){
		.count = counter->count, .is_news = true, .is_state = number_in(object, "read_ns")
	};
	if (!number_in(object, "read_ns"))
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

	for (size_t i = 0; i < length_of(list); i++)
		decode_counter(port, json_object_array_get_idx(list, i), readings);
	for (size_t i = 0; i < port->nr_counters; i++)
		update_counter(port, &port->counters[i], &readings[i]);
	free(readings);
}

void tell_port(struct ports *ports, const struct ports *before, struct json_object *record,
	       struct redactor *redactor)
{
	uint32_t number = number_in(record, "number");
	char device[sizeof(ports->all->device)];
	struct port *port, *old;

	text_sanitize(device, sizeof(device), text_in(record, "device"), SIZE_MAX);
	redact(redactor, PRIVACY_device, device, sizeof(device));
	port = ports_find(ports, device, number) ? NULL : ports_add(ports, device, number);
	if (!port)
		return;
	old = member_of(record, "is_new", json_type_boolean) ? NULL
							     : ports_find(before, device, number);
	if (old) {
		*port = *old;
		old->counters = NULL;
		old->nr_counters = 0;
	}
	schema_read(record, port_fields, port, redactor);
	decode_counters(port, member_of(record, "counters", json_type_array));
}
