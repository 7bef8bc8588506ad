// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <bpf/bpf.h>
#include <errno.h>
#include <poll.h>

#include "bpf/nfs_use.h"
#include "tools/model/memory.h"
#include "tools/sources/kernel.h"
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
	tracer_close(source);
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
	nfs_mounts_point_out_tcp(&mounts, source);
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
	tracer_refresh(source);
	if (changed)
		name_targets(source, mounts->info);
}

static void make_name(const struct origin *origin, char *name, size_t size)
{
	char version[16] = "";

	if (origin->version)
		text_format(version, sizeof(version), "/v%u", origin->version);
	text_format(name, size, "%s%s#%u", address_text(&origin->peer, NFS_RDMA_PORT).text, version,
		    origin->index);
}

static const struct kernel_source kernel_source = {
	.modules = { { "rpcrdma", "rpcrdma_xprt_connect" },
		     { "nfs", "nfs_show_stats" },
		     { "sunrpc", "xprt_transmit" } },
	.open_skeleton = open_skeleton,
	.make_name = make_name,
};

const struct source_type xprtrdma_source = {
	.name = "xprtrdma",
	.subject = "the kernel's NFS/RDMA client",
	.knows[RDMASCOPE_CLIENT] = KNOWS_BASICS | KNOWS_CREDITS | KNOWS_RECONNECTS | KNOWS_REGIONS |
				   KNOWS_MARSHAL_FAILURES |
				   (KNOWS_STAGES & ~KNOWS_STAGE(RDMASCOPE_STAGE_marshal)),
	.map_errors = rpc_client_map_errors,
	.start = xprtrdma_start,
	.refresh = xprtrdma_refresh,
	.stop = xprtrdma_stop,
	.kernel = &kernel_source,
};
