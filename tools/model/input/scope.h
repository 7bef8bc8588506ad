/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the command line says about where to look, and at what. */
#pragma once

#include "bpf/abi/conn_stats.h"
#include "tools/cli/args.h"

struct scope {
	const char *sysfs, *procfs;
	struct text_list devices, excluded_devices; /* globs */
	uint32_t excluded_sources; /* a bit for each, in the order of the snapshot's */
	struct settings settings;
	bool descendants_only; /* of this process, for user-space connections */
};

static inline bool scope_filters_devices(const struct scope *scope)
{
	return scope->devices.count || scope->excluded_devices.count;
}

bool scope_wants_device(const struct scope *scope, const char *device);
