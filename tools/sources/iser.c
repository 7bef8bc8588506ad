// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>

#include "tools/sources/kernel.h"

#include "iser.skel.h"

#define ISCSI_PORT 3260

DEFINE_OPEN_SKELETON(iser)

static void make_name(const struct origin *origin, char *name, size_t size)
{
	/* By the portal that was asked for, since a target may redirect each login elsewhere. */
	if (!*origin->name)
		text_copy(name, size, address_text(&origin->peer, ISCSI_PORT).text);
	else if (origin->portal_port == ISCSI_PORT)
		text_format(name, size, "%s/%s", origin->portal, origin->name);
	else
		text_format(name, size, strchr(origin->portal, ':') ? "[%s]:%u/%s" : "%s:%u/%s",
			    origin->portal, origin->portal_port, origin->name);
}

static void find_disks(const struct source *source, const struct origin *origin, struct row *row,
		       struct targets *targets)
{
	struct path pattern = path_of("%s/class/iscsi_session/session%u/device/target*/*/block/*",
				      source->scope->sysfs, origin->index);
	glob_t found;

	for (char **path = paths_matching(pattern.text, &found); *path; path++)
		targets_add(targets, row, path_of("/dev/%s", basename(*path)).text, false);
	globfree(&found);
}

static const struct kernel_source kernel_source = {
	.modules = { { "ib_iser", "iser_send_command" },
		     { "libiscsi", "iscsi_conn_failure" },
		     { "scsi_transport_iscsi", "iscsi_free_session" } },
	.open_skeleton = open_skeleton,
	.roll_call = "class/iscsi_session/*/targetname",
	.make_name = make_name,
	.find_targets = find_disks,
};

const struct source_type iser_source = {
	.name = "iser",
	.subject = "iSER sessions",
	.knows[RDMASCOPE_CLIENT] = KNOWS_BASICS | KNOWS_RECONNECTS | KNOWS_ALIGNMENT |
				   KNOWS_SCATTER_ENTRIES | KNOWS_BLOCK_STAGES,
	.map_errors = (const uint32_t[]){ TALLY_KEY(EVENT_sgerr, 0, EINVAL),
					  TALLY_KEY(EVENT_maperr, 0, EINVAL), 0 },
	KERNEL_SOURCE(kernel_source),
};
