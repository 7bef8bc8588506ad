/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The ports beneath the connections: this host's, or one elsewhere in the fabric. */
#pragma once

#include "tools/model/input/port_counters.h"

#define MAX_PORTS 1024
#define MAX_PORT_COUNTERS 1024
#define MAX_UNICAST_LID 0xbfff

/* For this long a counter that rose counts as moving, so that one flap can be caught on screen. */
#define PORT_RECENT_NS (60 * NS_PER_S)

/* As the standard numbers them. */
enum port_state { PORT_UNKNOWN, PORT_DOWN, PORT_INIT, PORT_ARMED, PORT_ACTIVE, PORT_DEFERRED };

/* A counter that has been still for this long begins a new period when it moves. */
#define PORT_PERIOD_NS (15 * NS_PER_S)

/* Of a file that has refused to be read. */
struct backoff {
	uint64_t until_ns, length_ns;
};

struct port_counter {
	char name[96];
	int origin; /* the reader's own: equal names from different places are different counters */
	enum counter_kind kind;
	uint8_t scale;
	bool is_part;
	enum counter_symptom symptom;
	bool is_sent;
	uint8_t priority;
	uint32_t index; /* among ethtool's, if it is one of those */
	struct backoff backoff;

	bool known; /* else views pass over it */
	bool saturated;
	uint64_t count;
	uint64_t read_ns; /* 0 if it has never been read */
	double rate;	  /* counts a second, since the read before; NAN if unknown */
	uint64_t gained;  /* since the first read */
	uint64_t period_gain, period_ns; /* the second is when the period began */
	uint64_t watched_ns;		 /* the first read */
	uint64_t rose_ns;		 /* 0 if it has not */
};

/* Every string has been through text_sanitize(). */
struct port {
	char device[4 * 64]; /* empty for a remote port */
	uint32_t number;
	uint32_t lid; /* 0 if it has none */
	enum port_state state;
	char physical_state[32]; /* only while it is not active */
	char link_layer[32];
	uint64_t rate; /* bytes a second; 0 if unknown */
	struct backoff state_backoff, physical_backoff, rate_backoff;
	struct link_watch {
		char seen[48]; /* the flags of its netdev, and how often the carrier has changed */
		uint64_t due_ns;
		bool has_speed;
	} link_watch;
	bool is_unresponsive; /* its adapter does not answer, so its figures are unknown */
	char netdev[64], pci[32], guid[32]; /* empty if it has none */
	uint32_t nr_netdev_counters;	    /* when their names were read, */
	uint64_t netdev_names_ns;	    /* which was then */
	struct port_history {
		bool was_up; /* at any time since the host started, as far as we can tell */
		bool has_vanished;
		uint32_t downs;	  /* that we have seen */
		uint64_t down_ns; /* the latest of those */
		uint64_t best_rate;
	} history;
	uint64_t redirects; /* followed on the way to a remote port */

	uint64_t read_ns;
	struct port_counter *counters;
	size_t nr_counters;
};

/* What a port has carried in one direction. */
struct port_data {
	bool known; /* else the rest means nothing */
	bool saturated;
	uint64_t bytes;
	double rate; /* bytes a second; NAN if unknown */
};

struct ports {
	struct port *all;
	size_t count;
	size_t left_out; /* ports and counters beyond the limits */
};

#define for_each_port(it, ports) \
	for (struct port *it = (ports)->all; it && it < (ports)->all + (ports)->count; it++)

#define for_each_counter(it, port)                       \
	for (struct port_counter *it = (port)->counters; \
	     it && it < (port)->counters + (port)->nr_counters; it++)

/* Returns NULL at MAX_PORTS. The others may move. */
struct port *ports_add(struct ports *ports, const char *device, uint32_t number);
struct port *ports_find(const struct ports *ports, const char *device, uint32_t number);
void ports_copy(struct ports *copy, const struct ports *ports);
void ports_clear(struct ports *ports);

/* Finds or adds one. Returns NULL at MAX_PORT_COUNTERS. The others may move. */
struct port_counter *port_counter(struct port *port, const struct counter_type *type, int origin);

/* Takes a reading at port->read_ns. @bits is as in struct counter_type. */
void port_update(const struct port *port, struct port_counter *counter, uint64_t count, int bits);

/* @direction is COUNTER_TRANSMIT or COUNTER_RECEIVE. */
struct port_data port_data(const struct port *port, enum counter_kind direction);

static inline bool counter_is_moving(const struct port *port, const struct port_counter *counter)
{
	return counter->known && counter->rose_ns &&
	       port->read_ns - counter->rose_ns < PORT_RECENT_NS;
}

/* After each reading, of which @before was the state. */
void port_set_state(struct port *port, enum port_state before, uint64_t now);

void port_set_unresponsive(struct port *port, uint64_t now);

/* Adds those of @before that were up and have gone, as ports without a state or counters. */
void ports_keep_vanished(struct ports *ports, const struct ports *before);

/* It was up, and is not. */
static inline bool port_is_lost(const struct port *port)
{
	return port->history.has_vanished ||
	       (port->history.was_up && port->state != PORT_ACTIVE && port->state != PORT_UNKNOWN);
}

/* Its link has trained, and only a subnet manager can take it further. */
static inline bool port_lacks_subnet_manager(const struct port *port)
{
	return port->state == PORT_INIT;
}

static inline bool port_is_in_trouble(const struct port *port)
{
	return port_is_lost(port) || port->is_unresponsive || port_lacks_subnet_manager(port);
}

static inline bool port_is_remote(const struct port *port)
{
	return !*port->device;
}
