// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>

#include "bpf/nvme_account.h"
#include "tools/sources/kernel_source.h"

#include "nvme.skel.h"

#define NVME_RDMA_PORT 4420

DEFINE_OPEN_SKELETON(nvme)

/* Not nvme0: which controller gets that number can change with each boot. */
static void describe(const void *own, struct description *description)
{
	const struct nvme_account *account = own;

	text_format(description->name, sizeof(description->name), "%s%s%s/%s",
		    account->origin.is_bound ? address_text(&account->ends.local, 0).text : "",
		    account->origin.is_bound ? "@" : "",
		    address_text(&account->ends.peer, NVME_RDMA_PORT).text, account->origin.nqn);
	describe_endpoints(&account->ends, description);
}

/* Under multipath a controller has the hidden nvme0c1n2, which people know as nvme0n2. */
static struct path disk_of(const char *name)
{
	int prefix = (int)(strlen("nvme") + strspn(name + strlen("nvme"), "0123456789"));

	return path_of("/dev/%.*s%s", prefix, name, strrchr(name, 'n'));
}

/* Only a controller that has ANA has the file. */
static bool is_inaccessible(const char *ana_state)
{
	return *ana_state && strcmp(ana_state, "optimized") != 0 &&
	       strcmp(ana_state, "non-optimized") != 0;
}

/* Its namespaces may be in different states, and each state is named once. */
static void remark_on_ana(struct row *row, const char *ana_state)
{
	char word[32] = " ";

	text_sanitize(word + 1, sizeof(word) - 1, ana_state, SIZE_MAX);
	if (*ana_state && !strstr(row->remark, word))
		text_append(row->remark, sizeof(row->remark), "%s%s",
			    strstr(row->remark, "ANA") ? " and" : ", ANA", word);
}

static void find_disks(const char *sysfs, const void *own, struct row *row, struct targets *targets)
{
	const struct nvme_account *account = own;
	struct path pattern =
		path_of("%s/class/nvme/nvme%u/nvme[0-9]*n[0-9]*", sysfs, account->origin.instance);
	glob_t found;

	HASH_VALUE(account->origin.nqn, strlen(account->origin.nqn), row->targets_id);
	text_format(row->remark, sizeof(row->remark), "controller nvme%u",
		    account->origin.instance);
	for (char **path = paths_matching(pattern.text, &found); *path; path++) {
		char ana_state[24] = "";

		file_read_line(path_of("%s/ana_state", *path).text, ana_state, sizeof(ana_state));
		remark_on_ana(row, ana_state);
		targets_add(targets, row, disk_of(basename(*path)).text,
			    is_inaccessible(ana_state));
	}
	globfree(&found);
}

static const struct kernel_source kernel_source = {
	.modules = { { .name = "nvme_rdma", .function = "nvme_rdma_queue_rq" },
		     { .name = "nvme_core", .function = "nvme_complete_rq" } },
	.open_skeleton = open_skeleton,
	.discovery_files = "class/nvme/*/state",
	.describe = describe,
	.find_targets = find_disks,
};

const struct source_type nvme_source = {
	.name = "nvme",
	.subject = "NVMe-oF controllers on RDMA",
	.knows[RDMASCOPE_CLIENT] = KNOWS_BASICS | KNOWS_BLOCK_STAGES,
	.map_errors = (const uint32_t[]){ TALLY_KEY(EVENT_sgerr, 0, EIO),
					  TALLY_KEY(EVENT_maperr, 0, EIO), 0 },
	KERNEL_SOURCE(kernel_source),
};
