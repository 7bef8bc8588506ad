// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/loader/common_maps.h"

#include <fcntl.h>
#include <utlist.h>

#include "tools/cli/text.h"
#include "tools/model/memory.h"

#define COMMON_PREFIX "common_"

/* They outlive the object that made them, until the process ends. */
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

int common_maps_reuse(struct bpf_object *object)
{
	struct bpf_map *map;
	int err = 0;

	bpf_object__for_each_map(map, object)
		if (!err && common_map_fd(bpf_map__name(map)) >= 0)
			err = bpf_map__reuse_fd(map, common_map_fd(bpf_map__name(map)));
	return err;
}

void common_maps_keep(const struct bpf_object *object)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, object) {
		const char *name = bpf_map__name(map);
		struct common_map *kept;

		if (strncmp(name, COMMON_PREFIX, strlen(COMMON_PREFIX)) != 0 ||
		    common_map_fd(name) >= 0)
			continue;
		kept = must(malloc(sizeof(*kept)));
		text_copy(kept->name, sizeof(kept->name), name);
		kept->fd = fcntl(bpf_map__fd(map), F_DUPFD_CLOEXEC, 0);
		LL_PREPEND(common_maps, kept);
	}
}
