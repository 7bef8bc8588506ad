// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `nvmet`, `isert` and `srpt` sources, which differ only in their BPF objects. */

#include "bpf/abi/target.h"
#include "tools/sources/kernel_source.h"

#include "bpf/target/isert.skel.h"
#include "bpf/target/isert_outer.skel.h"
#include "bpf/target/nvmet.skel.h"
#include "bpf/target/nvmet_outer.skel.h"
#include "bpf/target/srpt.skel.h"
#include "bpf/target/srpt_outer.skel.h"

DEFINE_OPEN_SKELETON(nvmet)
DEFINE_OPEN_SKELETON(nvmet_outer)
DEFINE_OPEN_SKELETON(isert)
DEFINE_OPEN_SKELETON(isert_outer)
DEFINE_OPEN_SKELETON(srpt)
DEFINE_OPEN_SKELETON(srpt_outer)

#define LIO_MODULE                                                          \
	{                                                                   \
		.name = "target_core_mod", .function = "target_execute_cmd" \
	}

static void describe(const void *priv, struct description *description)
{
	const struct initiator_priv *own = priv;
	struct address_text peer = address_text(&own->ends.peer, 0);

	text_format(description->name, sizeof(description->name), "%s<-%s%s%s",
		    address_text(&own->ends.local, 0).text, peer.text,
		    *peer.text && *own->identity.initiator ? "/" : "", own->identity.initiator);
	describe_endpoints(&own->ends, description);
}

/* An initiator may use several subsystems or targets through one port. */
static void find_target(const char *sysfs, const void *priv, struct sampled_conn *conn)
{
	const struct initiator_priv *own = priv;

	paths_add(&conn->paths, (struct path_to){ .target = (char *)own->identity.target });
}

#define ISCSI_MODULE                                                          \
	{                                                                     \
		.name = "iscsi_target_mod", .function = "iscsit_allocate_cmd" \
	}

#define TARGET_LEVEL                                                                           \
	KERNEL_LEVEL, .missing_caps[RDMASCOPE_SERVER] = CAP(reconnects), .describe = describe, \
		      .find_targets = find_target
#define FULL_TARGET_LEVEL                                                         \
	TARGET_LEVEL, .caps[RDMASCOPE_SERVER] = CAPS_REQUESTS | CAP(completions), \
		      .lists_queue_pairs = true
#define OUTER_TARGET_LEVEL \
	TARGET_LEVEL, .level = LEVEL_outer, .caps[RDMASCOPE_SERVER] = CAPS_REQUESTS

const struct source_type nvmet_source = {
	.name = "nvmet",
	.subject = "the NVMe-oF target's hosts on RDMA",
	.levels[0] = {
		FULL_TARGET_LEVEL,
		.modules = { { .name = "nvmet_rdma", .function = "nvmet_rdma_recv_done" }, RDMA_CORE_MODULE, { .name = "nvmet", .function = "nvmet_req_init" } },
		.open_skeleton = open_nvmet,
	},
	.levels[1] = {
		OUTER_TARGET_LEVEL,
		.lacks = "disconnects or exact completions",
		.open_skeleton = open_nvmet_outer,
	},
};

const struct source_type isert_source = {
	.name = "isert",
	.subject = "the iSER target's initiators",
	.levels[0] = {
		FULL_TARGET_LEVEL,
		.modules = { { .name = "ib_isert", .function = "isert_recv_done" }, RDMA_CORE_MODULE, LIO_MODULE, ISCSI_MODULE },
		.open_skeleton = open_isert,
	},
	.levels[1] = {
		OUTER_TARGET_LEVEL,
		.lacks = "exact completions",
		.modules = { LIO_MODULE, ISCSI_MODULE },
		.open_skeleton = open_isert_outer,
	},
};

const struct source_type srpt_source = {
	.name = "srpt",
	.subject = "the SRP target's initiators",
	.levels[0] = {
		FULL_TARGET_LEVEL,
		.modules = { { .name = "ib_srpt", .function = "srpt_recv_done" }, RDMA_CORE_MODULE, LIO_MODULE },
		.open_skeleton = open_srpt,
	},
	.levels[1] = {
		OUTER_TARGET_LEVEL,
		.lacks = "exact completions",
		.modules = { LIO_MODULE },
		.open_skeleton = open_srpt_outer,
	},
};
