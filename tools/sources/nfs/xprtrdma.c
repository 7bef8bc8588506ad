// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

#include "bpf/abi/nfs.h"
#include "tools/sources/kernel_source.h"
#include "tools/sources/mount_points.h"
#include "tools/sources/nfs/mounts.h"
#include "tools/sources/nfs/superblocks.h"

#include "bpf/nfs/xprtrdma.skel.h"
#include "bpf/nfs/xprtrdma_outer.skel.h"

DEFINE_OPEN_SKELETON(xprtrdma)
DEFINE_OPEN_SKELETON(xprtrdma_outer)

#define NFS_MODULES                                           \
	{ .name = "nfs", .function = "nfs_show_stats" },      \
	{                                                     \
		.name = "sunrpc", .function = "xprt_transmit" \
	}

static bool xprtrdma_start(struct source *source)
{
	if (!kernel_source_start(source))
		return false;
	source->state = superblocks_open(source);
	return true;
}

static void xprtrdma_stop(struct source *source)
{
	superblocks_close(source->state);
	source->state = NULL;
	source_close_tracer(source);
}

#define HOST_MOUNTS_EVERY_NS (10 * NS_PER_S)

static void point_out_tcp(struct source *source)
{
	pid_t viewer = viewer_of_host(source->scope->procfs);
	struct nfs_mounts mounts = {};

	/* The kernel tells only of changes in our own namespace. */
	source->next_search_ns =
		viewer ? source->sampler->time_ns + HOST_MOUNTS_EVERY_NS : UINT64_MAX;
	nfs_mounts_add(&mounts, process_file(source->scope->procfs, viewer, "mountstats").text,
		       viewer);
	nfs_mounts_point_out_tcp(&mounts, source->sampler, source->status, source->scope->sysfs);
	nfs_mounts_free(&mounts);
}

static void xprtrdma_refresh(struct source *source)
{
	superblocks_update(source->state);
	tracer_refresh(source->tracer, NULL);
	if (superblocks_name_conns(source->state) ||
	    source->sampler->time_ns >= source->next_search_ns)
		point_out_tcp(source);
}

static void locate(void *source, uint64_t volume, struct location *location)
{
	superblocks_locate(((struct source *)source)->state, volume, location);
}

static void describe(const void *priv, struct description *description)
{
	const struct xprtrdma_priv *own = priv;
	char version[16] = "";

	if (own->identity.nfs_version)
		text_format(version, sizeof(version), "/v%u", own->identity.nfs_version);
	text_format(description->name, sizeof(description->name), "%s%s#%u",
		    address_text(&own->ends.peer, NFS_RDMA_PORT).text, version,
		    own->identity.index);
	describe_endpoints(&own->ends, description);
}

#define CAPS_RPC (CAP(credits) | (CAPS_STAGES & ~CAP(stage_marshal)))
#define NFS_LEVEL                                                                    \
	.start = xprtrdma_start, .refresh = xprtrdma_refresh, .stop = xprtrdma_stop, \
	.describe = describe, .locate = locate

const struct source_type xprtrdma_source = {
	.name = "xprtrdma",
	.subject = "the kernel's NFS/RDMA client",
	.levels[0] = {
		NFS_LEVEL,
		.caps[RDMASCOPE_CLIENT] = CAPS_BASICS | CAP(round_trip) | CAPS_RPC,
		.map_errors = RPC_CLIENT_MAP_ERRORS,
		.modules = { { .name = "rpcrdma", .function = "rpcrdma_xprt_connect" }, NFS_MODULES },
		.open_skeleton = open_xprtrdma,
	},
	.levels[1] = {
		NFS_LEVEL,
		.level = LEVEL_outer,
		.lacks = OUTER_LACKS,
		.caps[RDMASCOPE_CLIENT] = CAPS_REQUESTS | CAP(map_errors) | CAPS_RPC,
		.map_errors = RPC_CLIENT_MAP_ERRORS,
		.modules = { NFS_MODULES },
		.open_skeleton = open_xprtrdma_outer,
	},
};
