// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/input/scope.h"

#include <fnmatch.h>

static bool any_matches(const struct text_list *globs, const char *device)
{
	for (size_t i = 0; i < globs->count; i++)
		if (!fnmatch(globs->items[i], device, 0))
			return true;
	return false;
}

/* A connection that has never been up has no device yet, and may be the one that is looked for. */
bool scope_wants_device(const struct scope *scope, const char *device)
{
	return !*device || ((!scope->devices.count || any_matches(&scope->devices, device)) &&
			    !any_matches(&scope->excluded_devices, device));
}
