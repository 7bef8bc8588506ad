// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `nvme` source, and how NVMe-oF controllers appear in sysfs. */
#include <stdlib.h>

#include "bpf/abi/block.h"
#include "tools/base/files.h"
#include "tools/base/text.h"
#include "tools/sources/address.h"
#include "tools/sources/block/levels.h"
#include "tools/sources/block/scan.h"

#include "bpf/block/nvme.skel.h"
#include "bpf/block/nvme_outer.skel.h"

#define NVME_RDMA_PORT 4420

/* Not nvme0: which controller gets that number can change with each boot. */
static struct sysfs_name nvme_name(const struct address *local, const struct address *peer,
				   const char *nqn)
{
	struct sysfs_name name = {};

	text_format(name.text, sizeof(name.text), "%s%s%s/%s",
		    local ? address_text(local, 0).text : "", local ? "@" : "",
		    address_text(peer, NVME_RDMA_PORT).text, nqn);
	return name;
}

static uint32_t nvme_targets_id(const char *nqn)
{
	uint32_t id;

	HASH_VALUE(nqn, strlen(nqn), id);
	return id;
}

/* "traddr=192.0.2.1,trsvcid=4420,host_traddr=192.0.2.2" */
static void parse_address(char *line, struct block_conn *scanned)
{
	const char *peer = "", *local = "";
	unsigned int port = NVME_RDMA_PORT;

	for (char *value; (value = strsep(&line, ","));) {
		const char *key = strsep(&value, "=");

		if (value && !strcmp(key, "traddr"))
			peer = value;
		else if (value && !strcmp(key, "host_traddr"))
			local = value;
		else if (value && !strcmp(key, "trsvcid"))
			port = strtoul(value, NULL, 10);
	}
	scanned->peer = address_parse(peer, port);
	scanned->local = address_parse(local, 0);
}

static enum transport identify(const char *sysfs, struct block_conn *scanned)
{
	char transport[16], address[256], nqn[256];

	if (file_read_line(path_of("%s/transport", scanned->folder).text, transport,
			   sizeof(transport)))
		return TRANSPORT_untold;
	if (strcmp(transport, "rdma") != 0)
		return TRANSPORT_other;
	if (file_read_line(path_of("%s/address", scanned->folder).text, address, sizeof(address)) ||
	    file_read_line(path_of("%s/subsysnqn", scanned->folder).text, nqn, sizeof(nqn)))
		return TRANSPORT_untold;
	if (*nqn == '(')
		return TRANSPORT_untold; /* "(efault)", until its first connect has found the
					    subsystem */
	parse_address(address, scanned);
	scanned->name =
		nvme_name(scanned->local.family ? &scanned->local : NULL, &scanned->peer, nqn);
	scanned->targets_id = nvme_targets_id(nqn);
	return TRANSPORT_rdma;
}

/* Under multipath a controller has the hidden nvme0c1n2, which people know as nvme0n2. */
static struct disk_name nvme_disk_above(const char *name)
{
	struct disk_name above;
	int prefix;

	text_copy(above.text, sizeof(above.text), name);
	if (strncmp(name, "nvme", strlen("nvme")) != 0)
		return above;
	prefix = (int)(strlen("nvme") + strspn(name + strlen("nvme"), "0123456789"));
	text_format(above.text, sizeof(above.text), "%.*s%s", prefix, name, strrchr(name, 'n'));
	return above;
}

/* Only a controller that has ANA has the file. A new path is in sysfs before its state is known. */
static void read_ana_state(const char *disk, char *state, size_t size)
{
	file_read_line(path_of("%s/ana_state", disk).text, state, size);
	if (!strcmp(state, "invalid state"))
		*state = '\0';
}

static bool is_inaccessible(const char *ana_state)
{
	return *ana_state && strcmp(ana_state, "optimized") != 0 &&
	       strcmp(ana_state, "non-optimized") != 0;
}

