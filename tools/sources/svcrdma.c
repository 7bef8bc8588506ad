// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>

#include "tools/sources/kernel.h"

#include "svcrdma.skel.h"

DEFINE_OPEN_SKELETON(svcrdma)

/* A host that is only a client has rpcrdma too, and whatever ails that is no failure of this
 * source. */
static bool svcrdma_start(struct source *source)
{
	static const struct kernel_module server[] = { { "nfsd", "nfsd_commit" }, {} };

	return hooks_have_modules(source, server) && kernel_source_start(source);
}

static void make_name(const struct origin *origin, char *name, size_t size)
{
	text_format(name, size, "%s<-%s", address_text(&origin->local, 0).text,
		    address_text(&origin->peer, 0).text);
}

static const struct kernel_source kernel_source = {
	.modules = { { "rpcrdma", "svc_rdma_recvfrom" },
		     { "nfsd", "nfsd_commit" },
		     { "sunrpc", "svc_process" } },
	.open_skeleton = open_skeleton,
	.make_name = make_name,
};

const struct source_type svcrdma_source = {
	.name = "svcrdma",
	.subject = "the kernel's NFS/RDMA server",
	.knows[RDMASCOPE_SERVER] = KNOWS_BASICS | KNOWS_CREDITS | KNOWS_SEND_QUEUE,
	.map_errors = (const uint32_t[]){ TALLY_KEY(EVENT_sgerr, 0, EIO), 0 },
	.kernel = &kernel_source,
	.start = svcrdma_start,
	.refresh = kernel_source_refresh,
	.stop = tracer_close,
};
