// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>

#include "bpf/abi/block.h"
#include "tools/sources/block/outer.h"

#include "bpf/block/nvme.skel.h"
#include "bpf/block/nvme_outer.skel.h"

DEFINE_OPEN_SKELETON(nvme)
DEFINE_OPEN_SKELETON(nvme_outer)

static void describe(const void *own, struct description *description)
{
	const struct nvme_account *account = own;
	const struct endpoints *ends = &account->ends;

	text_copy(description->name, sizeof(description->name),
		  nvme_name(account->origin.is_bound ? &ends->local : NULL, &ends->peer,
			    account->origin.nqn)
			  .text);
	describe_endpoints(ends, description);
}

static void find_disks(const char *sysfs, const void *own, struct row *row, struct targets *targets)
{
	const struct nvme_account *account = own;

	row->targets_id = nvme_targets_id(account->origin.nqn);
	block_find_targets(&nvme_stack,
			   path_of("%s/class/nvme/nvme%u", sysfs, account->origin.instance).text,
			   row, targets);
}

static void place(void *source, uint64_t volume, struct place *place)
{
	if (!strncmp(place->target, "/dev/nvme", strlen("/dev/nvme")))
		text_format(place->target, sizeof(place->target), "/dev/%s",
			    nvme_disk_above(basename(place->target)).text);
}

static const struct outer_block outer_block = {
	.kernel = { .open_skeleton = open_nvme_outer, .describe = outer_block_describe },
	.stack = &nvme_stack,
};

static const struct source_type outer_source = {
	.knows[RDMASCOPE_CLIENT] = KNOWS_REQUESTS | KNOWS_BLOCK_STAGES,
	.place = place,
	OUTER_BLOCK(outer_block),
};

static const struct kernel_source kernel_source = {
	.modules = { { .name = "nvme_rdma", .function = "nvme_rdma_queue_rq" },
		     { .name = "nvme_core", .function = "nvme_complete_rq" } },
	.open_skeleton = open_nvme,
	.discovery_files = "class/nvme/*/state",
	.describe = describe,
	.find_targets = find_disks,
};

const struct source_type nvme_source = {
	.name = "nvme",
	.subject = "NVMe-oF controllers on RDMA",
	.knows[RDMASCOPE_CLIENT] = KNOWS_BASICS | KNOWS(round_trip) | KNOWS_BLOCK_STAGES,
	.map_errors = (const uint32_t[]){ TALLY_KEY(EVENT_sgerr, 0, EIO),
					  TALLY_KEY(EVENT_maperr, 0, EIO), 0 },
	.outer = &outer_source,
	.place = place,
	KERNEL_SOURCE(kernel_source),
};
