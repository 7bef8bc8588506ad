// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/block/mounts.h"

#include <poll.h>
#include <sys/sysmacros.h>
#include <uthash.h>

#include "tools/base/memory.h"
#include "tools/model/input/input.h"
#include "tools/sources/mount_points.h"

#define SEARCH_GAP_NS (5 * NS_PER_S)

struct mounted_device {
	/* "253:1". For btrfs, whose number is no disk's, it is the path from which it was mounted.
	 */
	struct device_path key;
	struct text_buf mounts;
	bool is_foreign;
	UT_hash_handle hh;
};

static struct device_path key_of_number(dev_t device)
{
	struct device_path key;

	text_format(key.text, sizeof(key.text), "%u:%u", major(device), minor(device));
	return key;
}

static struct mounted_device *find(const struct disk_mounts *mounts, const char *key)
{
	struct mounted_device *device;

	HASH_FIND_STR(mounts->devices, key, device);
	return device;
}

/* In the order in which they were mounted, so that the original precedes its bind mounts. */
static void add_to_index(struct disk_mounts *mounts, const struct mount_point *points)
{
	for (const struct mount_point *point = points; point; point = point->next) {
		struct device_path key = key_of_number(point->device);
		struct mounted_device *device;

		if (!major(point->device))
			text_copy(key.text, sizeof(key.text), point->source);
		device = find(mounts, key.text);
		if (!device) {
			device = must(calloc(1, sizeof(*device)));
			device->key = key;
			device->is_foreign = is_foreign_viewer(point->seen_by);
			HASH_ADD_STR(mounts->devices, key.text, device);
		}
		if (device->is_foreign == is_foreign_viewer(point->seen_by))
			mounts_append(&device->mounts, point->path);
	}
}

/* Returns true if it has read them. */
static bool read_own(struct disk_mounts *mounts, const char *procfs)
{
	struct pollfd change = { mounts->mountinfo ? fileno(mounts->mountinfo) : -1, POLLPRI };
	uint64_t now = now_ns();

	mounts->has_changed |= !mounts->mountinfo || poll(&change, 1, 0) > 0;
	if (!mounts->has_changed || now < mounts->next_read_ns)
		return false;
	if (!mounts->mountinfo)
		mounts->mountinfo =
			fopen(process_file(procfs, viewer_of_host(procfs), "mountinfo").text, "re");
	mount_points_free(mounts->own);
	mounts->own = mount_points_read(mounts->mountinfo, MOUNTS_of_disks);
	mounts->has_changed = false;
	mounts->next_read_ns = next_search_after(now, 0);
	return true;
}

/* Returns true if they may have changed. */
static bool read_foreign(struct disk_mounts *mounts, const char *procfs, bool wants_search)
{
	uint64_t now = now_ns();

	if (wants_search ? now < mounts->next_search_ns : !mounts->foreign)
		return false;
	mount_points_free(mounts->foreign);
	mounts->foreign = NULL;
	if (!wants_search)
		return true;
	mounts->foreign = mount_points_elsewhere(procfs, mounts->own, MOUNTS_of_disks);
	mounts->next_search_ns = next_search_after(now, SEARCH_GAP_NS);
	return true;
}

void disk_mounts_update(struct disk_mounts *mounts, const char *procfs, bool wants_search)
{
	bool is_stale = read_own(mounts, procfs);

	if (!read_foreign(mounts, procfs, wants_search) && !is_stale)
		return;
	hash_clear(mounts->devices, free);
	add_to_index(mounts, mounts->own);
	add_to_index(mounts, mounts->foreign);
}

void disk_mounts_clear(struct disk_mounts *mounts)
{
	if (mounts->mountinfo)
		fclose(mounts->mountinfo);
	mount_points_free(mounts->own);
	mount_points_free(mounts->foreign);
	hash_clear(mounts->devices, free);
}

bool disk_mounts_of(const struct disk_mounts *mounts, const struct layers *layers,
		    struct text_buf *list)
{
	bool has_own = false;

	list->text[0] = '\0';
	for (size_t i = 0; i < layers->count; i++) {
		const struct layer *layer = &layers->all[i];
		const struct mounted_device *device =
			find(mounts, key_of_number(layer->device).text)
				?: find(mounts, layer->path.text);

		if (!device)
			continue;
		has_own |= !device->is_foreign;
		if (strlen(list->text) + strlen(device->mounts.text) < sizeof(list->text))
			APPEND(*list, "%s", device->mounts.text);
	}
	return has_own;
}
