// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "bpf_shim.h"

#include <errno.h>
#include <linux/bpf.h>

struct shim shim;

static struct shim_entry **find(const void *map, const void *key, size_t key_size)
{
	struct shim_entry **link = &shim.entries;

	while (*link && ((*link)->map != map || memcmp((*link)->key, key, key_size) != 0))
		link = &(*link)->next;
	return link;
}

static void drop(struct shim_entry **link)
{
	struct shim_entry *entry = *link;

	*link = entry->next;
	free(entry->key);
	free(entry->value);
	free(entry);
}

static void *clone_of(const void *bytes, size_t size)
{
	void *clone = malloc(size);

	assert(clone);
	return memcpy(clone, bytes, size);
}

void *shim_lookup(const void *map, const void *key, size_t key_size)
{
	struct shim_entry *entry = *find(map, key, key_size);

	return entry ? entry->value : NULL;
}

long shim_update(const void *map, const void *key, size_t key_size, const void *value,
		 size_t value_size, __u64 flags)
{
	struct shim_entry **link = find(map, key, key_size), entry = { .map = map };
	size_t used = 0;

	if (*link && flags == BPF_NOEXIST)
		return -EEXIST;
	if (*link) {
		memcpy((*link)->value, value, value_size);
		return 0;
	}
	shim_for_each(it, map) used++;
	if (used == SHIM_MAP_ENTRIES)
		return -E2BIG;
	entry.key = clone_of(key, key_size);
	entry.value = clone_of(value, value_size);
	*link = clone_of(&entry, sizeof(entry));
	return 0;
}

long shim_delete(const void *map, const void *key, size_t key_size)
{
	struct shim_entry **link = find(map, key, key_size);

	if (!*link)
		return -ENOENT;
	drop(link);
	return 0;
}

long bpf_probe_read_user(void *to, __u32 size, const void *from)
{
	size_t start = (uintptr_t)from - (uintptr_t)shim.user;

	if (start > shim.user_size || size > shim.user_size - start) {
		memset(to, 0, size);
		return -EFAULT;
	}
	memcpy(to, from, size);
	return 0;
}

void shim_drain_ring(void)
{
	while (shim.nr_ring_events)
		free(shim.ring[--shim.nr_ring_events]);
}

void shim_reset(void)
{
	while (shim.entries)
		drop(&shim.entries);
	shim_drain_ring();
	shim = (struct shim){};
}