/* Its namespaces may be in different states, and each state is named once. */
static void remark_on_ana(struct block_disks *disks, const char *ana_state)
{
	char word[32];

	text_format(word, sizeof(word), " %s", ana_state);
	if (*ana_state && !strstr(disks->remark, word))
		text_append(disks->remark, sizeof(disks->remark), "%s%s",
			    strstr(disks->remark, "ANA") ? " and" : ", ANA", word);
}

static void scan_disks(const char *folder, struct block_disks *disks)
{
	glob_t found;

	text_format(disks->remark, sizeof(disks->remark), "controller %s", basename(folder));
	for (char **path = paths_matching(path_of("%s/nvme[0-9]*n[0-9]*", folder).text, &found);
	     *path; path++) {
		struct block_disk *disk =
			block_disks_add(disks, *path, nvme_disk_above(basename(*path)).text);
		char ana_state[24] = "";

		read_ana_state(*path, ana_state, sizeof(ana_state));
		remark_on_ana(disks, ana_state);
		disk->is_native_path = strcmp(disk->target.text, basename(*path)) != 0;
		disk->inaccessible = is_inaccessible(ana_state);
		disk->is_standby = !strcmp(ana_state, "inaccessible");
	}
	globfree(&found);
}

/* A controller that goes while it is down was given up, unless somebody asked for that. */
static enum conn_state judge(const struct block_conn *scanned, uint64_t now)
{
	if (!strcmp(scanned->word, "live"))
		return CONN_up;
	if (!strcmp(scanned->word, "resetting") || !strcmp(scanned->word, "connecting"))
		return scanned->was_up || scanned->disks.count ? CONN_down : CONN_unknown;
	return state_is_down(scanned->state) && !scanned->was_closed ? CONN_given_up : CONN_unknown;
}

static struct path folder_of(const char *sysfs, const void *priv)
{
	const struct nvme_priv *own = priv;

	return path_of("%s/class/nvme/nvme%u", sysfs, own->identity.instance);
}

static const struct block_stack nvme_stack = {
	.class = "nvme",
	.device = ".",
	.closing_file = "delete_controller",
	.identify = identify,
	.find_disks = scan_disks,
	.folder_of = folder_of,
	.native_target_of = nvme_disk_above,
	.judge = judge,
};

DEFINE_OPEN_SKELETON(nvme)
DEFINE_OPEN_SKELETON(nvme_outer)

static void describe(const void *priv, struct description *description)
{
	const struct nvme_priv *own = priv;
	const struct endpoints *ends = &own->ends;

	text_copy(description->name, sizeof(description->name),
		  nvme_name(own->identity.is_bound ? &ends->local : NULL, &ends->peer,
			    own->identity.nqn)
			  .text);
	describe_endpoints(ends, description);
}

static void describe_at_outer(const void *priv, struct description *description)
{
	const struct outer_priv *own = priv;
	const struct endpoints *ends = &own->ends;

	outer_block_describe(priv, description);
	if (own->is_attempt)
		text_copy(description->name, sizeof(description->name),
			  nvme_name(own->is_bound ? &ends->local : NULL, &ends->peer,
				    own->identity.text)
				  .text);
}

const struct source_type nvme_source = {
	.name = "nvme",
	.subject = "NVMe-oF controllers on RDMA",
	.stack = &nvme_stack,
	.levels[0] = {
		FULL_BLOCK_LEVEL,
		.caps[RDMASCOPE_CLIENT] = CAPS_BASICS | CAP(round_trip) | CAPS_BLOCK,
		.map_errors = MAP_ERRORS(EIO),
		.modules = { { .name = "nvme_rdma", .function = "nvme_rdma_queue_rq" }, { .name = "nvme_core", .function = "nvme_complete_rq" } },
		.open_skeleton = open_nvme,
		.describe = describe,
		.discovery_files = "class/nvme/*/state",
	},
	.levels[1] = {
		OUTER_BLOCK_LEVEL,
		.caps[RDMASCOPE_CLIENT] = CAPS_REQUESTS | CAP(map_errors) | CAP(post_errors) | CAPS_BLOCK,
		.map_errors = MAP_ERRORS(EIO),
		.describe = describe_at_outer,
		.open_skeleton = open_nvme_outer,
	},
};
