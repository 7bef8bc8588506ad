// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/loader/maps.h"

#include <bpf/bpf.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sysinfo.h>
#include <utlist.h>

#include "bpf/abi/names.h"
#include "tools/base/base.h"
#include "tools/base/files.h"
#include "tools/base/memory.h"
#include "tools/base/text.h"

/* See bpf/lib/inflight_map.bpf.h. */
#define BUCKETS_OF_CPU 128
#define LEAST_BUCKET_BITS 10
#define MOST_BUCKET_BITS 14

/* An LRU map allocates all its entries at once. Unlike other maps, it loses no count when full. */
#define LARGE_CACHE_ENTRIES 32768
#define CPUS_FOR_LEAST_SIZE 4
#define CPUS_FOR_FULL_SIZE 16

/* Beyond this, neighbouring CPUs share their counters, which take 150 KiB in each source. */
#define MOST_CPU_GROUPS 32

static const struct {
	const char *name;
	__u32 entries;
} preallocated[] = {
	{ .name = MAP_STATS_OVERFLOW, .entries = 4096 },
	{ .name = MAP_QPS, .entries = 8192 },
	{ .name = MAP_TRAFFIC, .entries = 4096 },
	{ .name = MAP_BREAKDOWN, .entries = 16384 },
	{ .name = MAP_TENANT_CGROUPS, .entries = 2 * CGROUPS_KEPT },
	{ .name = MAP_TENANT_FILES, .entries = 256 },
};

static void preallocate(struct bpf_map *map)
{
	bpf_map__set_map_flags(map, 0);
	for (size_t i = 0; i < ARRAY_SIZE(preallocated); i++)
		if (!strcmp(bpf_map__name(map), preallocated[i].name))
			bpf_map__set_max_entries(
				map, MIN(preallocated[i].entries, bpf_map__max_entries(map)));
}

static bool name_ends_in(const struct bpf_map *map, const char *end)
{
	const char *found = strstr(bpf_map__name(map), end);

	return found && !strcmp(found, end);
}

static bool is_large_cache(const struct bpf_map *map)
{
	return bpf_map__type(map) == BPF_MAP_TYPE_LRU_HASH &&
	       bpf_map__max_entries(map) >= LARGE_CACHE_ENTRIES;
}

static void fit_to_cpus(struct bpf_map *map, const struct settings *settings, __u32 nr_cpus)
{
	__u32 entries = bpf_map__max_entries(map);

	if (name_ends_in(map, SUFFIX_BY_CPU))
		entries *= settings->nr_cpu_groups;
	else if (name_ends_in(map, SUFFIX_BUCKETS))
		entries = 1U << settings->bucket_bits;
	else if (is_large_cache(map))
		entries = entries / CPUS_FOR_FULL_SIZE *
			  MIN(MAX(nr_cpus, CPUS_FOR_LEAST_SIZE), CPUS_FOR_FULL_SIZE);
	bpf_map__set_max_entries(map, entries);
}

static void choose_sizes(struct settings *settings, __u32 nr_cpus)
{
	settings->cpu_group_shift = 0;
	while ((nr_cpus - 1) >> settings->cpu_group_shift >= MOST_CPU_GROUPS)
		settings->cpu_group_shift++;
	settings->nr_cpu_groups = ((nr_cpus - 1) >> settings->cpu_group_shift) + 1;
	settings->bucket_bits = LEAST_BUCKET_BITS;
	while (settings->bucket_bits < MOST_BUCKET_BITS &&
	       1U << settings->bucket_bits < nr_cpus * BUCKETS_OF_CPU)
		settings->bucket_bits++;
}

/* A program indexes by the CPU's id, and a list such as "0-3,8-11" has holes. */
static __u32 cpu_ids_in_use(void)
{
	char list[4096] = "";
	size_t start;

	file_read_line("/sys/devices/system/cpu/online", list, sizeof(list));
	for (start = strlen(list); start && isdigit((unsigned char)list[start - 1]);)
		start--;
	return MAX(strtol(list + start, NULL, 10) + 1, get_nprocs());
}

/*
 * Before 6.1, which also brought the user ring buffer, the kernel WARNs if a uprobe's or a raw
 * tracepoint's program uses a hash map that allocates as it goes.
 */
void maps_fit(struct bpf_object *object, struct settings *settings)
{
	bool can_grow = libbpf_probe_bpf_map_type(BPF_MAP_TYPE_USER_RINGBUF, NULL);
	__u32 nr_cpus = cpu_ids_in_use();
	struct bpf_map *map;

	choose_sizes(settings, nr_cpus);
	bpf_object__for_each_map(map, object) {
		fit_to_cpus(map, settings, nr_cpus);
		if (!can_grow && bpf_map__type(map) == BPF_MAP_TYPE_HASH)
			preallocate(map);
		if (!settings->tracks_tenants && strstr(bpf_map__name(map), PREFIX_TENANT))
			bpf_map__set_max_entries(map, 1);
	}
	settings->max_stats =
		bpf_map__max_entries(bpf_object__find_map_by_name(object, MAP_STATS_OVERFLOW));
}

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
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = bpf_map__map_flags(map));
	int fd = bpf_map_create(bpf_map__type(map), bpf_map__name(map), bpf_map__key_size(map),
				bpf_map__value_size(map), bpf_map__max_entries(map), &options);
	struct common_map *kept;

	if (fd < 0)
		return fd;
	kept = must(malloc(sizeof(*kept)));
	text_copy(kept->name, sizeof(kept->name), bpf_map__name(map));
	kept->fd = fd;
	LL_PREPEND(common_maps, kept);
	return fd;
}

/* A source without tenants does not share such a map, since another may need it at full size. */
static bool is_shrunk_tenant_map(const struct bpf_map *map)
{
	return strstr(bpf_map__name(map), PREFIX_TENANT) && bpf_map__max_entries(map) == 1;
}

int common_maps_reuse(struct bpf_object *object)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, object) {
		const char *name = bpf_map__name(map);
		int fd = common_map_fd(name), err;

		if (strncmp(name, PREFIX_COMMON, strlen(PREFIX_COMMON)) != 0 ||
		    is_shrunk_tenant_map(map))
			continue;
		fd = fd >= 0 ? fd : make_common_map(map);
		err = fd < 0 ? fd : bpf_map__reuse_fd(map, fd);
		if (err)
			return err;
	}
	return 0;
}
