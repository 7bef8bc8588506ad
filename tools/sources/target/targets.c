// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `nvmet`, `isert` and `srpt` sources, which differ only in their BPF objects. */

#include "bpf/abi/target.h"
#include "tools/sources/kernel_source.h"

#include "bpf/target/isert.skel.h"
#include "bpf/target/nvmet.skel.h"
#include "bpf/target/srpt.skel.h"

DEFINE_OPEN_SKELETON(nvmet)
DEFINE_OPEN_SKELETON(isert)
DEFINE_OPEN_SKELETON(srpt)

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

#define STORAGE_TARGET(source, what, driver, function_of_driver, ...)                      \
	const struct source_type source##_source = {                                       \
		.name = #source,                                                           \
		.subject = (what),                                                         \
		.levels[0] = { KERNEL_LEVEL,                                               \
			       .caps[RDMASCOPE_SERVER] = CAPS_REQUESTS | CAP(completions), \
			       .missing_caps[RDMASCOPE_SERVER] = CAP(reconnects),          \
			       .modules = { { .name = (driver),                            \
					      .function = (function_of_driver) },          \
					    RDMA_CORE_MODULE,                              \
					    __VA_ARGS__ },                                 \
			       .open_skeleton = open_##source, .describe = describe,       \
			       .lists_queue_pairs = true, .find_targets = find_target },   \
	};

STORAGE_TARGET(nvmet, "the NVMe-oF target's hosts on RDMA", "nvmet_rdma", "nvmet_rdma_recv_done",
	       { .name = "nvmet", .function = "nvmet_req_init" })
STORAGE_TARGET(isert, "the iSER target's initiators", "ib_isert", "isert_recv_done", LIO_MODULE,
	       { .name = "iscsi_target_mod", .function = "iscsit_allocate_cmd" })
STORAGE_TARGET(srpt, "the SRP target's initiators", "ib_srpt", "srpt_recv_done", LIO_MODULE)
