// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "table.h"

#include <errno.h>
#include <stdlib.h>

struct table_node *_Atomic table[1 << TABLE_BITS];

static struct table_node *node_with(size_t bucket, uint64_t key)
{
	struct table_node *node = table[bucket];

	while (node && node->key != key)
		node = node->next;
	return node;
}

int table_put(uint64_t key, void *value)
{
	size_t bucket = table_bucket(key);
	struct table_node *node = node_with(bucket, key);

	node = node ? node : node_with(bucket, 0);
	if (!node) {
		node = calloc(1, sizeof(*node));
		if (!node)
			return -ENOMEM;
		node->next = table[bucket];
		table[bucket] = node;
	}
	node->value = value;
	node->key = key;
	return 0;
}

void table_remove(uint64_t key, const void *value)
{
	struct table_node *node = node_with(table_bucket(key), key);

	if (node && node->value == value)
		node->key = 0;
}
