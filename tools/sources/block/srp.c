// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `srp` source, and how SRP target ports appear in sysfs. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "bpf/abi/block.h"
#include "tools/base/text.h"
#include "tools/sources/address.h"
#include "tools/sources/block/outer.h"
#include "tools/sources/block/scan.h"

#include "bpf/block/srp.skel.h"
#include "bpf/block/srp_outer.skel.h"

/* Each of this host's ports is a path of its own. */
struct told_name srp_name(const char *device, unsigned int port, const struct address *peer,
			  uint64_t id_ext)
{
	struct address_text text = address_text(peer, 0);
	struct told_name name = {};

	text_format(name.text, sizeof(name.text), "%s:%u%s%s/0x%016" PRIx64, device, port,
		    *text.text ? "@" : "", text.text, id_ext);
	return name;
}

struct setting {
	char text[64]; /* empty if it cannot be read */
};

static struct setting host_setting(const struct block_conn *conn, const char *name)
{
	struct setting setting = {};
	glob_t found;
	const char *path = *paths_matching(
		path_of("%s/device/../scsi_host/*/%s", conn->folder, name).text, &found);

	if (path)
		file_read_line(path, setting.text, sizeof(setting.text));
	globfree(&found);
	return setting;
}

/* It shows the peer only on InfiniBand. */
static enum transport identify(const char *sysfs, struct block_conn *conn)
{
	struct setting driver = host_setting(conn, "proc_name");
	struct setting id_ext = host_setting(conn, "id_ext");

	if (*driver.text && strcmp(driver.text, "ib_srp") != 0)
		return TRANSPORT_other;
	if (!*id_ext.text)
		return TRANSPORT_untold;
	conn->peer = address_parse(host_setting(conn, "orig_dgid").text, 0);
	conn->name = srp_name(host_setting(conn, "local_ib_device").text,
			      strtoul(host_setting(conn, "local_ib_port").text, NULL, 10),
			      &conn->peer, strtoull(id_ext.text, NULL, 16));
	return TRANSPORT_rdma;
}

static void scan_disks(const char *folder, struct block_disks *disks)
{
	block_disks_add_matching(disks, path_of("%s/device/../target*/*/block/*", folder).text);
}

/* One that is lost goes at once, so we may see no more than that it went while it was down. */
static enum conn_state judge(const struct block_conn *conn, uint64_t now)
{
	if (conn->was_closed)
		return CONN_unknown;
	if (!strcmp(conn->word, "running"))
		return CONN_up;
	if (!strcmp(conn->word, "blocked") || !strcmp(conn->word, "fail-fast"))
		return CONN_down;
	return conn_is_down(conn->state) ? CONN_given_up : CONN_unknown;
}

const struct block_stack srp_stack = {
	.class = "srp_remote_ports",
	.device = "device",
	.closing_file = "delete",
	.identify = identify,
	.find_disks = scan_disks,
	.judge = judge,
};

DEFINE_OPEN_SKELETON(srp)
DEFINE_OPEN_SKELETON(srp_outer)

static void describe(const void *own, struct description *description)
{
	const struct srp_account *account = own;
	const struct endpoints *ends = &account->ends;

	text_copy(
		description->name, sizeof(description->name),
		srp_name(ends->device.text, ends->port, &ends->peer, account->origin.id_ext).text);
	describe_endpoints(ends, description);
}

static void find_disks(const char *sysfs, const void *own, struct row *row, struct targets *targets)
{
	const struct srp_account *account = own;

	block_find_targets(
		&srp_stack,
		path_of("%s/class/srp_remote_ports/port-%llu:1", sysfs, account->origin.host_number)
			.text,
		row, targets);
}

static const struct outer_block outer_block = {
	.kernel = { .open_skeleton = open_srp_outer, .describe = outer_block_describe },
	.stack = &srp_stack,
};

static const struct source_type outer_source = {
	.knows[RDMASCOPE_CLIENT] = KNOWS_REQUESTS | KNOWS_BLOCK_STAGES,
	.never_knows[RDMASCOPE_CLIENT] = KNOWS(failovers),
	OUTER_BLOCK(outer_block),
};

static const struct kernel_source kernel_source = {
	.modules = { { .name = "ib_srp", .function = "srp_queuecommand" },
		     { .name = "scsi_transport_srp", .function = "srp_reconnect_rport" } },
	.open_skeleton = open_srp,
	.discovery_files = "class/scsi_host/*/id_ext",
	.describe = describe,
	.find_targets = find_disks,
};

const struct source_type srp_source = {
	.name = "srp",
	.subject = "the SRP initiator's target ports",
	.knows[RDMASCOPE_CLIENT] = (KNOWS_BASICS & ~KNOWS(map_errors)) | KNOWS_BLOCK_STAGES,
	/* Its failovers are dm-multipath's, which sends a new request. */
	.never_knows[RDMASCOPE_CLIENT] = KNOWS(failovers),
	.outer = &outer_source,
	KERNEL_SOURCE(kernel_source),
};
