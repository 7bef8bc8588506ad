// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>

#include "bpf/abi/block.h"
#include "tools/sources/block/levels.h"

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

static enum transport identify(const char *sysfs, struct block_conn *scanned)
{
	return TRANSPORT_rdma;
}

/* @folder is SYSFS/class/rtrs-client/SESSION. */
static void scan_disks(const char *folder, struct block_disks *disks)
{
	int sysfs_length = (int)(basename(folder) - folder - strlen("/class/rtrs-client/"));
	char session[sizeof((struct rtrs_priv){}.identity.session)];
	glob_t found;

	for (char **path =
		     paths_matching(path_of("%.*s/block/rnbd*", sysfs_length, folder).text, &found);
	     *path; path++)
		if (!file_read_line(path_of("%s/rnbd/session", *path).text, session,
				    sizeof(session)) &&
		    !strcmp(session, basename(folder)))
			block_disks_add(disks, *path, basename(*path));
	globfree(&found);
}

static struct path folder_of(const char *sysfs, const void *priv)
{
	const struct rtrs_priv *own = priv;

	return path_of("%s/class/rtrs-client/%s", sysfs, own->identity.session);
}

/* The scan finds sessions, each of which has a connection for each of its paths. */
static const struct block_stack rtrs_stack = {
	.class = "rtrs-client",
	.identify = identify,
	.find_disks = scan_disks,
	.folder_of = folder_of,
};

const struct source_type rtrs_source = {
	.name = "rtrs",
	.subject = "RTRS client paths",
	.stack = &rtrs_stack,
	.levels[0] = {
		FULL_BLOCK_LEVEL,
		.caps[RDMASCOPE_CLIENT] = (CAPS_BASICS & ~CAP(signaling)) | CAPS_BLOCK,
		.map_errors = MAP_ERRORS(EINVAL),
		.modules = { { .name = "rtrs_client", .function = "rtrs_clt_request" }, { .name = "rnbd_client", .function = "rnbd_clt_map_device" } },
		.open_skeleton = open_rtrs,
		.describe = describe,
		.discovery_files = "class/rtrs-client/*/paths/*/state",
	},
};
