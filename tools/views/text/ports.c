// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/text/ports.h"

#include <inttypes.h>
#include <math.h>

#include "tools/base/memory.h"
#include "tools/views/text/table.h"

#define GIGABITS(bytes) ((bytes)*8 / 1e9)

/* The worst is the greatest. */
enum port_health { PORT_UNUSED, PORT_WELL, PORT_BLIND, PORT_AILING, PORT_LOST };

static bool is_erring(const struct port *port, const struct port_counter *counter)
{
	return counter->kind == COUNTER_ERROR && counter_is_moving(port, counter);
}

static bool is_stuck(const struct port *port, const struct port_counter *counter)
{
	return counter->known && counter->saturated && counter->kind != COUNTER_TRAFFIC;
}

static bool is_known(const struct port *port, const struct port_counter *counter)
{
	return counter->known;
}

static bool is_moving_event(const struct port *port, const struct port_counter *counter)
{
	return counter_kind_is_notable(counter->kind) && counter_is_moving(port, counter);
}

/* A stuck counter may be moving, for all that we can see. */
static bool may_be_moving(const struct port *port, const struct port_counter *counter)
{
	return is_moving_event(port, counter) || is_stuck(port, counter);
}

static bool has_counted(const struct port *port, const struct port_counter *counter)
{
	return (counter->known && counter->count && counter_kind_is_notable(counter->kind)) ||
	       is_stuck(port, counter);
}

typedef bool counter_test(const struct port *port, const struct port_counter *counter);

static int count_counters(const struct port *port, counter_test *test)
{
	int count = 0;

	for_each_counter(counter, port)
		count += test(port, counter);
	return count;
}

static bool has_flapped(const struct port *port)
{
	return port->state == PORT_ACTIVE && port->history.downs &&
	       port->read_ns < port->history.down_ns + PORT_RECENT_NS;
}

static bool has_slowed(const struct port *port)
{
	return port->state == PORT_ACTIVE && port->rate && port->rate < port->history.best_rate;
}

static enum port_health health_of(const struct port *port)
{
	if (port_is_in_trouble(port))
		return PORT_LOST;
	if (count_counters(port, is_erring) || has_flapped(port) || has_slowed(port))
		return PORT_AILING;
	if (port->state != PORT_ACTIVE && port->state != PORT_UNKNOWN)
		return PORT_UNUSED;
	return count_counters(port, is_stuck) ? PORT_BLIND : PORT_WELL;
}

static enum style health_style(const struct port *port)
{
	static const enum style styles[] = { [PORT_UNUSED] = STYLE_dim,
					     [PORT_WELL] = STYLE_plain,
					     [PORT_BLIND] = STYLE_warn,
					     [PORT_AILING] = STYLE_bad,
					     [PORT_LOST] = STYLE_bad };

	return styles[health_of(port)];
}

static void name_text(const void *item, struct text_buf *cell)
{
	const struct port *port = item;

	if (port_is_remote(port))
		APPEND(*cell, "[LID %u:%u]", port->lid, port->number);
	else
		APPEND(*cell, "[%s:%u]", port->device, port->number);
}

static void state_text(const void *item, struct text_buf *cell)
{
	static const char *const names[] = { "-", "DOWN", "INIT", "ARMED", "ACTIVE", "DEFERRED" };
	const struct port *port = item;

	APPEND(*cell, "%s", port->history.has_vanished ? "GONE" : names[port->state]);
	if (*port->physical_state)
		APPEND(*cell, "/%s", port->physical_state);
}

static void link_text(const void *item, struct text_buf *cell)
{
	APPEND(*cell, "%s", ((const struct port *)item)->link_layer);
}

static void lid_text(const void *item, struct text_buf *cell)
{
	const struct port *port = item;

	if (port->lid && !port_is_remote(port))
		APPEND(*cell, "%u", port->lid);
}

