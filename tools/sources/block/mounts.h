/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Where the host's disks are mounted, in any mount namespace. */
#pragma once

#include <stdio.h>

#include "tools/base/text.h"
#include "tools/sources/block/layers.h"

struct disk_mounts {
	FILE *mountinfo;
	struct mount_point *own, *foreign;
	struct mounted_device *devices; /* an index of both */
	bool has_changed;
	uint64_t next_read_ns, next_search_ns;
};

/* Other namespaces cost more, so they are searched only with @wants_search. */
void disk_mounts_update(struct disk_mounts *mounts, const char *procfs, bool wants_search);
void disk_mounts_clear(struct disk_mounts *mounts);

/* Fills @list, as for struct path_to. Returns true if the host itself has mounted a layer. */
bool disk_mounts_of(const struct disk_mounts *mounts, const struct layers *layers,
		    struct text_buf *list);
