/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The disks that people use: a multipath device, or else a connection's own disk. */
#pragma once

#include "tools/sources/block/mounts.h"
#include "tools/sources/block/multipath.h"

struct block_target {
	struct disk_name disk;
	uint64_t number; /* by which BPF knows it */
	uint64_t pass;	 /* the scan's, when it was last read */

	struct device_path path;
	struct layers layers; /* the last that it had, once it has gone */
	struct dm_paths dm_paths;
	bool is_open;

	/* The scan finds these anew in each refresh. */
	struct text_buf mounts;
	struct path_counts counts; /* of its connections' disks */
	bool is_listed;		   /* by one of those, even if that disk has gone */
	bool has_foreign_path;	   /* NVMe's own multipath has one on another transport */
	UT_hash_handle hh;
};

struct block_targets {
	struct source *source;
	struct block_target *all;
	uint64_t nr_numbers;
	struct disk_mounts mounts;
	bool wants_search; /* one is open, and the host has not mounted it */
};

/* NULL if there is none. */
struct block_target *block_targets_find(const struct block_targets *targets, const char *disk);
struct block_target *block_targets_add(struct block_targets *targets, const char *disk);
/* Returns how many devices it has looked at. */
size_t block_target_read(const struct block_targets *targets, struct block_target *target);

/* Forgets those that are not listed, and finds the mounts of the others. */
void block_targets_finish(struct block_targets *targets);
void block_targets_clear(struct block_targets *targets);

/* Without BPF we know of no other use than a mount. */
bool block_target_is_in_use(const struct block_targets *targets, const struct block_target *target);
