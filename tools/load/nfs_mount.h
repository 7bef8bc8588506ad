/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef LOAD_NFS_MOUNT_H
#define LOAD_NFS_MOUNT_H

#include "tools/load/nfs_xdr.h"
#include "tools/load/workload.h"

/*
 * Asks the target's portmapper and MOUNT service, over TCP, for the handle of its export, and sets
 * the credentials of target->program. On failure it complains, and returns a negative errno.
 */
int nfs_mount(struct workload_target *target, struct nfs_handle *root);

#endif
