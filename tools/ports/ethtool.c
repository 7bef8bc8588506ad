// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/ports/ethtool.h"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tools/base/memory.h"
#include "tools/model/input/port_symptoms.h"

/*
 * The kernel writes as many as the driver has by then, whatever room we say that we have. So the
 * room is far beyond the few thousand of the largest driver, and only what is written takes memory.
 */
#define MAX_NETDEV_COUNTERS 65536

/* Any socket will do, and this kind can reach no network. */
static bool ask(const char *netdev, void *command)
{
	struct ifreq request = { .ifr_data = command };
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	bool answered;

	text_copy(request.ifr_name, sizeof(request.ifr_name), netdev);
	answered = fd >= 0 && !ioctl(fd, SIOCETHTOOL, &request);
	if (fd >= 0)
		close(fd);
	return answered;
}

#define NO_INDEX UINT32_MAX

static void find_counters(struct port *port, int origin)
{
	struct ethtool_gstrings *names =
		must(calloc(1, sizeof(*names) + (size_t)MAX_NETDEV_COUNTERS * ETH_GSTRING_LEN));

	*names = (struct ethtool_gstrings){ .cmd = ETHTOOL_GSTRINGS, .string_set = ETH_SS_STATS };
	for_each_counter(counter, port)
		counter->index = NO_INDEX;
	port->nr_netdev_counters = ask(port->netdev, names) ? names->len : 0;
	for (uint32_t i = 0; i < port->nr_netdev_counters; i++) {
		char name[ETH_GSTRING_LEN + 1];
		struct port_counter *counter;
		struct counter_type type;

		text_format(name, sizeof(name), "%.*s", ETH_GSTRING_LEN,
			    names->data + (size_t)i * ETH_GSTRING_LEN);
		type = netdev_counter_type(name);
		counter = type.kind == NOT_A_COUNTER ? NULL : port_counter(port, &type, origin);
		if (counter)
			counter->index = i;
	}
	free(names);
}

/* mlx5 changes its list when a priority gets flow control, but not always its length. */
#define NAMES_LAST_NS (60 * NS_PER_S)

static void read_counts(struct port *port, int origin, const struct ethtool_stats *stats)
{
	if (stats->n_stats != port->nr_netdev_counters ||
	    port->read_ns > port->netdev_names_ns + NAMES_LAST_NS) {
		find_counters(port, origin);
		port->netdev_names_ns = port->read_ns;
	}
	for_each_counter(counter, port)
		if (counter->origin == origin && stats->n_stats == port->nr_netdev_counters &&
		    counter->index < stats->n_stats)
			port_update(port, counter, stats->data[counter->index], 0);
}

void ethtool_read(struct port *port, int origin)
{
	struct ethtool_stats *stats =
		must(malloc(sizeof(*stats) + MAX_NETDEV_COUNTERS * sizeof(*stats->data)));

	*stats = (struct ethtool_stats){ .cmd = ETHTOOL_GSTATS };
	if (ask(port->netdev, stats))
		read_counts(port, origin, stats);
	free(stats);
}
