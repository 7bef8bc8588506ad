/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* NFS mounts, as mountstats describes them. Nothing here touches a mounted path. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "tools/model/input/breakdown.h"
#include "tools/model/input/sampler.h"

#define NFS_RDMA_PORT 20049

/* The numbers of an `xprt: rdma` line that we use. Kernels have printed from 20 to 27. */
enum {
	XPRT_CONNECTS = 2,
	XPRT_IDLE_SECONDS = 4,
	XPRT_SENDS = 5,
	XPRT_RECEIVES = 6,
	XPRT_BAD_XIDS = 7,
	XPRT_FAILED_MARSHALS = 18,
	XPRT_NUMBERS
};

/* One xprt: line. A transport that mounts share has one under each. */
struct nfs_transport {
	bool is_rdma;
	uint64_t numbers[XPRT_NUMBERS];
	size_t nr_numbers;
};

/* Of the requests that a superblock has seen end, on whichever of its transports. */
struct nfs_figures {
	__u64 requests[RDMASCOPE_NR_OPS], duration_ms[RDMASCOPE_NR_OPS];
	__u64 queue_ms, round_trip_ms;
	__u64 bytes_read, bytes_written;
	__u64 timeouts, failures, delegations_returned;
};

struct nfs_mount {
	char *source; /* SERVER:/EXPORT */
	char *path;
	pid_t seen_by; /* as in struct mount_point */
	char server[96], version[8];
	unsigned int port;
	uint64_t timeout_s; /* timeo */
	uint64_t age_s;
	struct nfs_transport *transports;
	size_t nr_transports;
	struct nfs_figures figures;
	struct breakdown procedures; /* the same requests, without their bytes */
	uint64_t caps;		     /* what the figures give, of the lines that it has */
};

struct nfs_mounts {
	struct nfs_mount *all;
	size_t count, room;
};

/* These add to @mounts. The first returns 0 or a negative errno. */
int nfs_mounts_add(struct nfs_mounts *mounts, const char *path, pid_t seen_by);
void nfs_mounts_parse(struct nfs_mounts *mounts, FILE *mountstats);
void nfs_mounts_free(struct nfs_mounts *mounts);

enum rdmascope_op nfs_op_of(const char *procedure);

/* Lists the mounts that could use RDMA and do not, and sets or clears the source's warning. */
void nfs_mounts_point_out_tcp(const struct nfs_mounts *mounts, struct sampler *sampler,
			      struct source_status *status, const char *sysfs);
