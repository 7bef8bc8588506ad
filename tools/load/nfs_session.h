/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A connection for the NFS calls before and after a run, one at a time. It is traced like any
 * other, as "scratch/HOST#0", so that the metrics account for every call that the server counts.
 */
#ifndef LOAD_NFS_SESSION_H
#define LOAD_NFS_SESSION_H

#include "tools/load/workload.h"

struct nfs_session;

/* Returns once it has connected, or else why the first attempt failed. */
int nfs_session_open(const struct workload_target *target, struct nfs_session **result);
void nfs_session_close(struct nfs_session *session);

/* Sets call->done, and returns the call's status. After -ETIMEDOUT every later call gets that. */
int nfs_session_call(struct nfs_session *session, struct rpc_call *call);

#endif
