/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a port's counters say of lost packets and of flow control. */
#pragma once

#include "tools/model/input/port.h"

/* For a counter in sysfs. */
enum counter_symptom counter_symptom_of(const char *name);

/* For one of ethtool's. Only pauses, discards and link errors count as counters. */
struct counter_type netdev_counter_type(const char *name);

struct port_gains {
	double resends, pauses; /* only those that it has received */
	double paused_ns;	/* summed over priorities */
};

/* Since @marks, which it brings up to date. @port may be NULL. */
struct port_gains port_take_gains(struct port_gains *marks, const struct port *port);

/* Of those with @symptom that have moved after @since_ns, the one that has gained most; or NULL. */
const struct port_counter *port_leading_counter(const struct port *port,
						enum counter_symptom symptom, uint64_t since_ns);

/*
 * Has it counted resends since @since_ns, for @least_ns or more, and seen neither one of those nor
 * a pause?
 */
bool port_is_calm_since(const struct port *port, uint64_t since_ns, uint64_t least_ns);

/* Of the counters of corrupt frames, or of RETRY_EXC_ERR, the one that rose last; or NULL. */
const struct port_counter *port_latest_link_error(const struct port *port);
const struct port_counter *port_latest_retry_limit(const struct port *port);
