// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/block/layers.h"

#include <sys/sysmacros.h>
#include <unistd.h>

#include "tools/base/memory.h"

#define MAX_LAYERS 256 /* on one disk */

/* The program that makes a device of dm begins its UUID with a word of its own. */
static bool is_made_by(const char *folder, const char *prefix)
{
	char uuid[16] = "";

	file_read_line(path_of("%s/dm/uuid", folder).text, uuid, sizeof(uuid));
	return !strncmp(uuid, prefix, strlen(prefix));
}

struct device_path device_path_of(const char *sysfs, const char *disk)
{
	struct device_path path;
	char name[128] = "";

	if (is_dm(disk))
		file_read_line(path_of("%s/block/%s/dm/name", sysfs, disk).text, name,
			       sizeof(name));
	text_format(path.text, sizeof(path.text), *name ? "/dev/mapper/%s" : "/dev/%s",
		    *name ? name : disk);
	return path;
}

/* No other target of dm takes requests. With `queue_mode bio`, only multipathd's UUID tells. */
static bool is_multipath(const char *folder)
{
	return !access(path_of("%s/mq", folder).text, F_OK) || is_made_by(folder, "mpath-");
}

/* A path has no other holder. */
struct disk_name multipath_above(const char *sysfs, const char *folder)
{
	struct disk_name name = {};
	glob_t found;
	const char *holder = *paths_matching(path_of("%s/holders/dm-*", folder).text, &found);

	if (holder && is_multipath(path_of("%s/block/%s", sysfs, basename(holder)).text))
		text_copy(name.text, sizeof(name.text), basename(holder));
	globfree(&found);
	return name;
}

/* Returns false if it has gone, or is listed already. */
static bool add_layer(struct layers *layers, const char *sysfs, const char *folder)
{
	char number[24] = "", *minor;
	dev_t device;

	if (file_read_line(path_of("%s/dev", folder).text, number, sizeof(number)) ||
	    !(minor = strchr(number, ':')) || layers->count == MAX_LAYERS)
		return false;
	device = makedev(strtoul(number, NULL, 10), strtoul(minor + 1, NULL, 10));
	for (size_t i = 0; i < layers->count; i++)
		if (layers->all[i].device == device)
			return false;
	*array_append(layers->all, layers->count) =
		(struct layer){ device, device_path_of(sysfs, basename(folder)) };
	return true;
}

// NOLINTBEGIN(misc-no-recursion): no deeper than MAX_LAYERS
static void add_all(struct layers *layers, const char *sysfs, const char *folder, bool is_lvm);

/* LVM builds its thin, cached and RAID volumes on other volumes. A plain one has no thread. */
static void add_holder(struct layers *layers, const char *sysfs, const char *holder, bool is_on_lvm)
{
	char *folder = must(strdup(path_of("%s/block/%s", sysfs, holder).text));
	bool is_lvm = is_made_by(folder, "LVM-");

	layers->has_threads |= is_lvm ? is_on_lvm : !is_made_by(folder, "part");
	add_all(layers, sysfs, folder, is_lvm);
	free(folder);
}

static void add_all(struct layers *layers, const char *sysfs, const char *folder, bool is_lvm)
{
	const char *disk = basename(folder);
	glob_t found;

	if (!add_layer(layers, sysfs, folder))
		return;
	for (char **holder = paths_matching(path_of("%s/holders/*", folder).text, &found); *holder;
	     holder++)
		add_holder(layers, sysfs, basename(*holder), is_lvm);
	globfree(&found);
	if (is_dm(disk))
		return; /* its partitions are holders */
	for (char **partition = paths_matching(path_of("%s/%s*", folder, disk).text, &found);
	     *partition; partition++)
		add_all(layers, sysfs, *partition, false);
	globfree(&found);
}
// NOLINTEND(misc-no-recursion)

struct layers layers_read(const char *sysfs, const char *disk)
{
	struct layers layers = {};

	add_all(&layers, sysfs, path_of("%s/block/%s", sysfs, disk).text, false);
	return layers;
}
