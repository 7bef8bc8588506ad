// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>

#include "tools/sources/kernel.h"

#include "rtrs.skel.h"

#define RTRS_PORT 1234

DEFINE_OPEN_SKELETON(rtrs)

static void make_name(const struct origin *origin, char *name, size_t size)
{
	text_format(name, size, "%s/%s@%s", origin->name, address_text(&origin->local, 0).text,
		    address_text(&origin->peer, RTRS_PORT).text);
}

static void find_disks(const struct source *source, const struct origin *origin, struct row *row,
		       struct targets *targets)
{
	struct path pattern = path_of("%s/block/rnbd*", source->scope->sysfs);
	char session[sizeof(origin->name)];
	glob_t found;

	for (char **path = paths_matching(pattern.text, &found); *path; path++)
		if (!file_read_line(path_of("%s/rnbd/session", *path).text, session,
				    sizeof(session)) &&
		    !strcmp(session, origin->name))
			targets_add(targets, row, path_of("/dev/%s", basename(*path)).text, false);
	globfree(&found);
}

static const struct kernel_source kernel_source = {
	.modules = { { "rtrs_client", "rtrs_clt_request" },
		     { "rnbd_client", "rnbd_clt_map_device" } },
	.open_skeleton = open_skeleton,
	.roll_call = "class/rtrs-client/*/paths/*/state",
	.make_name = make_name,
	.find_targets = find_disks,
};

const struct source_type rtrs_source = {
	.name = "rtrs",
	.subject = "RTRS client paths",
	.knows[RDMASCOPE_CLIENT] = (KNOWS_BASICS & ~KNOWS_SIGNALING) | KNOWS_RECONNECTS |
				   KNOWS_FAILOVERS | KNOWS_BLOCK_STAGES,
	.map_errors = (const uint32_t[]){ TALLY_KEY(EVENT_sgerr, 0, EINVAL),
					  TALLY_KEY(EVENT_maperr, 0, EINVAL), 0 },
	KERNEL_SOURCE(kernel_source),
};
