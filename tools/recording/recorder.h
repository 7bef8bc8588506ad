/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Records a snapshot's input: one frame for each refresh, in segments that stand alone. */
#pragma once

#include "tools/model/input/host.h"
#include "tools/model/snapshot.h"

#define DEFAULT_KEEP_BYTES (256 << 20)
#define MIN_KEEP_BYTES (1 << 20)

/*
 * Before the snapshot's first refresh. From then on its notice says why, while nothing can be
 * written. Returns NULL, with that notice set, if the folder will never do.
 */
struct recorder *recorder_start(struct snapshot *snapshot, const char *folder, uint64_t keep_bytes,
				void (*read_host)(struct host *host));

/* After the snapshot has had it. Returns false if a user's budget has no room for it. */
bool recorder_add(struct recorder *recorder, const struct input *input);
/* Between two refreshes. What the skipped ones count is stored with the next that is not. */
void recorder_skip_refreshes(struct recorder *recorder, bool skips);
/* Is all that it was given on the disk, or dropped? */
bool recorder_is_idle(const struct recorder *recorder);
/* Before the snapshot is cleared. Returns false, and sets the notice, if the end was not written.
 */
bool recorder_stop(struct recorder *recorder);
