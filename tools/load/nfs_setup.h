/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a run against an NFS server needs first: the export, a connection and a scratch file. */
#pragma once

#include "tools/load/nfs_xdr.h"
#include "tools/load/workload.h"

/*
 * Asks the target's portmapper and MOUNT service, over TCP, for the handle of its export, and sets
 * the credentials of target->program. On failure it complains, and returns a negative errno.
 */
int nfs_mount(struct workload_target *target, struct nfs_handle *root);

/*
 * A connection for the NFS calls before and after a run, one at a time. It is traced like any
 * other, as "scratch/HOST#0", so that the metrics account for every call that the server counts.
 */

struct nfs_session;

/* Returns once it has connected, or else why the first attempt failed. */
int nfs_session_open(const struct workload_target *target, struct nfs_session **result);
void nfs_session_close(struct nfs_session *session);

/* Sets call->done, and returns the call's status. After -ETIMEDOUT every later call gets that. */
int nfs_session_call(struct nfs_session *session, struct rpc_call *call);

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
