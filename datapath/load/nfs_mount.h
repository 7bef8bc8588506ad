/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef DATAPATH_NFS_MOUNT_H
#define DATAPATH_NFS_MOUNT_H

#include "datapath/load/nfs_xdr.h"
#include "datapath/load/workload.h"

/*
 * Asks the target's portmapper and MOUNT service, over TCP, for the handle of its export, and sets
 * the credentials of target->program. On failure it complains, and returns a negative errno.
 */
int nfs_mount(struct workload_target *target, struct nfs_handle *root);

#endif
