/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the `xprtrdma` source keeps of a transport, for its BPF file and its loader. */
#ifndef BPF_XPRTRDMA_ACCOUNT_H
#define BPF_XPRTRDMA_ACCOUNT_H

#include "bpf/lib/endpoints.h"

struct xprtrdma_account {
	struct endpoints ends;
	struct {
		__u32 nfs_version; /* 0 if it is not known */
		__u32 index;	   /* among the transports of its mount */
	} origin;
	__u64 regions_before; /* the kernel's own total when the account was opened */
	__u32 latest_pid;
	__u32 dropped_a_reply; /* so the timeout that follows is no news */
	struct map_error {
		__u16 is_pending, kind;
		__u32 entries;
	} map_error; /* waits for a later hook to give its errno */
};

/* An NFS superblock uses a transport. With mountinfo, that gives the transport's mount points. */
struct nfs_use {
	__u64 serial; /* of the transport's account */
	__u32 major, minor;
};

#endif
