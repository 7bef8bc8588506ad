// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>

#include "tools/cli/text.h"
#include "tools/sources/kernel.h"

#include "svcrdma.skel.h"

DEFINE_OPEN_SKELETON(svcrdma)

static bool svcrdma_start(struct source *source)
{
	static const struct kernel_module modules[] = {
		{ "rpcrdma", "svc_rdma_recvfrom" },
		{ "nfsd", "nfsd_commit" },
		{ "sunrpc", "svc_process" },
		{},
	};

	return kernel_source_start(source, modules, open_skeleton);
}

static void svcrdma_name(const struct origin *origin, struct rdmascope_identity *identity)
{
	text_format(identity->name, sizeof(identity->name), "%s<-%s", identity->local,
		    identity->peer);
}

const struct source_type svcrdma_source = {
	.name = "svcrdma",
	.subject = "the kernel's NFS/RDMA server",
	.knows[RDMASCOPE_SERVER] = KNOWS_BASICS | KNOWS_CREDITS | KNOWS_SEND_QUEUE,
	.map_errors = (const uint32_t[]){ TALLY_KEY(EVENT_sgerr, 0, EIO), 0 },
	.start = svcrdma_start,
	.refresh = tracer_refresh,
	.stop = tracer_close,
	.make_name = svcrdma_name,
};
