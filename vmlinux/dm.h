/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* drivers/md/dm-core.h and dm-mpath.c, and include/linux/device-mapper.h */
#ifndef VMLINUX_DM_H
#define VMLINUX_DM_H

#include "vmlinux/block.h"

/* The private_data of its gendisk. */
struct mapped_device {
	struct dm_target *immutable_target; /* only if it takes requests, and not bios */
} CORE;

struct dm_target {
	void *private; /* the struct multipath */
} CORE;

struct multipath {
	struct list_head priority_groups;
} CORE;

struct priority_group {
	struct list_head list, pgpaths;
} CORE;

struct dm_dev {
	struct block_device *bdev;
} CORE;

struct pgpath {
	struct list_head list;
	struct dm_path {
		struct dm_dev *dev;
	} CORE path;
	bool is_active : 1;
} CORE;

#endif
