/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * For the `xprtrdma` source: where each NFS superblock is mounted, in whichever namespace, and
 * which transports it uses. The BPF object finds the superblocks, and mountinfo names them.
 */
#pragma once

#include "tools/sources/source.h"

struct superblocks *superblocks_open(const struct source *source);
void superblocks_close(struct superblocks *superblocks);

/* Before a refresh. It opens a stats entry for each transport, idle or not. */
void superblocks_update(struct superblocks *superblocks);

/* After it. Returns false if no mount has changed since the last time. */
bool superblocks_name_conns(struct superblocks *superblocks);

/* As a locate_fn, for the volume of that @number. */
void superblocks_locate(struct superblocks *superblocks, uint64_t number,
			struct location *location);
