// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/block/levels.h"

#include "bpf/abi/names.h"
#include "tools/base/memory.h"

bool full_block_start(struct source *source)
{
	struct block_scan *scan;

	if (!kernel_source_start(source))
		return false;
	source->state = scan = must(malloc(sizeof(*scan)));
	*scan = block_scan_of(source->type->stack, source);
	return true;
}

void block_stop(struct source *source)
{
	if (source->state)
		block_scan_clear(source->state);
	free(source->state);
	source->state = NULL;
	source_close_tracer(source);
}

void block_locate(void *context, uint64_t volume, struct location *location)
{
	const struct source *source = context;
	const struct block_scan *scan = source->state;
	struct disk_name disk;

	if (!scan || !*location->target)
		return;
	text_copy(disk.text, sizeof(disk.text), basename(location->target));
	if (scan->stack->native_target_of)
		disk = scan->stack->native_target_of(disk.text);
	text_copy(location->target, sizeof(location->target),
		  block_scan_target_of(scan, disk.text).text);
}

static void add_paths(const void *priv, struct sampled_conn *conn, void *arg)
{
	struct block_scan *scan = arg;
	struct block_conn *scanned =
		block_scan_find(scan, scan->stack->folder_of(scan->sysfs, priv).text);

	if (scanned)
		block_conn_to_sample(scan, scanned, conn);
}

void full_block_refresh(struct source *source)
{
	block_scan_run(source->state, source->sampler->time_ns);
	tracer_refresh(source->tracer, &(struct stats_visitor){ add_paths, source->state });
}

bool full_block_has_news(struct source *source)
{
	const struct block_scan *scan = source->state;

	return scan->pass.goes_on && now_ns() >= scan->rest_until_ns;
}

/* An odd key is that of a retired stats entry. */
static uint64_t key_of(const struct block_conn *scanned)
{
	return scanned->serial << 1;
}

/* Returns false if the disk has gone. */
static bool set_disk(const struct source *source, const struct block_conn *scanned,
		     const struct block_disk *disk)
{
	struct sysfs_disk given = { .key = key_of(scanned),
				    .folder = open_folder(disk->folder),
				    .head_folder = -1,
				    .inaccessible = disk->inaccessible };

	if (given.folder < 0)
		return false;
	if (disk->is_native_path)
		given.head_folder = open_folder(
			path_of("%s/block/%s", source->scope->sysfs, disk->target.text).text);
	tracer_call(source->tracer, PROGRAM_SET_DISK, (uintptr_t)&given, 0);
	close_folder(given.folder);
	close_folder(given.head_folder);
	return true;
}

/* They all have one tag set, so one will do, apart from the paths of NVMe's own multipath. */
static void set_disks(const struct source *source, const struct block_conn *scanned)
{
	bool has_tag_set = false;

	for_each_disk(disk, &scanned->disks)
		if (!has_tag_set || disk->is_native_path)
			has_tag_set |= set_disk(source, scanned, disk);
}

static void set_connection(const struct source *source, struct block_conn *scanned)
{
	const struct block_scan *scan = source->state;
	struct sysfs_conn given = {
		.key = key_of(scanned),
		.state = scanned->state,
		.folder = scanned->gone_ns ? -1
					   : open_folder(path_of("%s/%s", scanned->folder,
								 scan->stack->device)
								 .text),
		.local = scanned->local,
		.peer = scanned->peer,
		.name = &scanned->name,
	};

	scanned->stats = tracer_call(source->tracer, PROGRAM_SET_CONNECTION, (uintptr_t)&given, 0);
	close_folder(given.folder);
	set_disks(source, scanned);
	/* Its disks went before it did, and so did their last requests. */
	if (scanned->gone_ns)
		tracer_call(source->tracer, PROGRAM_REMOVE_CONNECTION, key_of(scanned), 0);
}

static void set_all(struct source *source, uint64_t now)
{
	struct block_scan *scan = source->state;

	block_scan_run(scan, now);
	for_each_block_conn(scanned, scan) {
		/* Until now, BPF has not known whose the paths of a multipath device are. */
		if (!scanned->stats || scanned->disks.count != scanned->nr_disks_set)
			scan->pass.next_ns = 0;
		scanned->nr_disks_set = scanned->disks.count;
		set_connection(source, scanned);
	}
}

bool outer_block_start(struct source *source)
{
	if (!full_block_start(source))
		return false;
	set_all(source, now_ns());
	return true;
}

static void name_targets(const struct source *source)
{
	struct block_scan *scan = source->state;

	for_each_block_conn(scanned, scan) {
		struct sampled_conn *conn =
			stats_reader_conn(&source->tracer->reader, scanned->stats);

		if (conn)
			block_conn_to_sample(scan, scanned, conn);
	}
}

void outer_block_refresh(struct source *source)
{
	set_all(source, source->sampler->time_ns);
	tracer_refresh(source->tracer, NULL);
	name_targets(source);
}

bool outer_block_has_news(struct source *source)
{
	return block_scan_has_news(source->state);
}

void outer_block_describe(const void *priv, struct description *description)
{
	const struct outer_priv *own = priv;

	text_copy(description->name, sizeof(description->name), own->identity.text);
	describe_endpoints(&own->ends, description);
}
