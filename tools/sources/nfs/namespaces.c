// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/nfs/namespaces.h"

#include <dirent.h>
#include <search.h>
#include <sys/param.h>
#include <unistd.h>

#include "tools/base/memory.h"

#define SEARCH_COST_FACTOR 200

struct search {
	void *namespaces, *devices; /* sets of numbers, for tsearch() */
	struct mount_point *found, **end;
};

static int compare_numbers(const void *a, const void *b)
{
	return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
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

struct mount_point *mount_points_seen_by(const char *procfs, pid_t pid)
{
	FILE *mountinfo = fopen(process_file(procfs, pid, "mountinfo").text, "re");
	struct mount_point *points = mount_points_read(mountinfo);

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
	keep_new_points(search, mount_points_seen_by(procfs, pid));
}

struct mount_point *mount_points_elsewhere(const char *procfs, const struct mount_point *own)
{
	struct search search = { .end = &search.found };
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
