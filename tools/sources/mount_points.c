// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/mount_points.h"

#include <dirent.h>
#include <libmount.h>
#include <search.h>
#include <sys/param.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "tools/base/memory.h"

static struct mount_point *mount_point_new(struct libmnt_fs *mount, struct mount_point *next)
{
	const char *path = mnt_fs_get_target(mount);
	struct mount_point *point = must(calloc(1, sizeof(*point) + strlen(path) + 1));
	char *address;
	size_t length;

	point->next = next;
	point->source = must(strdup(mnt_fs_get_source(mount) ? mnt_fs_get_source(mount) : ""));
	point->options =
		must(strdup(mnt_fs_get_fs_options(mount) ? mnt_fs_get_fs_options(mount) : ""));
	point->device = mnt_fs_get_devno(mount);
	if (!mnt_fs_get_option(mount, "addr", &address, &length) && address)
		text_format(point->address, sizeof(point->address), "%.*s", (int)length, address);
	memcpy(point->path, path, strlen(path) + 1);
	return point;
}

/* Without a cache, libmount resolves no path. It skips a line that it cannot parse. */
static struct libmnt_table *read_table(FILE *mountinfo)
{
	struct libmnt_table *table = must(mnt_new_table());

	if (!mountinfo)
		return table;
	rewind(mountinfo);
	/* It resolves the name that it is given, so that must not lie in the current directory. */
	mnt_table_parse_stream(table, mountinfo, "/proc/self/mountinfo");
	return table;
}

struct libmnt_table *mount_table_seen_by(const char *procfs, pid_t pid)
{
	FILE *mountinfo = fopen(process_file(procfs, pid, "mountinfo").text, "re");
	struct libmnt_table *table = read_table(mountinfo);

	if (mountinfo)
		fclose(mountinfo);
	return table;
}

/* btrfs has a device number of its own, like a file system without a disk. */
static bool is_of_kind(struct libmnt_fs *mount, enum mount_kind kind)
{
	const char *type = mnt_fs_get_fstype(mount);

	if (!type || !mnt_fs_get_target(mount))
		return false;
	return kind == MOUNTS_of_nfs ? fs_type_is_nfs(type)
				     : major(mnt_fs_get_devno(mount)) || !strcmp(type, "btrfs");
}

struct mount_point *mount_points_read(FILE *mountinfo, enum mount_kind kind)
{
	struct libmnt_iter *iterator = must(mnt_new_iter(MNT_ITER_BACKWARD));
	struct libmnt_table *table = read_table(mountinfo);
	struct mount_point *points = NULL;
	struct libmnt_fs *mount;

	while (!mnt_table_next_fs(table, iterator, &mount))
		if (is_of_kind(mount, kind))
			points = mount_point_new(mount, points);
	mnt_free_iter(iterator);
	mnt_unref_table(table);
	return points;
}

void mount_points_free(struct mount_point *points)
{
	for (struct mount_point *next; points; points = next) {
		next = points->next;
		free(points->source);
		free(points->options);
		free(points);
	}
}

#define SEARCH_COST_FACTOR 200

struct search {
	enum mount_kind kind;
	void *namespaces, *devices; /* sets of numbers, for tsearch() */
	struct mount_point *found, **end;
};

static int compare_numbers(const void *a, const void *b)
{
	return COMPARE((uintptr_t)a, (uintptr_t)b);
}

static bool set_has(void *const *set, uintptr_t number)
{
	return tfind((void *)number, set, compare_numbers); // NOLINT(performance-no-int-to-ptr)
}

static void set_add(void **set, uintptr_t number)
{
	must(tsearch((void *)number, set, compare_numbers)); // NOLINT(performance-no-int-to-ptr)
}

static void keep_number(void *number)
{
}

struct path process_file(const char *procfs, pid_t pid, const char *name)
{
	return pid ? path_of("%s/%d/%s", procfs, pid, name) : path_of("%s/self/%s", procfs, name);
}

struct mount_point *mount_points_seen_by(const char *procfs, pid_t pid, enum mount_kind kind)
{
	FILE *mountinfo = fopen(process_file(procfs, pid, "mountinfo").text, "re");
	struct mount_point *points = mount_points_read(mountinfo, kind);

	if (mountinfo)
		fclose(mountinfo);
	for (struct mount_point *point = points; point; point = point->next)
		point->seen_by = pid;
	return points;
}

/* The link reads mnt:[NUMBER]. Returns 0 if we may not look. */
static uintptr_t namespace_of(const char *procfs, pid_t pid)
{
	char link[32] = "";

	if (readlink(process_file(procfs, pid, "ns/mnt").text, link, sizeof(link) - 1) < 0)
		return 0;
	return strtoul(link + strcspn(link, "0123456789"), NULL, 10);
}

pid_t viewer_of_host(const char *procfs)
{
	uintptr_t first = namespace_of(procfs, 1);

	return first && first != namespace_of(procfs, 0);
}

static void know_devices(struct search *search, const struct mount_point *points)
{
	for (; points; points = points->next)
		set_add(&search->devices, points->device);
}

static void keep_new_points(struct search *search, struct mount_point *points)
{
	struct mount_point **first = search->end;

	for (struct mount_point *next; points; points = next) {
		next = points->next;
		points->next = NULL;
		if (set_has(&search->devices, points->device)) {
			mount_points_free(points);
		} else {
			*search->end = points;
			search->end = &points->next;
		}
	}
	know_devices(search, *first);
}

static void visit_process(struct search *search, const char *procfs, pid_t pid)
{
	uintptr_t namespace = pid > 0 ? namespace_of(procfs, pid) : 0;

	if (!namespace || set_has(&search->namespaces, namespace))
		return;
	set_add(&search->namespaces, namespace);
	keep_new_points(search, mount_points_seen_by(procfs, pid, search->kind));
}

struct mount_point *mount_points_elsewhere(const char *procfs, const struct mount_point *own,
					   enum mount_kind kind)
{
	struct search search = { .kind = kind, .end = &search.found };
	DIR *processes = opendir(procfs);

	if (!processes)
		return NULL;
	set_add(&search.namespaces, namespace_of(procfs, 0));
	know_devices(&search, own);
	for (const struct dirent *entry; (entry = readdir(processes));)
		visit_process(&search, procfs, (pid_t)strtol(entry->d_name, NULL, 10));
	closedir(processes);
	tdestroy(search.namespaces, keep_number);
	tdestroy(search.devices, keep_number);
	return search.found;
}

uint64_t next_search_after(uint64_t began_ns, uint64_t least_gap_ns)
{
	uint64_t now = now_ns();

	return now + MAX(least_gap_ns, SEARCH_COST_FACTOR * (now - began_ns));
}
