/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What lies on a disk, as sysfs shows it: partitions, dm-multipath, LVM, dm-crypt and md. */
#pragma once

#include <string.h>
#include <sys/types.h>

#include "tools/base/files.h"

/* The kernel's, such as sda or dm-0. */
struct disk_name {
	char text[32];
};

/* The name in /dev that people know. */
struct device_path {
	char text[144];
};

struct layer {
	dev_t device;
	struct device_path path;
};

struct layers {
	struct layer *all; /* the disk itself is the first */
	size_t count;
	bool has_threads; /* some layer may send bios from a thread of its own */
};

static inline bool is_dm(const char *disk)
{
	return !strncmp(disk, "dm-", strlen("dm-"));
}

struct device_path device_path_of(const char *sysfs, const char *disk);

/* The dm-multipath device of which the disk in @folder is a path. Empty if there is none. */
struct disk_name multipath_above(const char *sysfs, const char *folder);

/* The result's `all` is for free(). */
struct layers layers_read(const char *sysfs, const char *disk);
