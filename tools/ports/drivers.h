/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What each driver puts in hw_counters/. */
#ifndef PORTS_DRIVERS_H
#define PORTS_DRIVERS_H

#include "tools/model/port_counters.h"

struct port_driver {
	const char *name; /* NULL ends the table */
	/*
	 * Names in sysfs, by kind; a list ends with NULL, or is NULL. '#' stands for the first
	 * number in a name. The list of a direction adds up to the port's bytes, so its counters
	 * must not overlap.
	 */
	const char *const *counters[NOT_A_COUNTER + 1];
};

extern const struct port_driver port_drivers[];

#endif
