// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/nfs/superblocks.h"

#include <bpf/bpf.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/sysmacros.h>

#include "bpf/abi/nfs.h"
#include "tools/base/memory.h"
#include "tools/model/targets.h"
#include "tools/sources/nfs/namespaces.h"

/* Nothing tells of a mount in another namespace, so the superblocks are counted this often. */
#define CENSUS_NS (900 * NS_PER_MS)
#define URGENT_CENSUS_NS (100 * NS_PER_MS)

/* For one that no process has mounted: it may be just coming, or have been detached for good. */
#define FIRST_RETRY_NS NS_PER_S
#define LAST_RETRY_NS (300 * NS_PER_S)

/* Its last requests are read after it has gone. Then its number may pass to any RPC client. */
#define VOLUME_AFTERLIFE_NS (10 * NS_PER_S)

struct superblock {
	uint32_t device; /* in the kernel's own form */
	struct nfs_use use;
	struct path_to *paths; /* their texts are the mount points' */
	size_t nr_paths;
	UT_hash_handle hh;
};

struct volume {
	uint64_t number, gone_ns;
	dev_t device;
	char *label;
	UT_hash_handle hh;
};

struct nfs_places {
	const struct source *source;
	FILE *mountinfo; /* which poll() marks when our table has changed */
	struct mount_point *own, *foreign;
	struct superblock *superblocks;
	struct volume *volumes;
	int digest;
	uint64_t accounts_opened, census_ns;
	uint64_t search_ns, retry_gap_ns; /* of the next search in other namespaces */
	bool wants_search, has_news;
};

struct nfs_places *nfs_places_open(const struct source *source)
{
	struct nfs_places *places = must(calloc(1, sizeof(*places)));

	places->source = source;
	places->digest = -1;
	places->mountinfo = fopen(process_file(source->scope->procfs, 0, "mountinfo").text, "re");
	return places;
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow uthash's list through a deletion
static void forget_superblocks(struct nfs_places *places)
{
	while (places->superblocks) {
		struct superblock *super = places->superblocks;

		HASH_DEL(places->superblocks, super);
		free(super->paths);
		free(super);
	}
}

void nfs_places_close(struct nfs_places *places)
{
	if (!places)
		return;
	while (places->volumes) {
		struct volume *volume = places->volumes;

		HASH_DEL(places->volumes, volume);
		free(volume->label);
		free(volume);
	}
	forget_superblocks(places);
	mount_points_free(places->own);
	mount_points_free(places->foreign);
	if (places->mountinfo)
		fclose(places->mountinfo);
	free(places);
}
// NOLINTEND(clang-analyzer-unix.Malloc)

static bool uses_rdma(const struct nfs_use *use)
{
	for (int i = 0; i < MAX_TRANSPORTS; i++)
		if (use->serials[i])
			return true;
	return false;
}

static void read_superblocks(struct nfs_places *places)
{
	const struct tracer *tracer = places->source->tracer;
	int uses = bpf_object__find_map_fd_by_name(tracer->object, "uses");
	struct superblock found = {}, *super;

	forget_superblocks(places);
	places->digest = tracer_call(tracer, "find_mounts", true, 0);
	places->accounts_opened = tracer->skeleton.health->accounts_opened;
	while (!bpf_map_get_next_key(uses, NULL, &found.device) &&
	       !bpf_map_lookup_and_delete_elem(uses, &found.device, &found.use)) {
		if (!uses_rdma(&found.use))
			continue;
		super = must(malloc(sizeof(*super)));
		*super = found;
		HASH_ADD(hh, places->superblocks, device, sizeof(super->device), super);
	}
}

static struct superblock *superblock_of(const struct nfs_places *places, dev_t device)
{
	uint32_t key = major(device) << 20 | minor(device);
	struct superblock *super;

	HASH_FIND(hh, places->superblocks, &key, sizeof(key), super);
	return super;
}

static void name_volume(struct nfs_places *places, uint64_t number, dev_t device, char *label)
{
	struct volume *volume;

	HASH_FIND(hh, places->volumes, &number, sizeof(number), volume);
	if (!volume) {
		volume = must(calloc(1, sizeof(*volume)));
		volume->number = number;
		HASH_ADD(hh, places->volumes, number, sizeof(number), volume);
	}
	free(volume->label);
	volume->label = label;
	volume->device = device;
	volume->gone_ns = 0;
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct path_to *)a)->target, ((const struct path_to *)b)->target);
}

static void name_volumes_of(struct nfs_places *places, struct superblock *super)
{
	dev_t device = makedev(super->device >> 20, super->device & ((1 << 20) - 1));

	qsort(super->paths, super->nr_paths, sizeof(*super->paths), compare_paths);
	for (size_t i = 0; i < ARRAY_SIZE(super->use.volumes) && super->use.volumes[i]; i++)
		name_volume(places, super->use.volumes[i], device,
			    paths_label(super->paths, super->nr_paths));
}

