/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <stdlib.h>

#include "tools/base/text.h"

/* Every table is bounded, so an allocation fails only on a host where nothing else would work. */
static inline void *must(void *allocation)
{
	if (allocation)
		return allocation;
	complain("out of memory");
	exit(EXIT_FAILURE);
}

#endif
