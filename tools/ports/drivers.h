/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What each driver puts in hw_counters/. */
#pragma once

#include "tools/model/input/port_counters.h"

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

/* Finds a counter among those of all drivers, since a device's name does not tell its driver. */

/*
 * NULL if no driver lists it. The type bears the table's name, which may have '#' for a number.
 * The first call builds an index, so only one thread may call this.
 */
const struct counter_type *driver_counter_find(const char *name);
