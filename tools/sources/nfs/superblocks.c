// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/nfs/superblocks.h"

#include <bpf/bpf.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/sysmacros.h>

#include "bpf/abi/names.h"
#include "bpf/abi/nfs.h"
#include "tools/base/memory.h"
#include "tools/model/input/sampler.h"
#include "tools/sources/mount_points.h"

/* Nothing tells of a mount in another namespace, so the superblocks are counted this often. */
#define SCAN_NS (900 * NS_PER_MS)
#define URGENT_SCAN_NS (100 * NS_PER_MS)

/* For one that no process has mounted: it may be just coming, or have been detached for good. */
#define FIRST_RETRY_NS NS_PER_S
#define LAST_RETRY_NS (300 * NS_PER_S)

/* Its last requests are read after it has gone. Then its number may pass to any RPC client. */
#define VOLUME_AFTERLIFE_NS (10 * NS_PER_S)

struct superblock {
	uint32_t device; /* in the kernel's own form */
	struct nfs_use use;
	struct paths paths;
	UT_hash_handle hh;
};

struct volume {
	uint64_t number, gone_ns;
	dev_t device;
	char *label;
	UT_hash_handle hh;
};

struct superblocks {
	const struct source *source;
	FILE *mountinfo; /* which poll() marks when our table has changed */
	struct mount_point *own, *foreign;
	struct superblock *superblocks;
	struct volume *volumes;
	int digest;
	uint64_t stats_opened, scan_ns;
	uint64_t search_ns, retry_gap_ns; /* of the next search in other namespaces */
	bool wants_search, has_news;
};

struct superblocks *superblocks_open(const struct source *source)
{
	struct superblocks *superblocks = must(calloc(1, sizeof(*superblocks)));

	superblocks->source = source;
	superblocks->digest = -1;
	superblocks->mountinfo =
		fopen(process_file(source->scope->procfs, 0, "mountinfo").text, "re");
	return superblocks;
}

static void free_superblock(struct superblock *super)
{
	paths_clear(&super->paths);
	free(super);
}

static void free_volume(struct volume *volume)
{
	free(volume->label);
	free(volume);
}

void superblocks_close(struct superblocks *superblocks)
{
	if (!superblocks)
		return;
	hash_clear(superblocks->volumes, free_volume);
	hash_clear(superblocks->superblocks, free_superblock);
	mount_points_free(superblocks->own);
	mount_points_free(superblocks->foreign);
	if (superblocks->mountinfo)
		fclose(superblocks->mountinfo);
	free(superblocks);
}

static bool uses_rdma(const struct nfs_use *use)
{
	for (int i = 0; i < MAX_TRANSPORTS; i++)
		if (use->serials[i])
			return true;
	return false;
}

static void read_superblocks(struct superblocks *superblocks)
{
	const struct tracer *tracer = superblocks->source->tracer;
	int uses = tracer_map_fd(tracer, MAP_NFS_USES);
	struct superblock found = {}, *super;

	hash_clear(superblocks->superblocks, free_superblock);
	superblocks->digest = tracer_call(tracer, PROGRAM_FIND_MOUNTS, true, 0);
	superblocks->stats_opened = tracer->skeleton.health->stats_opened;
	while (!bpf_map_get_next_key(uses, NULL, &found.device) &&
	       !bpf_map_lookup_and_delete_elem(uses, &found.device, &found.use)) {
		if (!uses_rdma(&found.use))
			continue;
		super = must(malloc(sizeof(*super)));
		*super = found;
		HASH_ADD(hh, superblocks->superblocks, device, sizeof(super->device), super);
	}
}

static struct superblock *superblock_of(const struct superblocks *superblocks, dev_t device)
{
	uint32_t key = major(device) << 20 | minor(device);
	struct superblock *super;

	HASH_FIND(hh, superblocks->superblocks, &key, sizeof(key), super);
	return super;
}

static void name_volume(struct superblocks *superblocks, uint64_t number, dev_t device, char *label)
{
	struct volume *volume;

	HASH_FIND(hh, superblocks->volumes, &number, sizeof(number), volume);
	if (!volume) {
		volume = must(calloc(1, sizeof(*volume)));
		volume->number = number;
		HASH_ADD(hh, superblocks->volumes, number, sizeof(number), volume);
	}
	free(volume->label);
	volume->label = label;
	volume->device = device;
	volume->gone_ns = 0;
}

static void name_volumes_of(struct superblocks *superblocks, struct superblock *super)
{
	dev_t device = makedev(super->device >> 20, super->device & ((1 << 20) - 1));

	paths_sort(&super->paths);
	for (size_t i = 0; i < ARRAY_SIZE(super->use.volumes) && super->use.volumes[i]; i++)
		name_volume(superblocks, super->use.volumes[i], device, paths_label(&super->paths));
}

static void add_paths(const struct superblocks *superblocks, struct mount_point *points)
{
	for (struct mount_point *point = points; point; point = point->next) {
		struct superblock *super = superblock_of(superblocks, point->device);

		if (super)
			paths_add(&super->paths, (struct path_to){ .target = point->path,
								   .is_mount = true,
								   .is_foreign = is_foreign_viewer(
									   point->seen_by) });
	}
}