static void append_history(struct text_buf *cell, const struct port *port)
{
	if (port->history.has_vanished)
		APPEND(*cell, "the device has vanished");
	else if (port->is_unresponsive)
		APPEND(*cell, "the adapter is not responding");
	else if (port_lacks_subnet_manager(port))
		APPEND(*cell, "no subnet manager");
	else if (port_is_lost(port) && port->history.downs)
		APPEND(*cell, "went down %s ago",
		       human_duration((double)(port->read_ns - port->history.down_ns)).text);
	else if (port_is_lost(port))
		APPEND(*cell, "was up before");
	else if (health_of(port) == PORT_UNUSED)
		APPEND(*cell, "never up");
	else if (has_slowed(port))
		APPEND(*cell, "fell from %gGb/s", GIGABITS((double)port->history.best_rate));
	else if (has_flapped(port))
		APPEND(*cell, "flapped %u time%s", port->history.downs,
		       plural(port->history.downs));
}

static bool is_noteworthy(const struct port *port, const struct port_counter *counter)
{
	return counter_is_moving(port, counter) && counter->symptom != SYMPTOM_harmless &&
	       counter->symptom != SYMPTOM_pause_time;
}

static void notes_text(const void *item, struct text_buf *cell)
{
	const struct port *port = item;
	int stuck = count_counters(port, is_stuck);

	append_history(cell, port);
	for (enum counter_kind kind = COUNTER_ERROR; kind <= COUNTER_EVENT; kind++)
		for_each_counter(counter, port)
			if (counter->kind == kind && is_noteworthy(port, counter))
				APPEND(*cell, "%s%s +%s", *cell->text ? ", " : "", counter->name,
				       human_count((double)counter->gained).text);
	if (stuck)
		APPEND(*cell, "%s%d saturated", *cell->text ? ", " : "", stuck);
	if (!count_counters(port, is_known) && !port->history.has_vanished)
		APPEND(*cell, "%scounters unknown", *cell->text ? ", " : "");
}

static double link_rate(const void *item)
{
	const struct port *port = item;

	return port->rate ? (double)port->rate : NAN;
}

static struct human human_link_rate(double bytes)
{
	struct human human = { "-" };

	if (!isnan(bytes))
		text_format(human.text, sizeof(human.text), "%gGb/s", GIGABITS(bytes));
	return human;
}

#define DATA(function, direction, field)                                         \
	static double function(const void *port)                                 \
	{                                                                        \
		struct port_data data = port_data(port, direction);              \
                                                                                 \
		return data.known && !data.saturated ? (double)data.field : NAN; \
	}

DATA(transmit_rate, COUNTER_TRANSMIT, rate)
DATA(receive_rate, COUNTER_RECEIVE, rate)
DATA(transmitted, COUNTER_TRANSMIT, bytes)
DATA(received, COUNTER_RECEIVE, bytes)

static const struct column columns[] = {
	{ .heading = "PORT", .width = 18, .text = name_text },
	{ .heading = "STATE", .width = 14, .text = state_text },
	{ .heading = "LINK", .rank = 4, .text = link_text },
	{ .heading = "LID", .rank = 5, .text = lid_text },
	{ .heading = "RATE", .rank = 1, .width = 7, .value = link_rate, .format = human_link_rate },
	{ .heading = "TX/s", .width = 7, .value = transmit_rate, .format = human_bytes },
	{ .heading = "RX/s", .width = 7, .value = receive_rate, .format = human_bytes },
	{ .heading = "TX", .rank = 3, .width = 7, .value = transmitted, .format = human_bytes },
	{ .heading = "RX", .rank = 3, .width = 7, .value = received, .format = human_bytes },
	{ .heading = "NOTES", .width = 30, .text = notes_text },
	{},
};

static void print_counter(const struct page *page, const struct port *port,
			  const struct port_counter *counter)
{
	page_print(page, is_erring(port, counter) ? STYLE_bad : STYLE_plain, "  %-31s %12" PRIu64,
		   counter->name, counter->count);
	if (is_moving_event(port, counter))
		page_print(page, STYLE_plain, "  +%s, now %s/s",
			   human_count((double)counter->gained).text,
			   human_count(counter->rate).text);
	if (counter->saturated)
		page_print(page, STYLE_warn, "  saturated");
	page_print(page, STYLE_plain, "\n");
}

