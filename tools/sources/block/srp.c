// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `srp` source, and how SRP target ports appear in sysfs. */
#include <inttypes.h>
#include <stdlib.h>

#include "bpf/abi/block.h"
#include "tools/base/text.h"
#include "tools/sources/address.h"
#include "tools/sources/block/levels.h"
#include "tools/sources/block/scan.h"

#include "bpf/block/srp.skel.h"
#include "bpf/block/srp_outer.skel.h"

/* Each of this host's ports is a path of its own. */
static struct sysfs_name srp_name(const char *device, unsigned int port, const struct address *peer,
				  uint64_t id_ext)
{
	struct address_text text = address_text(peer, 0);
	struct sysfs_name name = {};

	text_format(name.text, sizeof(name.text), "%s:%u%s%s/0x%016" PRIx64, device, port,
		    *text.text ? "@" : "", text.text, id_ext);
	return name;
}

struct setting {
	char text[64]; /* empty if it cannot be read */
};

static struct setting host_setting(const struct block_conn *scanned, const char *name)
{
	struct setting setting = {};
	glob_t found;
	const char *path = *paths_matching(
		path_of("%s/device/../scsi_host/*/%s", scanned->folder, name).text, &found);

	if (path)
		file_read_line(path, setting.text, sizeof(setting.text));
	globfree(&found);
	return setting;
}

/* It shows the peer only on InfiniBand. */
static enum transport identify(const char *sysfs, struct block_conn *scanned)
{
	struct setting driver = host_setting(scanned, "proc_name");
	struct setting id_ext = host_setting(scanned, "id_ext");

	if (*driver.text && strcmp(driver.text, "ib_srp") != 0)
		return TRANSPORT_other;
	if (!*id_ext.text)
		return TRANSPORT_untold;
	scanned->peer = address_parse(host_setting(scanned, "orig_dgid").text, 0);
	scanned->name = srp_name(host_setting(scanned, "local_ib_device").text,
				 strtoul(host_setting(scanned, "local_ib_port").text, NULL, 10),
				 &scanned->peer, strtoull(id_ext.text, NULL, 16));
	return TRANSPORT_rdma;
}

static void scan_disks(const char *folder, struct block_disks *disks)
{
	block_disks_add_matching(disks, path_of("%s/device/../target*/*/block/*", folder).text);
}

/* One that is lost goes at once, so we may see no more than that it went while it was down. */
static enum conn_state judge(const struct block_conn *scanned, uint64_t now)
{
	if (scanned->was_closed)
		return CONN_unknown;
	if (!strcmp(scanned->word, "running"))
		return CONN_up;
	if (!strcmp(scanned->word, "blocked") || !strcmp(scanned->word, "fail-fast"))
		return CONN_down;
	return state_is_down(scanned->state) ? CONN_given_up : CONN_unknown;
}

static struct path folder_of(const char *sysfs, const void *priv)
{
	const struct srp_priv *own = priv;

	return path_of("%s/class/srp_remote_ports/port-%llu:1", sysfs, own->identity.host_number);
}

static const struct block_stack srp_stack = {
	.class = "srp_remote_ports",
	.device = "device",
	.closing_file = "delete",
	.identify = identify,
	.find_disks = scan_disks,
	.folder_of = folder_of,
	.judge = judge,
};

DEFINE_OPEN_SKELETON(srp)
DEFINE_OPEN_SKELETON(srp_outer)

static void describe(const void *priv, struct description *description)
{
	const struct srp_priv *own = priv;
	const struct endpoints *ends = &own->ends;

	text_copy(description->name, sizeof(description->name),
		  srp_name(ends->device.text, ends->port, &ends->peer, own->identity.id_ext).text);
	describe_endpoints(ends, description);
}

const struct source_type srp_source = {
	.name = "srp",
	.subject = "the SRP initiator's target ports",
	.stack = &srp_stack,
	.levels[0] = {
		FULL_BLOCK_LEVEL,
		.caps[RDMASCOPE_CLIENT] = (CAPS_BASICS & ~CAP(map_errors)) | CAPS_BLOCK,
		.modules = { { .name = "ib_srp", .function = "srp_queuecommand" }, { .name = "scsi_transport_srp", .function = "srp_reconnect_rport" } },
		.open_skeleton = open_srp,
		.describe = describe,
		.discovery_files = "class/scsi_host/*/id_ext",
	},
	.levels[1] = {
		OUTER_BLOCK_LEVEL,
		.caps[RDMASCOPE_CLIENT] = CAPS_REQUESTS | CAPS_BLOCK,
		.describe = outer_block_describe,
		.modules = { { .name = "scsi_mod", .function = "scsi_add_device" } },
		.open_skeleton = open_srp_outer,
	},
};
