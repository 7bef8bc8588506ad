/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* An adapter's ports, from sysfs. It needs no privilege, and writes nothing. */
#pragma once

#include "tools/base/files.h"
#include "tools/model/input/port.h"
#include "tools/model/input/scope.h"

/* On a real adapter each file is a call to the firmware, so a view asks only for what it shows. */
enum port_needs {
	PORTS_UNWANTED = 0,
	PORTS_STATE = 1 << 0,
	PORTS_COUNTERS = 1 << 1, /* with the rate, and without COUNTER_TRAFFIC */
	PORTS_TRAFFIC = 1 << 2,
	PORTS_HEALTH = PORTS_STATE | PORTS_COUNTERS,
	PORTS_EVERYTHING = PORTS_HEALTH | PORTS_TRAFFIC,
};

/* Calls @visit for each device that @scope wants. */
void sysfs_list_devices(const struct scope *scope, void (*visit)(const char *name, void *arg),
			void *arg);

/* Brings @ports, of the device @name, up to date. With PORTS_UNWANTED it only lists them. */
void sysfs_read_device(struct ports *ports, const struct scope *scope, const char *name,
		       enum port_needs needs);

/* The name of the driver of its PCI function, such as "mlx5_core". Empty for a software device. */
struct path sysfs_driver_of(const char *sysfs, const char *device);
