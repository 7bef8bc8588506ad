// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/loader/common_maps.h"

#include <bpf/bpf.h>
#include <utlist.h>

#include "bpf/abi/names.h"
#include "tools/base/memory.h"
#include "tools/base/text.h"

/* They outlive the object for which they were made, until the process ends. */
static struct common_map {
	char name[32];
	int fd;
	struct common_map *next;
} * common_maps;

int common_map_fd(const char *name)
{
	for (const struct common_map *map = common_maps; map; map = map->next)
		if (!strcmp(map->name, name))
			return map->fd;
	return -1;
}

static int make_common_map(const struct bpf_map *map)
{
	int fd = bpf_map_create(bpf_map__type(map), bpf_map__name(map), bpf_map__key_size(map),
				bpf_map__value_size(map), bpf_map__max_entries(map), NULL);
	struct common_map *kept;

	if (fd < 0)
		return fd;
	kept = must(malloc(sizeof(*kept)));
	text_copy(kept->name, sizeof(kept->name), bpf_map__name(map));
	kept->fd = fd;
	LL_PREPEND(common_maps, kept);
	return fd;
}

int common_maps_reuse(struct bpf_object *object)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, object) {
		const char *name = bpf_map__name(map);
		int fd = common_map_fd(name), err;

		if (strncmp(name, PREFIX_COMMON, strlen(PREFIX_COMMON)) != 0)
			continue;
		fd = fd >= 0 ? fd : make_common_map(map);
		err = fd < 0 ? fd : bpf_map__reuse_fd(map, fd);
		if (err)
			return err;
	}
	return 0;
}
