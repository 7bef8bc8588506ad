// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `iser` source, and how iSER sessions appear in sysfs. */
#include <errno.h>
#include <stdlib.h>

#include "bpf/abi/block.h"
#include "tools/base/files.h"
#include "tools/base/text.h"
#include "tools/sources/address.h"
#include "tools/sources/block/levels.h"
#include "tools/sources/block/scan.h"

#include "bpf/block/iser.skel.h"
#include "bpf/block/iser_outer.skel.h"

#define ISCSI_PORT 3260

/* By the portal that was asked for, since a target may redirect each login elsewhere. */
static struct sysfs_name iser_name(const char *portal, unsigned int port, const char *iqn)
{
	struct sysfs_name name = {};

	if (port == ISCSI_PORT)
		text_format(name.text, sizeof(name.text), "%s/%s", portal, iqn);
	else
		text_format(name.text, sizeof(name.text),
			    strchr(portal, ':') ? "[%s]:%u/%s" : "%s:%u/%s", portal, port, iqn);
	return name;
}

/* Of the first file that matches. iscsid fills them in one by one, after making the session. */
static bool read_setting(const char *pattern, char *text, size_t size)
{
	glob_t found;
	const char *path = *paths_matching(pattern, &found);
	bool is_set = path && !file_read_line(path, text, size) && *text &&
		      strcmp(text, "(null)") != 0 && strcmp(text, "0") != 0;

	globfree(&found);
	return is_set;
}

static enum transport identify(const char *sysfs, struct block_conn *scanned)
{
	const char *session = basename(scanned->folder);
	struct path link = path_of("%s/class/iscsi_connection/connection%s:0", sysfs,
				   session + strcspn(session, "0123456789"));
	char driver[32], iqn[256], portal[64], port[8];

	if (!read_setting(path_of("%s/device/../scsi_host/*/proc_name", scanned->folder).text,
			  driver, sizeof(driver)))
		return TRANSPORT_untold;
	if (strcmp(driver, "iscsi_iser") != 0)
		return TRANSPORT_other;
	if (!read_setting(path_of("%s/targetname", scanned->folder).text, iqn, sizeof(iqn)) ||
	    !read_setting(path_of("%s/persistent_address", link.text).text, portal,
			  sizeof(portal)) ||
	    !read_setting(path_of("%s/persistent_port", link.text).text, port, sizeof(port)))
		return TRANSPORT_untold;
	scanned->peer = address_parse(portal, strtoul(port, NULL, 10));
	scanned->name = iser_name(portal, strtoul(port, NULL, 10), iqn);
	return TRANSPORT_rdma;
}

static void scan_disks(const char *folder, struct block_disks *disks)
{
	block_disks_add_matching(disks, path_of("%s/device/target*/*/block/*", folder).text);
}

/* A session is FREE before its login, after recovery_tmo, and briefly during its removal. */
static enum conn_state judge(const struct block_conn *scanned, uint64_t now)
{
	bool may_be_leaving = scanned->was_up && now < scanned->word_ns + STALL_NS;

	if (!strcmp(scanned->word, "LOGGED_IN"))
		return CONN_up;
	if (!strcmp(scanned->word, "FAILED"))
		return CONN_down;
	if (!strcmp(scanned->word, "FREE") &&
	    (state_is_down(scanned->state) || (scanned->disks.count && !may_be_leaving)))
		return CONN_down;
	return CONN_unknown;
}

static struct path folder_of(const char *sysfs, const void *priv)
{
	const struct iser_priv *own = priv;

	return path_of("%s/class/iscsi_session/session%u", sysfs, own->identity.session_id);
}

static const struct block_stack iser_stack = {
	.class = "iscsi_session",
	.device = "device",
	.identify = identify,
	.find_disks = scan_disks,
	.folder_of = folder_of,
	.judge = judge,
};

DEFINE_OPEN_SKELETON(iser)
DEFINE_OPEN_SKELETON(iser_outer)

#define ISCSI_MODULES                                                            \
	{ .name = "libiscsi", .function = "iscsi_conn_failure" },                \
	{                                                                        \
		.name = "scsi_transport_iscsi", .function = "iscsi_free_session" \
	}

static void describe(const void *priv, struct description *description)
{
	const struct iser_priv *own = priv;

	if (*own->identity.iqn)
		text_copy(description->name, sizeof(description->name),
			  iser_name(own->identity.portal, own->identity.portal_port,
				    own->identity.iqn)
				  .text);
	else
		text_copy(description->name, sizeof(description->name),
			  address_text(&own->ends.peer, ISCSI_PORT).text);
	describe_endpoints(&own->ends, description);
}

static void describe_at_outer(const void *priv, struct description *description)
{
	const struct outer_priv *own = priv;

	outer_block_describe(priv, description);
	if (own->is_attempt)
		text_copy(description->name, sizeof(description->name),
			  address_text(&own->ends.peer, ISCSI_PORT).text);
}

const struct source_type iser_source = {
	.name = "iser",
	.subject = "iSER sessions",
	.stack = &iser_stack,
	.levels[0] = {
		FULL_BLOCK_LEVEL,
		.caps[RDMASCOPE_CLIENT] = CAPS_BASICS | CAP(round_trip) | CAP(alignment) | CAP(bounced_bytes) | CAPS_BLOCK,
		.map_errors = MAP_ERRORS(EINVAL),
		.modules = { { .name = "ib_iser", .function = "iser_send_command" }, ISCSI_MODULES },
		.open_skeleton = open_iser,
		.describe = describe,
		.discovery_files = "class/iscsi_session/*/targetname",
	},
	.levels[1] = {
		OUTER_BLOCK_LEVEL,
		.caps[RDMASCOPE_CLIENT] = CAPS_REQUESTS | CAP(map_errors) | CAPS_BLOCK,
		.map_errors = MAP_ERRORS(EINVAL),
		.describe = describe_at_outer,
		.modules = { ISCSI_MODULES },
		.open_skeleton = open_iser_outer,
	},
};
