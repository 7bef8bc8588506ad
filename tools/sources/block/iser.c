// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>

#include "bpf/abi/block.h"
#include "tools/sources/block/outer.h"

#include "bpf/block/iser.skel.h"
#include "bpf/block/iser_outer.skel.h"

DEFINE_OPEN_SKELETON(iser)
DEFINE_OPEN_SKELETON(iser_outer)

#define ISCSI_MODULES                                                            \
	{ .name = "libiscsi", .function = "iscsi_conn_failure" },                \
	{                                                                        \
		.name = "scsi_transport_iscsi", .function = "iscsi_free_session" \
	}

static void describe(const void *own, struct description *description)
{
	const struct iser_account *account = own;

	if (*account->origin.iqn)
		text_copy(description->name, sizeof(description->name),
			  iser_name(account->origin.portal, account->origin.portal_port,
				    account->origin.iqn)
				  .text);
	else
		text_copy(description->name, sizeof(description->name),
			  address_text(&account->ends.peer, ISCSI_PORT).text);
	describe_endpoints(&account->ends, description);
}

static void find_disks(const char *sysfs, const void *own, struct row *row, struct targets *targets)
{
	const struct iser_account *account = own;

	block_find_targets(
		&iser_stack,
		path_of("%s/class/iscsi_session/session%u", sysfs, account->origin.session_id).text,
		row, targets);
}

static const struct outer_block outer_block = {
	.kernel = { .modules = { ISCSI_MODULES },
		    .open_skeleton = open_iser_outer,
		    .describe = outer_block_describe },
	.stack = &iser_stack,
};

static const struct source_type outer_source = {
	.knows[RDMASCOPE_CLIENT] = KNOWS_REQUESTS | KNOWS_BLOCK_STAGES,
	.never_knows[RDMASCOPE_CLIENT] = KNOWS(failovers),
	OUTER_BLOCK(outer_block),
};

static const struct kernel_source kernel_source = {
	.modules = { { .name = "ib_iser", .function = "iser_send_command" }, ISCSI_MODULES },
	.open_skeleton = open_iser,
	.discovery_files = "class/iscsi_session/*/targetname",
	.describe = describe,
	.find_targets = find_disks,
};

const struct source_type iser_source = {
	.name = "iser",
	.subject = "iSER sessions",
	.knows[RDMASCOPE_CLIENT] = KNOWS_BASICS | KNOWS(round_trip) | KNOWS(alignment) |
				   KNOWS(bounced_bytes) | KNOWS_BLOCK_STAGES,
	/* Its failovers are dm-multipath's, which sends a new request. */
	.never_knows[RDMASCOPE_CLIENT] = KNOWS(failovers),
	.map_errors = (const uint32_t[]){ TALLY_KEY(EVENT_sgerr, 0, EINVAL),
					  TALLY_KEY(EVENT_maperr, 0, EINVAL), 0 },
	.outer = &outer_source,
	KERNEL_SOURCE(kernel_source),
};
