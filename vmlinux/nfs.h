/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The NFS client: include/linux/nfs_fs.h, nfs_fs_sb.h and nfs_xdr.h */
#ifndef VMLINUX_NFS_H
#define VMLINUX_NFS_H

#include "vmlinux/fs.h"
#include "vmlinux/sunrpc.h"

struct nfs_server {
	struct rpc_clnt *client, *client_acl;
} CORE;

struct nfs_inode {
	struct nfs_fh {
		unsigned short size;
	} CORE fh;
	struct inode vfs_inode;
} CORE;

struct nfs4_sequence_args {
	struct nfs4_slot *sa_slot;
} CORE;

/* Of a READ or a WRITE. */
struct nfs_pgio_header {
	struct inode *inode;
	struct nfs_direct_req *dreq; /* NULL unless it bypasses the page cache */
	struct nfs_pgio_args {
		struct nfs_fh *fh;
	} CORE args;
} CORE;

struct nfs_pgio_res {
	__u64 count;
} CORE;

struct nfs_commit_data {
	struct inode *inode;
	struct nfs_commitargs {
		struct nfs_fh *fh;
	} CORE args;
} CORE;

#endif
