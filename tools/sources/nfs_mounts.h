/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* NFS mounts, as procfs describes them. Nothing here touches a mounted path, so nothing hangs. */
#ifndef SOURCES_NFS_MOUNTS_H
#define SOURCES_NFS_MOUNTS_H

#include <stdio.h>

#include "tools/model/status.h"

#define NFS_RDMA_PORT 20049

/* The numbers of an `xprt: rdma` line that we use. Kernels have printed from 20 to 27. */
enum {
	XPRT_CONNECTS = 2,
	XPRT_SENDS = 5,
	XPRT_RECEIVES = 6,
	XPRT_FAILED_MARSHALS = 18,
	XPRT_NUMBERS
};

/* One xprt: line, with what its mount says. A transport that mounts share has one under each. */
struct nfs_transport {
	char *mount_point;
	char server[96], version[8];
	unsigned int port;
	unsigned int index; /* among the lines of its mount */
	bool is_rdma;
	uint64_t numbers[XPRT_NUMBERS];
	size_t nr_numbers;
};

struct nfs_mounts {
	struct nfs_transport *transports;
	size_t count;
};

/* Of PROCFS/self/mountstats. Returns 0 or a negative errno; @mounts is to be freed either way. */
int nfs_mounts_read(struct nfs_mounts *mounts, const char *procfs);
void nfs_mounts_parse(struct nfs_mounts *mounts, FILE *mountstats);
void nfs_mounts_free(struct nfs_mounts *mounts);

/* Sets or clears the source's warning about mounts that could use RDMA, and do not. */
void nfs_mounts_point_out_tcp(const struct nfs_mounts *mounts, struct source_status *status,
			      const char *sysfs);

struct mount_point {
	struct mount_point *next;
	unsigned int major, minor;
	char path[];
};

/* The NFS mounts of @mountinfo, from its start. It may be NULL. */
struct mount_point *mount_points_read(FILE *mountinfo);
void mount_points_free(struct mount_point *points);

#endif
