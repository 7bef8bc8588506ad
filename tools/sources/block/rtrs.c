// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>

#include "bpf/abi/block.h"
#include "tools/sources/kernel_source.h"

#include "bpf/block/rtrs.skel.h"

#define RTRS_PORT 1234

DEFINE_OPEN_SKELETON(rtrs)

static void describe(const void *own, struct description *description)
{
	const struct rtrs_account *account = own;

	text_format(description->name, sizeof(description->name), "%s/%s@%s",
		    account->origin.session, address_text(&account->ends.local, 0).text,
		    address_text(&account->ends.peer, RTRS_PORT).text);
	describe_endpoints(&account->ends, description);
}

static void find_disks(const char *sysfs, const void *own, struct row *row, struct targets *targets)
{
	const struct rtrs_account *account = own;
	struct path pattern = path_of("%s/block/rnbd*", sysfs);
	char session[sizeof(account->origin.session)];
	glob_t found;

	for (char **path = paths_matching(pattern.text, &found); *path; path++)
		if (!file_read_line(path_of("%s/rnbd/session", *path).text, session,
				    sizeof(session)) &&
		    !strcmp(session, account->origin.session))
			targets_add(targets, row,
				    (struct path_to){
					    .target = path_of("/dev/%s", basename(*path)).text });
	globfree(&found);
}

static const struct kernel_source kernel_source = {
	.modules = { { .name = "rtrs_client", .function = "rtrs_clt_request" },
		     { .name = "rnbd_client", .function = "rnbd_clt_map_device" } },
	.open_skeleton = open_rtrs,
	.discovery_files = "class/rtrs-client/*/paths/*/state",
	.describe = describe,
	.find_targets = find_disks,
};

const struct source_type rtrs_source = {
	.name = "rtrs",
	.subject = "RTRS client paths",
	.knows[RDMASCOPE_CLIENT] = (KNOWS_BASICS & ~KNOWS(signaling)) | KNOWS_BLOCK_STAGES,
	.map_errors = (const uint32_t[]){ TALLY_KEY(EVENT_sgerr, 0, EINVAL),
					  TALLY_KEY(EVENT_maperr, 0, EINVAL), 0 },
	KERNEL_SOURCE(kernel_source),
};
