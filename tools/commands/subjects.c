// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/commands/subjects.h"

#include <libmount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "tools/base/memory.h"
#include "tools/sources/block/layers.h"
#include "tools/sources/mount_points.h"

#define MAX_LINKS 40 /* in a path, as the kernel has it */
#define MAX_LAYERS 16

/* The mount that has @path, which is absolute and has no link. The latest covers the others. */
static struct libmnt_fs *mount_of(struct libmnt_table *mounts, const char *path)
{
	struct libmnt_iter *iterator = must(mnt_new_iter(MNT_ITER_FORWARD));
	struct libmnt_fs *mount, *found = NULL;
	size_t longest = 0;

	while (!mnt_table_next_fs(mounts, iterator, &mount)) {
		const char *target = mnt_fs_get_target(mount);
		size_t length = target && strcmp(target, "/") != 0 ? strlen(target) : 0;

		if (!target || length < longest || strncmp(path, target, length) != 0 ||
		    (path[length] && path[length] != '/'))
			continue;
		found = mount;
		longest = length;
	}
	mnt_free_iter(iterator);
	return found;
}

/* This program has come from the root file system, and the others are in memory. */
static bool cannot_hang(struct libmnt_fs *mount)
{
	return mount &&
	       (mnt_fs_streq_target(mount, "/") || mnt_fs_match_fstype(mount, "devtmpfs,tmpfs"));
}

/* Returns false unless @path is a link that is safe to read. */
static bool read_link(struct libmnt_table *mounts, const char *path, struct path *target)
{
	*target = (struct path){};
	return cannot_hang(mount_of(mounts, path)) &&
	       readlink(path, target->text, sizeof(target->text) - 1) > 0;
}

static void go_up(struct path *path)
{
	char *slash = strrchr(path->text, '/');

	if (slash)
		*slash = '\0';
}

/* As realpath(), but for the links that read_link() leaves alone. The root is empty. */
static struct path resolve(struct libmnt_table *mounts, const char *typed)
{
	struct path path = {}, rest = path_of("%s", typed), link;
	int links = 0;

	if (*typed != '/' && (!getcwd(path.text, sizeof(path.text)) || !path.text[1]))
		path.text[0] = '\0';
	for (char *at = rest.text; at;) {
		const char *name = strsep(&at, "/");

		if (!strcmp(name, ".."))
			go_up(&path);
		if (!*name || !strcmp(name, ".") || !strcmp(name, ".."))
			continue;
		text_append(path.text, sizeof(path.text), "/%s", name);
		if (!read_link(mounts, path.text, &link) || links++ >= MAX_LINKS)
			continue;
		go_up(&path);
		if (*link.text == '/')
			path.text[0] = '\0';
		rest = path_of("%s/%s", link.text, at ? at : "");
		at = rest.text;
	}
	return path;
}

static void add_target(struct subject *subject, const char *target)
{
	paths_add(&subject->targets, (struct path_to){ .target = (char *)target });
}

/* A path stands for the multipath device above it. */
static void add_disk(struct subject *subject, const char *sysfs, const char *folder)
{
	const char *disk = basename(folder);
	struct disk_name holder = multipath_above(sysfs, folder);

	add_target(subject, path_of("/dev/%s", disk).text);
	add_target(subject, device_path_of(sysfs, *holder.text ? holder.text : disk).text);
}

/* @entry leads to a block device in sysfs. Adds that, and each one beneath it. */
// NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_LAYERS
static void add_disks(struct subject *subject, const char *sysfs, const char *entry, int depth)
{
	char *folder = depth < MAX_LAYERS ? realpath(entry, NULL) : NULL;
	glob_t found;

	if (!folder)
		return;
	if (!access(path_of("%s/partition", folder).text, F_OK))
		*strrchr(folder, '/') = '\0';
	add_disk(subject, sysfs, folder);
	for (char **slave = paths_matching(path_of("%s/slaves/*", folder).text, &found); *slave;
	     slave++)
		add_disks(subject, sysfs, *slave, depth + 1);
	globfree(&found);
	free(folder);
}

static struct path folder_of_device(const char *sysfs, dev_t device)
{
	return path_of("%s/dev/block/%u:%u", sysfs, major(device), minor(device));
}

static void add_device(struct subject *subject, const char *sysfs, const char *device)
{
	struct stat node;

	add_target(subject, device);
	/* Without udev, such a name is a device node, and no link to /dev/dm-N. */
	if (!strncmp(device, "/dev/mapper/", strlen("/dev/mapper/")) && !lstat(device, &node) &&
	    S_ISBLK(node.st_mode))
		add_disks(subject, sysfs, folder_of_device(sysfs, node.st_rdev).text, 0);
	else if (!strncmp(device, "/dev/", strlen("/dev/")))
		add_disks(subject, sysfs,
			  path_of("%s/class/block/%s", sysfs, device + strlen("/dev/")).text, 0);
}

static bool is_over_rdma(struct libmnt_fs *mount)
{
	char *protocol;
	size_t length;

	return !mnt_fs_get_option(mount, "proto", &protocol, &length) && protocol &&
	       !strncmp(protocol, "rdma", strlen("rdma"));
}

/* btrfs has a device number of its own, so the source counts too. */
static void add_mount(struct subject *subject, struct libmnt_table *mounts, struct libmnt_fs *mount,
		      const char *sysfs)
{
	const char *source = mnt_fs_get_srcpath(mount);
	dev_t device = mnt_fs_get_devno(mount);

	add_target(subject, mnt_fs_get_target(mount));
	if (mnt_fs_match_fstype(mount, "nfs,nfs4")) {
		subject->place = is_over_rdma(mount) ? LIES_ON_NFS_RDMA : LIES_ON_OTHER_NFS;
	} else if (mnt_fs_match_fstype(mount, "autofs")) {
		subject->place = AWAITS_AUTOMOUNT;
	} else {
		add_disks(subject, sysfs, folder_of_device(sysfs, device).text, 0);
		if (source && *source == '/')
			add_device(subject, sysfs, resolve(mounts, source).text);
	}
}

static void find_subject(struct subject *subject, struct libmnt_table *mounts, const char *sysfs)
{
	const char *typed = subject->name;
	bool is_disk_name = !strpbrk(typed, "/.") &&
			    !access(path_of("%s/class/block/%s", sysfs, typed).text, F_OK);
	struct path path = is_disk_name ? path_of("/dev/%s", typed) : resolve(mounts, typed);
	struct libmnt_fs *mount = mount_of(mounts, path.text);

	/* The path itself counts, since the service may know a mount that this namespace lacks. */
	add_device(subject, sysfs, path.text);
	/* In a container, /dev lies on the root file system. */
	if (mount && strncmp(path.text, "/dev/", strlen("/dev/")) != 0)
		add_mount(subject, mounts, mount, sysfs);
}

struct subject *subjects_find(char *const *typed, size_t count, const struct scope *scope)
{
	struct subject *subjects = must(calloc(count + 1, sizeof(*subjects)));
	struct libmnt_table *mounts = mount_table_seen_by(scope->procfs, 0);

	for (size_t i = 0; i < count; i++) {
		subjects[i].name = typed[i];
		find_subject(&subjects[i], mounts, scope->sysfs);
	}
	mnt_unref_table(mounts);
	return subjects;
}

void subjects_free(struct subject *subjects, size_t count)
{
	for (size_t i = 0; i < count; i++)
		paths_clear(&subjects[i].targets);
	free(subjects);
}
