// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>

#include "bpf/abi/block.h"
#include "tools/sources/kernel_source.h"

#include "bpf/block/rtrs.skel.h"

#define RTRS_PORT 1234

DEFINE_OPEN_SKELETON(rtrs)

static void describe(const void *priv, struct description *description)
{
	const struct rtrs_priv *own = priv;

	text_format(description->name, sizeof(description->name), "%s/%s@%s", own->identity.session,
		    address_text(&own->ends.local, 0).text,
		    address_text(&own->ends.peer, RTRS_PORT).text);
	describe_endpoints(&own->ends, description);
}

static void find_disks(const char *sysfs, const void *priv, struct conn *conn,
		       struct targets *targets)
{
	const struct rtrs_priv *own = priv;
	struct path pattern = path_of("%s/block/rnbd*", sysfs);
	char session[sizeof(own->identity.session)];
	glob_t found;

	for (char **path = paths_matching(pattern.text, &found); *path; path++)
		if (!file_read_line(path_of("%s/rnbd/session", *path).text, session,
				    sizeof(session)) &&
		    !strcmp(session, own->identity.session))
			targets_add(targets, conn,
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
	.caps[RDMASCOPE_CLIENT] = (CAPS_BASICS & ~CAP(signaling)) | CAPS_BLOCK_STAGES,
	.map_errors = (const uint32_t[]){ ERROR_COUNT_KEY(EVENT_sgerr, 0, EINVAL),
					  ERROR_COUNT_KEY(EVENT_maperr, 0, EINVAL), 0 },
	KERNEL_SOURCE(kernel_source),
};
