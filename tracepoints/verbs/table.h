/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What we keep of each of the program's objects, by its address or another key. Finding takes no
 * lock, so a node is never freed, and only changes its key.
 */
#ifndef TRACEPOINTS_VERBS_TABLE_H
#define TRACEPOINTS_VERBS_TABLE_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#define TABLE_BITS 12

struct table_node {
	_Atomic uint64_t key; /* 0 while it is spare */
	void *_Atomic value;
	struct table_node *next;
};

extern __attribute__((visibility("hidden"))) struct table_node *_Atomic table[1 << TABLE_BITS];

static inline size_t table_bucket(uint64_t key)
{
	return (uint32_t)key * 0x9e3779b1 >> (32 - TABLE_BITS);
}

/* NULL if there is none. A key that is being removed meanwhile may give another key's value. */
static inline void *table_find(uint64_t key)
{
	for (struct table_node *node = table[table_bucket(key)]; node; node = node->next)
		if (__builtin_expect(node->key == key, 1))
			return node->value;
	return NULL;
}

/*
 * The caller holds registry_lock. The first replaces any value, and returns 0 or -ENOMEM. The
 * second leaves a key that has been given another value since.
 */
int table_put(uint64_t key, void *value);
void table_remove(uint64_t key, const void *value);

#endif
