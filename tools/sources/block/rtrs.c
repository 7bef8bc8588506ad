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

static void find_disks(const char *sysfs, const void *priv, struct sampled_conn *conn)
{
	const struct rtrs_priv *own = priv;
	struct path pattern = path_of("%s/block/rnbd*", sysfs);
	char session[sizeof(own->identity.session)];
	glob_t found;

	for (char **path = paths_matching(pattern.text, &found); *path; path++)
		if (!file_read_line(path_of("%s/rnbd/session", *path).text, session,
				    sizeof(session)) &&
		    !strcmp(session, own->identity.session))
			paths_add(&conn->paths,
				  (struct path_to){
					  .target = path_of("/dev/%s", basename(*path)).text });
	globfree(&found);
}

const struct source_type rtrs_source = {
	.name = "rtrs",
	.subject = "RTRS client paths",
	.levels[0] = {
		KERNEL_LEVEL,
		.caps[RDMASCOPE_CLIENT] = (CAPS_BASICS & ~CAP(signaling)) | CAPS_BLOCK_STAGES,
		.map_errors = MAP_ERRORS(EINVAL),
		.modules = { { .name = "rtrs_client", .function = "rtrs_clt_request" }, { .name = "rnbd_client", .function = "rnbd_clt_map_device" } },
		.open_skeleton = open_rtrs,
		.describe = describe,
		.discovery_files = "class/rtrs-client/*/paths/*/state",
		.find_targets = find_disks,
	},
};
