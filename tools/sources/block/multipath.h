/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The paths of a dm-multipath device, on any transport, and whether each can take I/O. */
#pragma once

#include "tools/sources/block/layers.h"
#include "tools/sources/source.h"

struct dm_path {
	struct disk_name disk;
	bool is_disconnected, is_failed, is_standby, is_inaccessible;
	/* For the caller to set, if one of its connections has the disk. It is newer than the rest.
	 */
	const enum conn_state *conn_state;
};

struct dm_paths {
	struct dm_path *all;
	size_t count;
};

/* Also tells the source's BPF object of them, if it has one. The result's `all` is for free(). */
struct dm_paths dm_paths_read(struct source *source, const char *device);

/* NULL if there is none. */
struct dm_path *dm_paths_find(const struct dm_paths *paths, const char *disk);

struct path_counts dm_paths_count(const struct dm_paths *paths);
