// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <bpf/bpf.h>
#include <errno.h>
#include <poll.h>
#include <sys/sysmacros.h>

#include "bpf/xprtrdma_account.h"
#include "tools/model/memory.h"
#include "tools/sources/kernel_source.h"
#include "tools/sources/mount_points.h"
#include "tools/sources/nfs_mounts.h"

#include "xprtrdma.skel.h"
#include "xprtrdma_outer.skel.h"

DEFINE_OPEN_SKELETON(xprtrdma)
DEFINE_OPEN_SKELETON(xprtrdma_outer)

#define NFS_MODULES                                           \
	{ .name = "nfs", .function = "nfs_show_stats" },      \
	{                                                     \
		.name = "sunrpc", .function = "xprt_transmit" \
	}

struct mounts {
	FILE *info; /* mountinfo, which poll() marks when the table has changed */
	uint64_t accounts_opened;
	bool were_read;
};

static bool xprtrdma_start(struct source *source)
{
	struct mounts *mounts;

	if (!kernel_source_start(source))
		return false;
	source->state = mounts = must(calloc(1, sizeof(*mounts)));
	mounts->info = fopen(path_of("%s/self/mountinfo", source->scope->procfs).text, "re");
	return true;
}

static void xprtrdma_stop(struct source *source)
{
	struct mounts *mounts = source->state;

	if (mounts && mounts->info)
		fclose(mounts->info);
	free(mounts);
	source->state = NULL;
	source_close_tracer(source);
}

/* A transport can also join a mount later, as a trunk does. */
static bool mounts_have_changed(const struct source *source, struct mounts *mounts)
{
	struct pollfd change = { mounts->info ? fileno(mounts->info) : -1, POLLPRI };
	uint64_t opened = source->tracer->skeleton.health->accounts_opened;
	bool changed =
		poll(&change, 1, 0) > 0 || !mounts->were_read || opened != mounts->accounts_opened;

	mounts->accounts_opened = opened;
	return changed;
}

static void point_out_tcp(struct source *source)
{
	struct nfs_mounts mounts;

	nfs_mounts_read(&mounts, source->scope->procfs);
	nfs_mounts_point_out_tcp(&mounts, source->status, source->scope->sysfs);
	nfs_mounts_free(&mounts);
}

/* The kernel's own form of a dev_t. */
static uint32_t superblock_key(dev_t device)
{
	return major(device) << 20 | minor(device);
}

static void name_targets(struct source *source, FILE *mountinfo)
{
	int uses = bpf_object__find_map_fd_by_name(source->tracer->object, "uses");
	struct mount_point *points = mount_points_read(mountinfo);
	struct targets targets = {};
	struct nfs_use use;
	uint32_t key;

	for (const struct mount_point *point = points; point; point = point->next) {
		key = superblock_key(point->device);
		if (bpf_map_lookup_elem(uses, &key, &use))
			continue;
		for (int i = 0; i < MAX_TRANSPORTS; i++) {
			struct row *row = accounts_row(&source->tracer->accounts, use.serials[i]);

			if (row)
				targets_add(&targets, row, point->path, false);
		}
	}
	while (!bpf_map_get_next_key(uses, NULL, &key) && !bpf_map_delete_elem(uses, &key))
		continue;
	targets_apply(&targets);
	mount_points_free(points);
}

static void xprtrdma_refresh(struct source *source)
{
	struct mounts *mounts = source->state;
	bool changed = mounts_have_changed(source, mounts);

	if (changed) {
		mounts->were_read = !tracer_call(source->tracer, "find_mounts", 0, 0);
		point_out_tcp(source);
	}
	tracer_refresh(source->tracer, NULL);
	if (changed)
		name_targets(source, mounts->info);
}

static void describe(const void *own, struct description *description)
{
	const struct xprtrdma_account *account = own;
	char version[16] = "";

	if (account->origin.nfs_version)
		text_format(version, sizeof(version), "/v%u", account->origin.nfs_version);
	text_format(description->name, sizeof(description->name), "%s%s#%u",
		    address_text(&account->ends.peer, NFS_RDMA_PORT).text, version,
		    account->origin.index);
	describe_endpoints(&account->ends, description);
}

static const struct kernel_source kernel_source = {
	.modules = { { .name = "rpcrdma", .function = "rpcrdma_xprt_connect" }, NFS_MODULES },
	.open_skeleton = open_xprtrdma,
	.describe = describe,
};

static const struct kernel_source outer_kernel_source = {
	.modules = { NFS_MODULES },
	.open_skeleton = open_xprtrdma_outer,
	.describe = describe,
};

#define KNOWS_RPC (KNOWS(credits) | (KNOWS_STAGES & ~KNOWS(stage_marshal)))

static const struct source_type outer_source = {
	.level = LEVEL_outer,
	.lacks = OUTER_LACKS,
	.knows[RDMASCOPE_CLIENT] = KNOWS_REQUESTS | KNOWS_RPC,
	.start = xprtrdma_start,
	.refresh = xprtrdma_refresh,
	.stop = xprtrdma_stop,
	.details = &outer_kernel_source,
};

const struct source_type xprtrdma_source = {
	.name = "xprtrdma",
	.subject = "the kernel's NFS/RDMA client",
	.knows[RDMASCOPE_CLIENT] = KNOWS_BASICS | KNOWS(round_trip) | KNOWS_RPC,
	.outer = &outer_source,
	.has_modules = kernel_source_has_modules,
	.map_errors = RPC_CLIENT_MAP_ERRORS,
	.start = xprtrdma_start,
	.refresh = xprtrdma_refresh,
	.stop = xprtrdma_stop,
	.details = &kernel_source,
};
