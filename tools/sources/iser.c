// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>

#include "bpf/iser_account.h"
#include "tools/sources/kernel_source.h"

#include "iser.skel.h"

#define ISCSI_PORT 3260

DEFINE_OPEN_SKELETON(iser)

static void describe(const void *own, struct description *description)
{
	const struct iser_account *account = own;

	/* By the portal that was asked for, since a target may redirect each login elsewhere. */
	if (!*account->origin.iqn)
		text_copy(description->name, sizeof(description->name),
			  address_text(&account->ends.peer, ISCSI_PORT).text);
	else if (account->origin.portal_port == ISCSI_PORT)
		text_format(description->name, sizeof(description->name), "%s/%s",
			    account->origin.portal, account->origin.iqn);
	else
		text_format(description->name, sizeof(description->name),
			    strchr(account->origin.portal, ':') ? "[%s]:%u/%s" : "%s:%u/%s",
			    account->origin.portal, account->origin.portal_port,
			    account->origin.iqn);
	describe_endpoints(&account->ends, description);
}

static void find_disks(const char *sysfs, const void *own, struct row *row, struct targets *targets)
{
	const struct iser_account *account = own;
	struct path pattern = path_of("%s/class/iscsi_session/session%u/device/target*/*/block/*",
				      sysfs, account->origin.session_id);
	glob_t found;

	for (char **path = paths_matching(pattern.text, &found); *path; path++)
		targets_add(targets, row, path_of("/dev/%s", basename(*path)).text, false);
	globfree(&found);
}

static const struct kernel_source kernel_source = {
	.modules = { { .name = "ib_iser", .function = "iser_send_command" },
		     { .name = "libiscsi", .function = "iscsi_conn_failure" },
		     { .name = "scsi_transport_iscsi", .function = "iscsi_free_session" } },
	.open_skeleton = open_skeleton,
	.discovery_files = "class/iscsi_session/*/targetname",
	.describe = describe,
	.find_targets = find_disks,
};

const struct source_type iser_source = {
	.name = "iser",
	.subject = "iSER sessions",
	.knows[RDMASCOPE_CLIENT] =
		KNOWS_BASICS | KNOWS(alignment) | KNOWS(bounced_bytes) | KNOWS_BLOCK_STAGES,
	/* Its failovers are dm-multipath's, which sends a new request. */
	.never_knows[RDMASCOPE_CLIENT] = KNOWS(failovers),
	.map_errors = (const uint32_t[]){ TALLY_KEY(EVENT_sgerr, 0, EINVAL),
					  TALLY_KEY(EVENT_maperr, 0, EINVAL), 0 },
	KERNEL_SOURCE(kernel_source),
};
