// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/block/targets.h"

#include <bpf/bpf.h>
#include <sys/sysmacros.h>

#include "bpf/abi/names.h"
#include "tools/base/memory.h"

#define KERNEL_MINOR_BITS 20

struct block_target *block_targets_find(const struct block_targets *targets, const char *disk)
{
	struct block_target *target;

	HASH_FIND_STR(targets->all, disk, target);
	return target;
}

struct block_target *block_targets_add(struct block_targets *targets, const char *disk)
{
	struct block_target *target = must(calloc(1, sizeof(*target)));

	text_copy(target->disk.text, sizeof(target->disk.text), disk);
	target->number = ++targets->nr_numbers;
	target->path = device_path_of(targets->source->scope->sysfs, disk);
	HASH_ADD_STR(targets->all, disk.text, target);
	return target;
}

/* See bpf/block/layers.bpf.h. */
static void follow_tenants(struct tracer *tracer, const struct layers *layers)
{
	if (!layers->has_threads || !tracer->skeleton.settings->tracks_tenants)
		return;
	for (size_t i = 1; i < layers->count; i++) {
		dev_t device = layers->all[i].device;
		__u32 number = major(device) << KERNEL_MINOR_BITS | minor(device);

		bpf_map_update_elem(tracer_map_fd(tracer, MAP_TENANT_LAYERS), &number, &number,
				    BPF_ANY);
	}
	tracer_attach_deferred(tracer);
}

static bool is_open(const struct source *source, const struct block_target *target)
{
	int folder =
		open_folder(path_of("%s/block/%s", source->scope->sysfs, target->disk.text).text);
	bool is = tracer_call(source->tracer, PROGRAM_IS_DISK_OPEN, target->number, folder) > 0;

	close_folder(folder);
	return is;
}

size_t block_target_read(const struct block_targets *targets, struct block_target *target)
{
	struct source *source = targets->source;
	struct layers layers = layers_read(source->scope->sysfs, target->disk.text);

	if (layers.count) {
		free(target->layers.all);
		target->layers = layers;
		target->path = layers.all->path;
	}
	free(target->dm_paths.all);
	target->dm_paths = is_dm(target->disk.text) ? dm_paths_read(source, target->disk.text)
						    : (struct dm_paths){};
	if (source->tracer) {
		follow_tenants(source->tracer, &layers);
		target->is_open = is_open(source, target);
	}
	return 1 + layers.count + target->dm_paths.count;
}

static void free_target(struct block_target *target)
{
	free(target->layers.all);
	free(target->dm_paths.all);
	free(target);
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow uthash's list through a deletion
/* The last reading tells BPF if a multipath device has only paths of others by now. */
static void forget(struct block_targets *targets, struct block_target *target)
{
	const struct tracer *tracer = targets->source->tracer;

	if (tracer && is_dm(target->disk.text))
		free(dm_paths_read(targets->source, target->disk.text).all);
	if (tracer)
		bpf_map_delete_elem(tracer_map_fd(tracer, MAP_KNOWN_DISKS), &target->number);
	HASH_DEL(targets->all, target);
	free_target(target);
}

void block_targets_finish(struct block_targets *targets)
{
	struct block_target *target, *next;

	HASH_ITER(hh, targets->all, target, next)
		if (!target->is_listed)
			forget(targets, target);
	if (!targets->all)
		return;
	disk_mounts_update(&targets->mounts, targets->source->scope->procfs, targets->wants_search);
	targets->wants_search = false;
	for_each_item(each, targets->all)
		targets->wants_search |=
			!disk_mounts_of(&targets->mounts, &each->layers, &each->mounts) &&
			each->is_open;
}
// NOLINTEND(clang-analyzer-unix.Malloc)

void block_targets_clear(struct block_targets *targets)
{
	hash_clear(targets->all, free_target);
	disk_mounts_clear(&targets->mounts);
}

bool block_target_is_in_use(const struct block_targets *targets, const struct block_target *target)
{
	return targets->source->tracer ? target->is_open : *target->mounts.text != '\0';
}