static void print_counters(const struct page *page, const struct port *port, counter_test *test)
{
	for (enum counter_kind kind = 0; kind < NOT_A_COUNTER; kind++)
		for_each_counter(counter, port)
			if (counter->kind == kind && test(port, counter))
				print_counter(page, port, counter);
}

/* The caller frees it. */
static const void **list_ports(const struct ports *ports)
{
	const void **items = must(calloc(ports->count + 1, sizeof(*items)));

	for (size_t i = 0; i < ports->count; i++)
		items[i] = &ports->all[i];
	return items;
}

void ports_print(const struct page *page, const struct ports *ports)
{
	const void **items = list_ports(ports);
	struct table table = { page, columns };

	table_fit(&table, items, ports->count);
	table_print_headings(&table, NULL);
	for_each_port(port, ports) {
		table_print_item(&table, port, health_style(port));
		print_counters(page, port, has_counted);
		if (port->redirects)
			page_print(page, STYLE_dim, "  redirects followed: %" PRIu64 "\n",
				   port->redirects);
	}
	free(items);
}

static int compare_health(const void *item_a, const void *item_b)
{
	const struct port *a = *(const struct port **)item_a, *b = *(const struct port **)item_b;
	int order = (int)health_of(b) - (int)health_of(a);

	return order ? order : (a > b) - (a < b);
}

static size_t count_health(const void *const *items, size_t count, enum port_health least,
			   enum port_health most)
{
	size_t found = 0;

	for (size_t i = 0; i < count; i++)
		found += health_of(items[i]) >= least && health_of(items[i]) <= most;
	return found;
}

static void print_rest(const struct page *page, const void *const *items, size_t count)
{
	size_t troubled = count_health(items, count, PORT_AILING, PORT_LOST);
	size_t unused = count_health(items, count, PORT_UNUSED, PORT_UNUSED);

	page_print(page, troubled ? STYLE_bad : STYLE_dim, "%zu more port%s, %zu in trouble", count,
		   plural(count), troubled);
	if (unused)
		page_print(page, STYLE_dim, ", %zu never up", unused);
	page_print(page, troubled ? STYLE_bad : STYLE_dim, ": rdmascope ports\n");
}

/* Where not all fit, those that were never up are only counted. */
void ports_print_pane(const struct page *page, const struct ports *ports, int height)
{
	struct table table = { page, columns };
	int shown = (int)ports->count < height ? (int)ports->count : height - 2;
	const void **items;

	if (shown <= 0)
		return;
	items = list_ports(ports);
	qsort(items, ports->count, sizeof(*items), compare_health);
	if ((size_t)shown < ports->count)
		shown -= (int)count_health(items, shown, PORT_UNUSED, PORT_UNUSED);
	table_fit(&table, items, shown);
	if (shown)
		table_print_headings(&table, NULL);
	for (int i = 0; i < shown; i++)
		table_print_item(&table, items[i], health_style(items[i]));
	if ((size_t)shown < ports->count)
		print_rest(page, items + shown, ports->count - shown);
	free(items);
}

static bool is_known_error(const struct port *port, const struct port_counter *counter)
{
	return counter->known && counter->kind == COUNTER_ERROR;
}

void port_print_moving(const struct page *page, const struct port *port)
{
	struct text_buf name = {}, state = {};

	name_text(port, &name);
	state_text(port, &state);
	page_print(page, STYLE_bold, "\nPort %s ", name.text);
	page_print(page, health_style(port), "%s", state.text);
	if (*port->netdev || *port->pci)
		page_print(page, STYLE_dim, "  %s%s%s", port->netdev,
			   *port->netdev && *port->pci ? " " : "", port->pci);
	page_print(page, STYLE_plain, "  rate %s  TX/s %s  RX/s %s\n",
		   human_link_rate(link_rate(port)).text, human_bytes(transmit_rate(port)).text,
		   human_bytes(receive_rate(port)).text);
	print_counters(page, port, may_be_moving);
	if (!count_counters(port, is_known_error))
		page_print(page, STYLE_dim, "  Its error counters are unknown.\n");
	else if (!count_counters(port, may_be_moving))
		page_print(page, STYLE_good, "  No error or congestion counter is moving.\n");
}
