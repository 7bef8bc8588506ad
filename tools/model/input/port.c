// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/input/port.h"

#include <math.h>
#include <string.h>

#include "tools/base/memory.h"

struct port *ports_add(struct ports *ports, const char *device, uint32_t number)
{
	struct port *port;

	if (ports->count == MAX_PORTS)
		return NULL;
	port = array_append(ports->all, ports->count);
	*port = (struct port){ .number = number };
	text_copy(port->device, sizeof(port->device), device);
	return port;
}

struct port *ports_find(const struct ports *ports, const char *device, uint32_t number)
{
	for_each_port(port, ports)
		if (port->number == number && !strcmp(port->device, device))
			return port;
	return NULL;
}

void ports_copy(struct ports *copy, const struct ports *ports)
{
	*copy = *ports;
	copy->all = copy_of(ports->all, ports->count * sizeof(*ports->all));
	for_each_port(port, copy)
		port->counters =
			copy_of(port->counters, port->nr_counters * sizeof(*port->counters));
}

void ports_clear(struct ports *ports)
{
	for_each_port(port, ports)
		free(port->counters);
	free(ports->all);
	*ports = (struct ports){};
}

struct port_counter *port_counter(struct port *port, const struct counter_type *type, int origin)
{
	struct port_counter fresh = {
		.origin = origin,
		.kind = type->kind,
		.scale = type->scale,
		.is_part = type->is_part,
		.symptom = type->symptom,
		.is_sent = type->is_sent,
		.priority = type->priority,
	};

	text_sanitize(fresh.name, sizeof(fresh.name), type->name, SIZE_MAX);
	for_each_counter(counter, port)
		if (counter->origin == origin && !strcmp(counter->name, fresh.name))
			return counter;
	if (port->nr_counters == MAX_PORT_COUNTERS)
		return NULL;
	port->counters = must(reallocarray(port->counters, port->nr_counters + 1, sizeof(fresh)));
	port->counters[port->nr_counters] = fresh;
	return &port->counters[port->nr_counters++];
}

/* Sysfs does not tell which width it serves, so a count may well be beyond the narrow one. */
static bool is_all_ones(uint64_t count, int bits)
{
	return bits && (count == UINT64_MAX || count == UINT64_MAX >> (64 - bits));
}

void port_update(const struct port *port, struct port_counter *counter, uint64_t count, int bits)
{
	/* A counter falls when somebody resets it, and what it gained before that is lost. */
	bool comparable = counter->read_ns && count >= counter->count;
	uint64_t gain = comparable ? count - counter->count : 0;

	counter->saturated = is_all_ones(count, bits);
	counter->rate = NAN;
	if (comparable && !counter->saturated && port->read_ns > counter->read_ns)
		counter->rate =
			(double)gain * NS_PER_S / (double)(port->read_ns - counter->read_ns);
	if (!counter->read_ns)
		counter->watched_ns = port->read_ns;
	if (gain && (!counter->rose_ns || counter->read_ns > counter->rose_ns + PORT_PERIOD_NS)) {
		counter->period_gain = 0;
		counter->period_ns = port->read_ns;
	}
	if (gain)
		counter->rose_ns = port->read_ns;
	counter->period_gain += gain;
	counter->gained += gain;
	counter->count = count;
	counter->read_ns = port->read_ns;
	counter->known = true;
}

static void data_add(struct port_data *data, const struct port_counter *counter)
{
	uint64_t bytes;

	if (__builtin_mul_overflow(counter->count, counter->scale, &bytes) ||
	    __builtin_add_overflow(data->bytes, bytes, &data->bytes))
		data->bytes = UINT64_MAX;
	data->rate += counter->rate * counter->scale;
	data->saturated |= counter->saturated;
	data->known = counter->known;
}

/* One that is known now, else one that has been. NULL if no total has ever worked. */
static const struct port_counter *total_of(const struct port *port, enum counter_kind direction)
{
	const struct port_counter *lapsed = NULL;

	for_each_counter(counter, port) {
		if (counter->kind != direction || counter->is_part || !counter->read_ns)
			continue;
		if (counter->known)
			return counter;
		lapsed = counter;
	}
	return lapsed;
}

/* A sum that left out a part would fall now, and leap when that part can be read again. */
static struct port_data sum_of_parts(const struct port *port, enum counter_kind direction)
{
	struct port_data data = {};

	for_each_counter(counter, port) {
		if (counter->kind != direction || !counter->is_part)
			continue;
		if (!counter->known)
			return (struct port_data){};
		data_add(&data, counter);
	}
	return data;
}

struct port_data port_data(const struct port *port, enum counter_kind direction)
{
	const struct port_counter *total = total_of(port, direction);
	struct port_data data = {};

	if (!total)
		return sum_of_parts(port, direction);
	data_add(&data, total);
	return data;
}

static bool is_link_down_count(const struct port_counter *counter)
{
	/* InfiniBand's, mlx5's and bnxt_en's */
	return !strcmp(counter->name, "link_downed") ||
	       !strcmp(counter->name, "link_down_events_phy") ||
	       !strcmp(counter->name, "link_down_events");
}

/* One that was down before we came has been up, if it has received anything. */
void port_set_state(struct port *port, enum port_state before, uint64_t now)
{
	struct port_history *history = &port->history;
	bool has_fallen =
		before == PORT_ACTIVE && port->state != PORT_ACTIVE && port->state != PORT_UNKNOWN;

	/* Between two readings only the counter tells. */
	for_each_counter(counter, port)
		has_fallen |= is_link_down_count(counter) && counter->rose_ns == port->read_ns &&
			      counter->rose_ns && before == PORT_ACTIVE;
	if (has_fallen) {
		history->downs++;
		history->down_ns = now;
	}
	history->has_vanished = false;
	history->was_up |= port->state == PORT_ACTIVE || port_data(port, COUNTER_RECEIVE).bytes;
	if (port->state == PORT_ACTIVE && port->rate > history->best_rate)
		history->best_rate = port->rate;
}

void port_set_unresponsive(struct port *port, uint64_t now)
{
	port->is_unresponsive = true;
	port->read_ns = now;
	port->state = PORT_UNKNOWN;
	port->physical_state[0] = '\0';
	port->rate = 0;
	for_each_counter(counter, port)
		counter->known = false;
}

/* A device keeps its GUID when it is renamed. */
static bool is_present(const struct ports *ports, const struct port *old)
{
	for_each_port(port, ports)
		if (port->number == old->number && (!strcmp(port->device, old->device) ||
						    (*old->guid && !strcmp(port->guid, old->guid))))
			return true;
	return false;
}

void ports_keep_vanished(struct ports *ports, const struct ports *before)
{
	for_each_port(old, before) {
		struct port *port = old->history.was_up && !is_present(ports, old)
					    ? ports_add(ports, old->device, old->number)
					    : NULL;

		if (!port)
			continue;
		memcpy(port->netdev, old->netdev, sizeof(port->netdev));
		memcpy(port->pci, old->pci, sizeof(port->pci));
		memcpy(port->guid, old->guid, sizeof(port->guid));
		port->history = old->history;
		port->history.has_vanished = true;
	}
}
