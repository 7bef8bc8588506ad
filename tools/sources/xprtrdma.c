// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <bpf/bpf.h>
#include <errno.h>
#include <poll.h>

#include "bpf/xprtrdma_account.h"
#include "tools/model/memory.h"
#include "tools/sources/kernel_source.h"
#include "tools/sources/nfs_mounts.h"

#include "xprtrdma.skel.h"

DEFINE_OPEN_SKELETON(xprtrdma)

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

	mounts->were_read = true;
	mounts->accounts_opened = opened;
	return changed;
}

/* The reading is what makes the BPF side find each transport, and record who uses it. */
static void show_mounts_to_bpf(struct source *source)
{
	struct xprtrdma_bpf *bpf = source->tracer->skeleton.self;
	struct nfs_mounts mounts;

	bpf->bss->recording_uses = true;
	nfs_mounts_read(&mounts, source->scope->procfs);
	bpf->bss->recording_uses = false;
	nfs_mounts_point_out_tcp(&mounts, source->status, source->scope->sysfs);
	nfs_mounts_free(&mounts);
}

static void name_targets(struct source *source, FILE *mountinfo)
{
	const struct xprtrdma_bpf *bpf = source->tracer->skeleton.self;
	struct mount_point *points = mount_points_read(mountinfo);
	int uses = bpf_map__fd(bpf->maps.uses);
	struct targets targets = {};
	struct nfs_use use;

	while (!bpf_map_get_next_key(uses, NULL, &use) && !bpf_map_delete_elem(uses, &use)) {
		struct row *row = accounts_row(&source->tracer->accounts, use.serial);

		for (const struct mount_point *point = points; row && point; point = point->next)
			if (point->major == use.major && point->minor == use.minor)
				targets_add(&targets, row, point->path, false);
	}
	targets_apply(&targets);
	mount_points_free(points);
}

static void xprtrdma_refresh(struct source *source)
{
	struct mounts *mounts = source->state;
	bool changed = mounts_have_changed(source, mounts);

	if (changed)
		show_mounts_to_bpf(source);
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
	.modules = { { .name = "rpcrdma", .function = "rpcrdma_xprt_connect" },
		     { .name = "nfs", .function = "nfs_show_stats" },
		     { .name = "sunrpc", .function = "xprt_transmit" } },
	.open_skeleton = open_skeleton,
	.describe = describe,
};

const struct source_type xprtrdma_source = {
	.name = "xprtrdma",
	.subject = "the kernel's NFS/RDMA client",
	.knows[RDMASCOPE_CLIENT] =
		KNOWS_BASICS | KNOWS(credits) | (KNOWS_STAGES & ~KNOWS(stage_marshal)),
	.map_errors = RPC_CLIENT_MAP_ERRORS,
	.start = xprtrdma_start,
	.refresh = xprtrdma_refresh,
	.stop = xprtrdma_stop,
	.details = &kernel_source,
};
