/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * This host's ports. Each file of a real adapter is a command to its firmware, which can hang for
 * minutes. So each adapter is read by a job of its own, and holds up nothing but its own figures.
 */
#pragma once

#include "tools/ports/sysfs.h"

struct adapters {
	struct adapter *all; /* by name */
};

/* Brings @ports up to date, in the order of their names. Vanished ports come last. */
void adapters_read(struct adapters *adapters, struct ports *ports, const struct scope *scope,
		   enum port_needs needs);
void adapters_clear(struct adapters *adapters);
