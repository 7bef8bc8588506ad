/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The scratch file, and the blocking calls that act on it. Each returns 0 or a negative errno. */
#ifndef LOAD_NFS_FILE_H
#define LOAD_NFS_FILE_H

#include "tools/load/nfs_session.h"
#include "tools/load/nfs_xdr.h"

struct nfs_file {
	struct nfs_handle directory;
	char name[NFS_NAME_MAX + 1];
	struct nfs_handle handle; /* set by create */
	struct nfs_limits limits; /* set by ask_limits */
};

int nfs_file_ask_limits(struct nfs_session *session, struct nfs_file *file);
int nfs_file_create(struct nfs_session *session, struct nfs_file *file);
int nfs_file_remove(struct nfs_session *session, struct nfs_file *file);

/* All of @length, in as many calls as the limits take. */
int nfs_file_write(struct nfs_session *session, struct nfs_file *file, const char *data,
		   size_t length);
int nfs_file_read(struct nfs_session *session, struct nfs_file *file, char *data, size_t length);

/* The decode() of a READ. A short one shows in call->moved. */
int nfs_decode_read(struct rpc_call *call, struct xdr_stream *results);

#endif
