/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Cgroups as people know them. */
#ifndef VIEWS_TEXT_CGROUPS_H
#define VIEWS_TEXT_CGROUPS_H

#include "tools/views/text/table.h"

/* The pod, container, job or unit that @path belongs to; or else the path itself. */
struct cell cgroup_short_name(const char *path);

/* Is @path, or a cgroup above it, the one that somebody means by @typed? */
bool cgroup_is_within(const char *path, const char *typed);

#endif
