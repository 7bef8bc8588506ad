/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the command line says about where to look, and at what. */
#ifndef MODEL_SCOPE_H
#define MODEL_SCOPE_H

#include <fnmatch.h>

#include "bpf/lib/account.h"
#include "tools/cli/base.h"

struct scope {
	const char *sysfs, *procfs;
	const char *device_glob;
	struct settings settings;
	bool descendants_only; /* of this process, for user-space connections */
};

/* A connection that has never been up has no device yet, and may be the one that is looked for. */
static inline bool scope_wants_device(const struct scope *scope, const char *device)
{
	return !scope->device_glob || !*device || !fnmatch(scope->device_glob, device, 0);
}

#endif