static bool has_nameless(const struct superblocks *superblocks)
{
	for_each_item(super, superblocks->superblocks)
		if (!super->paths.count)
			return true;
	return false;
}

/* Only if our own namespace does not name them all, so that the pods of a node cost nothing. */
static void add_foreign_paths(struct superblocks *superblocks)
{
	uint64_t now = now_ns();

	superblocks->wants_search = has_nameless(superblocks);
	if (!superblocks->wants_search)
		return;
	if (now >= superblocks->search_ns) {
		mount_points_free(superblocks->foreign);
		superblocks->foreign = mount_points_elsewhere(superblocks->source->scope->procfs,
							      superblocks->own, MOUNTS_of_nfs);
		superblocks->search_ns = next_search_after(now, 0);
		superblocks->retry_gap_ns =
			MIN(MAX(2 * superblocks->retry_gap_ns, FIRST_RETRY_NS), LAST_RETRY_NS);
		superblocks->wants_search = false;
	}
	add_paths(superblocks, superblocks->foreign);
	superblocks->wants_search |= has_nameless(superblocks);
}

static void read_all(struct superblocks *superblocks)
{
	read_superblocks(superblocks);
	mount_points_free(superblocks->own);
	superblocks->own = mount_points_read(superblocks->mountinfo, MOUNTS_of_nfs);
	add_paths(superblocks, superblocks->own);
	add_foreign_paths(superblocks);
	for_each_item(volume, superblocks->volumes)
		volume->gone_ns = volume->gone_ns ? volume->gone_ns : now_ns();
	for_each_item(super, superblocks->superblocks)
		if (super->paths.count)
			name_volumes_of(superblocks, super);
	superblocks->has_news = true;
}

/* A transport can also join a mount later, as a trunk does. */
static bool have_changed(struct superblocks *superblocks, uint64_t scan_gap_ns)
{
	struct pollfd change = { superblocks->mountinfo ? fileno(superblocks->mountinfo) : -1,
				 POLLPRI };
	const struct tracer *tracer = superblocks->source->tracer;

	if (poll(&change, 1, 0) > 0 || superblocks->digest < 0 ||
	    tracer->skeleton.health->stats_opened != superblocks->stats_opened)
		return true;
	if (now_ns() < superblocks->scan_ns + scan_gap_ns)
		return false;
	superblocks->scan_ns = now_ns();
	return tracer_call(tracer, PROGRAM_FIND_MOUNTS, false, 0) != superblocks->digest;
}

static void update(struct superblocks *superblocks, uint64_t scan_gap_ns)
{
	if (have_changed(superblocks, scan_gap_ns))
		superblocks->retry_gap_ns = 0;
	else if (!superblocks->wants_search ||
		 now_ns() < superblocks->search_ns + superblocks->retry_gap_ns)
		return;
	read_all(superblocks);
}

void superblocks_update(struct superblocks *superblocks)
{
	update(superblocks, SCAN_NS);
}

bool superblocks_name_conns(struct superblocks *superblocks)
{
	const struct stats_reader *reader = &superblocks->source->tracer->reader;

	if (!superblocks->has_news)
		return false;
	for_each_item(super, superblocks->superblocks) {
		for (int i = 0; i < MAX_TRANSPORTS; i++) {
			struct sampled_conn *conn =
				stats_reader_conn(reader, super->use.serials[i]);

			for (size_t j = 0; conn && j < super->paths.count; j++)
				paths_add(&conn->paths, super->paths.all[j]);
		}
	}
	superblocks->has_news = false;
	return true;
}

static const struct volume *find_volume(const struct superblocks *superblocks, uint64_t number)
{
	const struct volume *volume;

	HASH_FIND(hh, superblocks->volumes, &number, sizeof(number), volume);
	return volume && volume->gone_ns && now_ns() > volume->gone_ns + VOLUME_AFTERLIFE_NS
		       ? NULL
		       : volume;
}

/* SERVER:/EXPORT/FILE becomes MOUNT_POINT/FILE. Returns false if it lies under none of @points. */
static bool locate_file(const struct mount_point *points, dev_t device, struct location *location)
{
	for (const struct mount_point *point = points; point; point = point->next) {
		size_t length = strlen(point->source);
		const char *rest;

		length -= length && point->source[length - 1] == '/';
		rest = location->file + length;
		if (point->device != device ||
		    strncmp(location->file, point->source, length) != 0 || (*rest && *rest != '/'))
			continue;
		rest += strspn(rest, "/");
		text_copy(location->target, sizeof(location->target), point->path);
		text_copy(location->file, sizeof(location->file),
			  path_of("%s%s%s", point->path, *rest && point->path[1] ? "/" : "", rest)
				  .text);
		return true;
	}
	return false;
}

void superblocks_locate(struct superblocks *superblocks, uint64_t number, struct location *location)
{
	const struct volume *volume = find_volume(superblocks, number);

	if (!volume || volume->gone_ns) {
		update(superblocks, URGENT_SCAN_NS);
		volume = find_volume(superblocks, number);
	}
	if (!volume)
		return;
	text_copy(location->target, sizeof(location->target), volume->label);
	if (*location->file && !locate_file(superblocks->own, volume->device, location))
		locate_file(superblocks->foreign, volume->device, location);
}