static void add_paths(const struct nfs_places *places, struct mount_point *points)
{
	for (struct mount_point *point = points; point; point = point->next) {
		struct superblock *super = superblock_of(places, point->device);

		if (!super)
			continue;
		super->paths = must(
			reallocarray(super->paths, super->nr_paths + 1, sizeof(*super->paths)));
		super->paths[super->nr_paths++] =
			(struct path_to){ .target = point->path,
					  .is_foreign = is_foreign_viewer(point->seen_by) };
	}
}

static bool has_nameless(const struct nfs_places *places)
{
	for (const struct superblock *super = places->superblocks; super; super = super->hh.next)
		if (!super->nr_paths)
			return true;
	return false;
}

/* Only if our own namespace does not name them all, so that the pods of a node cost nothing. */
static void add_foreign_paths(struct nfs_places *places)
{
	uint64_t now = now_ns();

	places->wants_search = has_nameless(places);
	if (!places->wants_search)
		return;
	if (now >= places->search_ns) {
		mount_points_free(places->foreign);
		places->foreign =
			mount_points_elsewhere(places->source->scope->procfs, places->own);
		places->search_ns = next_search_after(now, 0);
		places->retry_gap_ns =
			MIN(MAX(2 * places->retry_gap_ns, FIRST_RETRY_NS), LAST_RETRY_NS);
		places->wants_search = false;
	}
	add_paths(places, places->foreign);
	places->wants_search |= has_nameless(places);
}

static void read_places(struct nfs_places *places)
{
	read_superblocks(places);
	mount_points_free(places->own);
	places->own = mount_points_read(places->mountinfo);
	add_paths(places, places->own);
	add_foreign_paths(places);
	for (struct volume *volume = places->volumes; volume; volume = volume->hh.next)
		volume->gone_ns = volume->gone_ns ? volume->gone_ns : now_ns();
	for (struct superblock *super = places->superblocks; super; super = super->hh.next)
		if (super->nr_paths)
			name_volumes_of(places, super);
	places->has_news = true;
}

/* A transport can also join a mount later, as a trunk does. */
static bool have_changed(struct nfs_places *places, uint64_t census_gap_ns)
{
	struct pollfd change = { places->mountinfo ? fileno(places->mountinfo) : -1, POLLPRI };
	const struct tracer *tracer = places->source->tracer;

	if (poll(&change, 1, 0) > 0 || places->digest < 0 ||
	    tracer->skeleton.health->accounts_opened != places->accounts_opened)
		return true;
	if (now_ns() < places->census_ns + census_gap_ns)
		return false;
	places->census_ns = now_ns();
	return tracer_call(tracer, "find_mounts", false, 0) != places->digest;
}

static void update(struct nfs_places *places, uint64_t census_gap_ns)
{
	if (have_changed(places, census_gap_ns))
		places->retry_gap_ns = 0;
	else if (!places->wants_search || now_ns() < places->search_ns + places->retry_gap_ns)
		return;
	read_places(places);
}

void nfs_places_update(struct nfs_places *places)
{
	update(places, CENSUS_NS);
}

bool nfs_places_name_rows(struct nfs_places *places)
{
	const struct accounts *accounts = &places->source->tracer->accounts;
	struct targets targets = {};

	if (!places->has_news)
		return false;
	for (const struct superblock *super = places->superblocks; super; super = super->hh.next) {
		for (int i = 0; i < MAX_TRANSPORTS; i++) {
			struct row *row = accounts_row(accounts, super->use.serials[i]);

			for (size_t j = 0; row && j < super->nr_paths; j++)
				targets_add(&targets, row, super->paths[j]);
		}
	}
	targets_apply(&targets, places->source->snapshot);
	places->has_news = false;
	return true;
}

static const struct volume *find_volume(const struct nfs_places *places, uint64_t number)
{
	const struct volume *volume;

	HASH_FIND(hh, places->volumes, &number, sizeof(number), volume);
	return volume && volume->gone_ns && now_ns() > volume->gone_ns + VOLUME_AFTERLIFE_NS
		       ? NULL
		       : volume;
}

/* SERVER:/EXPORT/FILE becomes MOUNT_POINT/FILE. Returns false if it lies under none of @points. */
static bool place_file(const struct mount_point *points, dev_t device, struct place *place)
{
	for (const struct mount_point *point = points; point; point = point->next) {
		size_t length = strlen(point->source);
		const char *rest;

		length -= length && point->source[length - 1] == '/';
		rest = place->file + length;
		if (point->device != device || strncmp(place->file, point->source, length) != 0 ||
		    (*rest && *rest != '/'))
			continue;
		rest += strspn(rest, "/");
		text_copy(place->target, sizeof(place->target), point->path);
		text_copy(place->file, sizeof(place->file),
			  path_of("%s%s%s", point->path, *rest && point->path[1] ? "/" : "", rest)
				  .text);
		return true;
	}
	return false;
}

void nfs_places_place(struct nfs_places *places, uint64_t number, struct place *place)
{
	const struct volume *volume = find_volume(places, number);

	if (!volume || volume->gone_ns) {
		update(places, URGENT_CENSUS_NS);
		volume = find_volume(places, number);
	}
	if (!volume)
		return;
	text_copy(place->target, sizeof(place->target), volume->label);
	if (*place->file && !place_file(places->own, volume->device, place))
		place_file(places->foreign, volume->device, place);
}
