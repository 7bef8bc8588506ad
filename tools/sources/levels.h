/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Runs a source at the deepest level that works on this host. */
#ifndef SOURCES_LEVELS_H
#define SOURCES_LEVELS_H

#include "tools/sources/source.h"

/* Starts it as @best, or else as best->outer. If neither works, its status says why. */
bool levels_start(struct source *source, const struct source_type *best);

/* Of one that is up: have its modules been replaced by ones that allow @best? */
bool levels_can_deepen(const struct source *source, const struct source_type *best);

#endif
