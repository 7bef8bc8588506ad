// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/ports/adapters.h"

#include <uthash.h>

#include "tools/base/job.h"
#include "tools/base/memory.h"

/* A refresh waits this long for an adapter, and then goes on with its earlier figures. */
#define WAIT_NS (250 * NS_PER_MS)

/* A reading takes milliseconds. After this long, the adapter is not responding. */
#define PATIENCE_NS (2 * NS_PER_S)

struct reading {
	struct job job;
	const struct scope *scope;
	enum port_needs needs;
	struct ports ports;
	char name[NAME_MAX + 1];
};

struct adapter {
	char name[NAME_MAX + 1];
	struct ports ports;	 /* as the latest reading that has ended left them */
	struct reading *reading; /* under way, or NULL */
	uint64_t wait_until_ns;
	bool was_read, is_listed;
	UT_hash_handle hh;
};

static void run_reading(struct job *job)
{
	struct reading *reading = container_of(job, struct reading, job);

	sysfs_read_device(&reading->ports, reading->scope, reading->name, reading->needs);
}

static void free_reading(struct job *job)
{
	struct reading *reading = container_of(job, struct reading, job);

	ports_clear(&reading->ports);
	free(reading);
}

static void collect(struct adapter *adapter, uint64_t deadline_ns)
{
	if (!adapter->reading || !job_wait(&adapter->reading->job, deadline_ns))
		return;
	ports_clear(&adapter->ports);
	adapter->ports = adapter->reading->ports;
	adapter->reading->ports = (struct ports){};
	adapter->was_read = true;
	job_release(&adapter->reading->job);
	adapter->reading = NULL;
}

/* Nothing more is asked of an adapter that has yet to answer. */
static void start_reading(struct adapter *adapter, const struct scope *scope, enum port_needs needs)
{
	struct reading *reading;

	collect(adapter, 0);
	if (adapter->reading)
		return;
	adapter->reading = reading = must(malloc(sizeof(*reading)));
	*reading = (struct reading){ .job = { run_reading, free_reading },
				     .scope = scope,
				     .needs = needs };
	text_copy(reading->name, sizeof(reading->name), adapter->name);
	ports_copy(&reading->ports, &adapter->ports);
	job_start(&reading->job);
	adapter->wait_until_ns =
		reading->job.start_ns + (adapter->was_read ? WAIT_NS : PATIENCE_NS);
}

/* One that comes back, as after a reload of its driver, keeps its history. */
static void inherit_history(struct adapter *adapter, const struct ports *before)
{
	for_each_port(old, before)
		if (!strcmp(old->device, adapter->name))
			ports_add(&adapter->ports, old->device, old->number)->history =
				old->history;
}

static struct adapter *adapter_named(struct adapters *adapters, const char *name,
				     const struct ports *before)
{
	struct adapter *adapter;

	HASH_FIND_STR(adapters->all, name, adapter);
	if (adapter)
		return adapter;
	adapter = must(calloc(1, sizeof(*adapter)));
	text_copy(adapter->name, sizeof(adapter->name), name);
	inherit_history(adapter, before);
	HASH_ADD_STR(adapters->all, name, adapter);
	return adapter;
}

static int compare_adapters(const struct adapter *a, const struct adapter *b)
{
	return strverscmp(a->name, b->name);
}

struct listing {
	struct adapters *adapters;
	const struct ports *before;
};

static void mark_listed(const char *name, void *arg)
{
	const struct listing *listing = arg;

	adapter_named(listing->adapters, name, listing->before)->is_listed = true;
}

/* Listing a directory troubles no firmware, so each refresh finds the adapters anew. */
static void find_adapters(struct adapters *adapters, const struct scope *scope,
			  const struct ports *before)
{
	sysfs_list_devices(scope, mark_listed, &(struct listing){ adapters, before });
	HASH_SORT(adapters->all, compare_adapters);
}

/* Two names can be one once they are sanitized, and a series must not appear twice. */
static void move_ports(struct ports *to, struct ports *from)
{
	for_each_port(port, from) {
		struct port *place;

		if (ports_find(to, port->device, port->number))
			continue;
		place = ports_add(to, port->device, port->number);
		to->left_out += !place;
		if (place) {
			*place = *port;
			port->counters = NULL;
		}
	}
	to->left_out += from->left_out;
	ports_clear(from);
}

static void add_ports_of(struct ports *ports, const struct adapter *adapter,
			 const struct scope *scope)
{
	uint64_t now = now_ns();
	struct ports own;

	ports_copy(&own, &adapter->ports);
	if (adapter->reading && now >= adapter->reading->job.start_ns + PATIENCE_NS) {
		if (!adapter->was_read)
			sysfs_read_device(&own, scope, adapter->name, PORTS_UNWANTED);
		for_each_port(port, &own)
			port_set_unresponsive(port, now);
	}
	move_ports(ports, &own);
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow uthash's list through a deletion
static void forget_unlisted(struct adapters *adapters)
{
	struct adapter *adapter, *next;

	HASH_ITER(hh, adapters->all, adapter, next) {
		if (adapter->is_listed) {
			adapter->is_listed = false;
			continue;
		}
		HASH_DEL(adapters->all, adapter);
		if (adapter->reading)
			job_release(&adapter->reading->job);
		ports_clear(&adapter->ports);
		free(adapter);
	}
}

void adapters_read(struct adapters *adapters, struct ports *ports, const struct scope *scope,
		   enum port_needs needs)
{
	struct ports now = {};

	if (needs == PORTS_UNWANTED)
		return;
	find_adapters(adapters, scope, ports);
	forget_unlisted(adapters);
	for_each_item(adapter, adapters->all)
		start_reading(adapter, scope, needs);
	for_each_item(adapter, adapters->all) {
		collect(adapter, adapter->wait_until_ns);
		add_ports_of(&now, adapter, scope);
	}
	ports_keep_vanished(&now, ports);
	ports_clear(ports);
	*ports = now;
}

void adapters_clear(struct adapters *adapters)
{
	forget_unlisted(adapters);
}
// NOLINTEND(clang-analyzer-unix.Malloc)
