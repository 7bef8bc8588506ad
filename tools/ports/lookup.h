/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds a counter among those of all drivers, since a device's name does not tell its driver. */
#ifndef PORTS_LOOKUP_H
#define PORTS_LOOKUP_H

#include "tools/model/port_counters.h"

/*
 * NULL if no driver lists it. The type bears the table's name, which may have '#' for a number.
 * The first call builds an index, so only one thread may call this.
 */
const struct counter_type *driver_counter_find(const char *name);

#endif
