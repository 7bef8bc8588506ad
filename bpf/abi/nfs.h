/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the NFS sources keep of a connection, for their BPF programs and the tool. */
#pragma once

#include "bpf/abi/endpoints.h"

/* Answers in a row that refuse a file. See bpf/nfs/answers.bpf.h. */
struct refusals {
	__u64 mount;
	__u64 count;
};

struct xprtrdma_priv {
	struct endpoints ends;
	struct refusals refusals;
	struct {
		__u32 nfs_version; /* 0 if it is not known */
		__u32 index;	   /* among the transports of its mount */
	} identity;
	__u64 regions_before;  /* the kernel's own total when the stats entry was opened */
	__u64 connects;	       /* at level outer: the kernel's own total, as last seen */
	__u32 is_hanging_up;   /* at level outer: this end has begun to */
	__u32 dropped_a_reply; /* so the timeout that follows is no news */
	struct map_error {
		__u16 is_pending, kind;
		__u32 entries;
	} map_error; /* waits for a later hook to give its errno */
};

#define MAX_TRANSPORTS 32 /* of one client; nconnect gives 16 at most */

/* Each superblock has an RPC client of its own, and so its number is a request's volume. */
#define VOLUME_OF_CLIENT(number) ((number) + 1)

/* What an NFS superblock uses. The rest of each array is 0. */
struct nfs_use {
	__u32 serials[MAX_TRANSPORTS]; /* of the stats entries of its transports */
	__u32 volumes[2];	       /* for NFS itself, and for version 3's ACLs */
};

struct svcrdma_priv {
	struct endpoints ends;
	struct refusals refusals;
	struct {
	} identity; /* its ends name it */
};
