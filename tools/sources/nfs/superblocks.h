/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * For the `xprtrdma` source: where each NFS superblock is mounted, in whichever namespace, and
 * which transports it uses. The BPF object finds the superblocks, and mountinfo names them.
 */
#ifndef SOURCES_NFS_SUPERBLOCKS_H
#define SOURCES_NFS_SUPERBLOCKS_H

#include "tools/sources/source.h"

struct nfs_places *nfs_places_open(const struct source *source);
void nfs_places_close(struct nfs_places *places);

/* Before a refresh. It opens an account for each transport, idle or not. */
void nfs_places_update(struct nfs_places *places);

/* After it. Returns false if no mount has changed since the last time. */
bool nfs_places_name_rows(struct nfs_places *places);

/* As a place_fn, for the volume of that @number. */
void nfs_places_place(struct nfs_places *places, uint64_t number, struct place *place);

#endif
