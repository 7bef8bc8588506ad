// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/nfs/mount_points.h"

#include <libmount.h>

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
struct mount_point *mount_points_read(FILE *mountinfo)
{
	struct mount_point *points = NULL;
	struct libmnt_table *table;
	struct libmnt_iter *iterator;
	struct libmnt_fs *mount;

	if (!mountinfo)
		return NULL;
	table = must(mnt_new_table());
	iterator = must(mnt_new_iter(MNT_ITER_BACKWARD));
	rewind(mountinfo);
	/* It resolves the name that it is given, so that must not lie in the current directory. */
	mnt_table_parse_stream(table, mountinfo, "/proc/self/mountinfo");
	while (!mnt_table_next_fs(table, iterator, &mount))
		if (mnt_fs_get_target(mount) && mnt_fs_get_fstype(mount) &&
		    fs_type_is_nfs(mnt_fs_get_fstype(mount)))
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
