// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/block/multipath.h"

#include <unistd.h>

#include "bpf/abi/block.h"
#include "bpf/abi/names.h"
#include "tools/base/memory.h"
#include "tools/loader/hooks.h"

#include "bpf/block/dm_paths.skel.h"

static const module_list dm_modules = {
	{ .name = "dm_mod", .function = "dm_table_event" },
	{ .name = "dm_multipath", .function = "dm_register_path_selector" },
};

static struct dm_paths_bpf *load_reader(const char *sysfs)
{
	struct dm_paths_bpf *reader;
	struct hooks hooks;
	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = hooks.types_path);

	hooks_open(&hooks, sysfs, dm_modules);
	reader = dm_paths_bpf__open_opts(&options);
	if (reader && (hooks_prepare(&hooks, reader->obj) || skeleton_load(reader->skeleton))) {
		dm_paths_bpf__destroy(reader);
		reader = NULL;
	}
	hooks_close(&hooks);
	vmlinux_release();
	return reader;
}

/* It is attached to nothing and holds no module, so all sources share it until the process ends. */
static void mark_failed(struct source *source, int folder, const struct dm_paths *paths)
{
	static struct dm_paths_bpf *reader;
	static bool was_tried;
	const struct failed_paths *failed;

	if (!was_tried)
		reader = load_reader(source->scope->sysfs);
	was_tried = true;
	if (!reader || tracer_run(reader->progs.read_failed_paths, folder, 0)) {
		text_copy(source->status->warning, sizeof(source->status->warning),
			  "cannot see which paths multipathd has failed");
		return;
	}
	failed = &reader->bss->failed_paths;
	for (size_t i = 0; i < failed->count; i++) {
		struct dm_path *path = dm_paths_find(paths, failed->disks[i]);

		if (path)
			path->is_failed = true;
	}
}

static int open_disk(const struct source *source, const char *disk)
{
	return open_folder(path_of("%s/block/%s", source->scope->sysfs, disk).text);
}

static void ask_bpf(struct source *source, const char *device, const struct dm_paths *paths)
{
	struct sysfs_multipath given = { .folder = open_disk(source, device) };

	if (given.folder < 0)
		return;
	mark_failed(source, given.folder, paths);
	for (size_t i = 0; i < MAX_PATHS; i++) {
		given.path_folders[i] =
			i < paths->count ? open_disk(source, paths->all[i].disk.text) : -1;
		given.failed |= (uint32_t)(i < paths->count && paths->all[i].is_failed) << i;
	}
	tracer_call(source->tracer, PROGRAM_SET_MULTIPATH, (uintptr_t)&given, 0);
	for (size_t i = 0; i < MAX_PATHS; i++)
		close_folder(given.path_folders[i]);
	close_folder(given.folder);
}

/* `state` is that of a SCSI device or of an NVMe controller. Only ALUA has an `access_state`. */
static struct dm_path read_path(const char *folder)
{
	char state[24] = "", access[24] = "";
	struct dm_path path = {};

	text_copy(path.disk.text, sizeof(path.disk.text), basename(folder));
	file_read_line(path_of("%s/device/state", folder).text, state, sizeof(state));
	file_read_line(path_of("%s/device/access_state", folder).text, access, sizeof(access));
	path.is_disconnected =
		*state && strcmp(state, "running") != 0 && strcmp(state, "live") != 0;
	path.is_failed = !strcmp(state, "offline");
	path.is_standby = !strcmp(access, "standby");
	path.is_inaccessible = path.is_standby || !strcmp(access, "unavailable") ||
			       !strcmp(access, "transitioning") || !strcmp(access, "offline");
	return path;
}

struct dm_paths dm_paths_read(struct source *source, const char *device)
{
	const char *sysfs = source->scope->sysfs;
	struct dm_paths paths = {};
	glob_t found;

	/* The link to a disk that has been removed stays until multipathd reloads the device. */
	for (char **slave =
		     paths_matching(path_of("%s/block/%s/slaves/*", sysfs, device).text, &found);
	     *slave; slave++) {
		struct path folder = path_of("%s/block/%s", sysfs, basename(*slave));

		if (!access(folder.text, F_OK))
			*array_append(paths.all, paths.count) = read_path(folder.text);
	}
	globfree(&found);
	/* Once it has no path left, its I/O still waits on the connections that it had. */
	if (source->tracer && paths.count)
		ask_bpf(source, device, &paths);
	return paths;
}

struct dm_path *dm_paths_find(const struct dm_paths *paths, const char *disk)
{
	for (size_t i = 0; i < paths->count; i++)
		if (!strcmp(paths->all[i].disk.text, disk))
			return &paths->all[i];
	return NULL;
}

struct path_counts dm_paths_count(const struct dm_paths *paths)
{
	struct path_counts counts = {};

	for (size_t i = 0; i < paths->count; i++) {
		const struct dm_path *path = &paths->all[i];
		bool is_connected =
			path->conn_state ? state_is_up(*path->conn_state) : !path->is_disconnected;

		if (is_connected && !path->is_failed && path->is_standby)
			counts.standby++;
		else if (is_connected && !path->is_failed && !path->is_inaccessible)
			counts.up++;
		else
			counts.down++;
	}
	return counts;
}
