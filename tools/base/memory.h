/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "tools/base/text.h"

/* Every table is bounded, so an allocation fails only on a host where nothing else would work. */
static inline void *must(void *allocation)
{
	if (allocation)
		return allocation;
	complain("out of memory");
	exit(EXIT_FAILURE);
}

/* NULL if there is nothing to copy. */
static inline void *copy_of(const void *original, size_t size)
{
	return original && size ? memcpy(must(malloc(size)), original, size) : NULL;
}

/* Grows @array by one element, and returns the address of that. */
#define array_append(array, count)                                                   \
	((array) = must(reallocarray(array, (count) + 1, sizeof(typeof(*(array))))), \
	 &(array)[(count)++])

/* These two are for uthash's tables. */
#define for_each_item(it, table) for (typeof(&*(table)) it = (table); it; it = it->hh.next)

#define hash_clear(table, free_item)                  \
	do {                                          \
		typeof(table) item_ = (table), next_; \
		HASH_CLEAR(hh, table);                \
		for (; item_; item_ = next_) {        \
			next_ = item_->hh.next;       \
			free_item(item_);             \
		}                                     \
	} while (0)
