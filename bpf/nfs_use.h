/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef BPF_NFS_USE_H
#define BPF_NFS_USE_H

#include <linux/types.h>

/* An NFS superblock uses a transport. With mountinfo, that gives the transport's mount points. */
struct nfs_use {
	__u64 serial; /* of the transport's account */
	__u32 major, minor;
};

#endif
