/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* This host's ports, from sysfs. It needs no privilege, and writes nothing. */
#ifndef SOURCES_PORT_SYSFS_H
#define SOURCES_PORT_SYSFS_H

#include "tools/sources/source.h"

/* On a real adapter each file is a call to the firmware, so a view asks only for what it shows. */
enum port_needs {
	PORTS_UNWANTED,
	PORTS_STATE,
	PORTS_HEALTH, /* also the rate, and all counters but COUNTER_TRAFFIC */
	PORTS_EVERYTHING,
};

/* Brings @ports up to date, in the order of their names. Those that are gone are dropped. */
void ports_read(struct ports *ports, const struct scope *scope, enum port_needs needs);

#endif
