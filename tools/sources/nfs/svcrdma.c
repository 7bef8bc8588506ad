// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

#include "bpf/abi/nfs.h"
#include "tools/sources/kernel_source.h"

#include "bpf/nfs/svcrdma.skel.h"
#include "bpf/nfs/svcrdma_outer.skel.h"

DEFINE_OPEN_SKELETON(svcrdma)
DEFINE_OPEN_SKELETON(svcrdma_outer)

#define SERVER_MODULES                                      \
	{ .name = "nfsd", .function = "nfsd_commit" },      \
	{                                                   \
		.name = "sunrpc", .function = "svc_process" \
	}

/* A host that is only a client has rpcrdma too, so this source first needs nfsd. */
static bool svcrdma_start(struct source *source)
{
	static const module_list server = { { .name = "nfsd", .function = "nfsd_commit" } };

	return modules_are_ready(source->status, source->scope->sysfs, server) &&
	       kernel_source_start(source);
}

static void describe(const void *priv, struct description *description)
{
	const struct svcrdma_priv *own = priv;

	text_format(description->name, sizeof(description->name), "%s<-%s",
		    address_text(&own->ends.local, 0).text, address_text(&own->ends.peer, 0).text);
	describe_endpoints(&own->ends, description);
}

#define SERVER_LEVEL                                                                           \
	.start = svcrdma_start, .refresh = kernel_source_refresh, .stop = source_close_tracer, \
	.describe = describe

const struct source_type svcrdma_source = {
	.name = "svcrdma",
	.subject = "the kernel's NFS/RDMA server",
	.levels[0] = {
		SERVER_LEVEL,
		.caps[RDMASCOPE_SERVER] = CAPS_BASICS | CAP(credits) | CAP(thread_wait),
		.map_errors = (const uint32_t[]){ ERROR_COUNT_KEY(EVENT_sgerr, 0, EIO), 0 },
		.modules = { { .name = "rpcrdma", .function = "svc_rdma_recvfrom" }, SERVER_MODULES },
		.open_skeleton = open_svcrdma,
	},
	.levels[1] = {
		SERVER_LEVEL,
		.level = LEVEL_outer,
		.lacks = "credits, waits for threads, mapping errors, " OUTER_LACKS,
		.caps[RDMASCOPE_SERVER] = CAPS_REQUESTS,
		.modules = { SERVER_MODULES },
		.open_skeleton = open_svcrdma_outer,
	},
};
