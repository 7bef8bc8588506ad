// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/loader/map_sizes.h"

#include <string.h>

#include "tools/cli/base.h"

/* See bpf/lib/tenant.bpf.h. */
#define TENANT_PREFIX "tenant_"

static const struct {
	const char *name;
	__u32 entries;
} preallocated[] = {
	{ .name = "accounts", .entries = 4096 },
	{ .name = "pairs", .entries = 8192 },
	{ .name = "shares", .entries = 16384 },
	{ .name = "tenant_cgroups", .entries = 2 * CGROUPS_KEPT },
	{ .name = "tenant_files", .entries = 256 },
};

static void preallocate(struct bpf_map *map)
{
	bpf_map__set_map_flags(map, 0);
	for (size_t i = 0; i < ARRAY_SIZE(preallocated); i++)
		if (!strcmp(bpf_map__name(map), preallocated[i].name))
			bpf_map__set_max_entries(map, preallocated[i].entries);
}

/*
 * Before 6.1, which also brought the user ring buffer, the kernel WARNs if a uprobe's or a raw
 * tracepoint's program uses a hash map that allocates as it goes.
 */
void maps_fit(struct bpf_object *object, const struct settings *settings)
{
	bool can_grow = libbpf_probe_bpf_map_type(BPF_MAP_TYPE_USER_RINGBUF, NULL);
	struct bpf_map *map;

	bpf_object__for_each_map(map, object) {
		if (!can_grow && bpf_map__type(map) == BPF_MAP_TYPE_HASH)
			preallocate(map);
		if (!settings->charges_tenants &&
		    !strncmp(bpf_map__name(map), TENANT_PREFIX, strlen(TENANT_PREFIX)))
			bpf_map__set_max_entries(map, 1);
	}
}
