/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Sorts mounts by what they share: the kernel gives those of one address, port and version the same
 * transports.
 */
#pragma once

#include "tools/sources/mount_points.h"
#include "tools/sources/nfs/transport_state.h"

struct nfs_client {
	char key[128];
	char name[128]; /* of its connections, without their numbers */
	char peer[96], address[64];
	uint64_t clock_ns; /* goes by the age of its mounts */
	struct client_transport {
		struct rpc_watch watch;
		struct progress progress;
	} * transports;
	size_t nr_transports;
	int64_t unexplained_ns; /* of its requests' time, by the queue and the round trip */
	__u64 finish_ns;	/* as much of that as has been counted */

	/* Of the latest reading: */
	uint64_t reading;
	const struct nfs_mount **mounts;
	size_t nr_mounts;
	struct nfs_figures gains; /* of all its superblocks */
	struct breakdown procedure_gains;
	uint64_t caps, seconds_passed;
	UT_hash_handle hh;
};

struct nfs_clients {
	struct nfs_client *all;
	struct superblock *superblocks;
	struct mount_point *points;
	uint64_t reading;
};

/* Takes @points over. The clients then point into @mounts. One without RDMA mounts is gone. */
void nfs_clients_update(struct nfs_clients *clients, const struct nfs_mounts *mounts,
			struct mount_point *points);
void nfs_clients_clear(struct nfs_clients *clients);
