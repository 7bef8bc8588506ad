// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>

#include "bpf/abi/block.h"
#include "tools/sources/block/outer.h"

#include "bpf/block/srp.skel.h"
#include "bpf/block/srp_outer.skel.h"

DEFINE_OPEN_SKELETON(srp)
DEFINE_OPEN_SKELETON(srp_outer)

static void describe(const void *own, struct description *description)
{
	const struct srp_account *account = own;
	const struct endpoints *ends = &account->ends;

	text_copy(
		description->name, sizeof(description->name),
		srp_name(ends->device.text, ends->port, &ends->peer, account->origin.id_ext).text);
	describe_endpoints(ends, description);
}

static void find_disks(const char *sysfs, const void *own, struct row *row, struct targets *targets)
{
	const struct srp_account *account = own;

	block_find_targets(
		&srp_stack,
		path_of("%s/class/srp_remote_ports/port-%llu:1", sysfs, account->origin.host_number)
			.text,
		row, targets);
}

static const struct outer_block outer_block = {
	.kernel = { .open_skeleton = open_srp_outer, .describe = outer_block_describe },
	.stack = &srp_stack,
};

static const struct source_type outer_source = {
	.knows[RDMASCOPE_CLIENT] = KNOWS_REQUESTS | KNOWS_BLOCK_STAGES,
	.never_knows[RDMASCOPE_CLIENT] = KNOWS(failovers),
	OUTER_BLOCK(outer_block),
};

static const struct kernel_source kernel_source = {
	.modules = { { .name = "ib_srp", .function = "srp_queuecommand" },
		     { .name = "scsi_transport_srp", .function = "srp_reconnect_rport" } },
	.open_skeleton = open_srp,
	.discovery_files = "class/scsi_host/*/id_ext",
	.describe = describe,
	.find_targets = find_disks,
};

const struct source_type srp_source = {
	.name = "srp",
	.subject = "the SRP initiator's target ports",
	.knows[RDMASCOPE_CLIENT] = (KNOWS_BASICS & ~KNOWS(map_errors)) | KNOWS_BLOCK_STAGES,
	/* Its failovers are dm-multipath's, which sends a new request. */
	.never_knows[RDMASCOPE_CLIENT] = KNOWS(failovers),
	.outer = &outer_source,
	KERNEL_SOURCE(kernel_source),
};
