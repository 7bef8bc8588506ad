// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/block/outer.h"

#include <fcntl.h>
#include <unistd.h>

#include "bpf/abi/names.h"
#include "tools/base/memory.h"

/* An odd key is that of a retired stats entry. */
static uint64_t key_of(const struct block_conn *scanned)
{
	return scanned->serial << 1;
}

static int open_folder(const char *path)
{
	return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static void close_folder(int folder)
{
	if (folder >= 0)
		close(folder);
}

static void set_disk(const struct source *source, const struct block_conn *scanned,
		     const struct block_disk *disk)
{
	struct sysfs_disk given = {
		.key = key_of(scanned),
		.folder = open_folder(disk->folder),
		.head_folder = disk->is_path ? open_folder(path_of("%s/block/%s",
								   source->scope->sysfs, disk->name)
								   .text)
					     : -1,
		.inaccessible = disk->inaccessible,
	};

	if (given.folder >= 0)
		tracer_call(source->tracer, PROGRAM_SET_DISK, (uintptr_t)&given, 0);
	close_folder(given.folder);
	close_folder(given.head_folder);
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
	for (size_t i = 0; i < scanned->disks.count; i++)
		set_disk(source, scanned, &scanned->disks.all[i]);
	/* Its disks went before it did, and so did their last requests. */
	if (scanned->gone_ns)
		tracer_call(source->tracer, PROGRAM_REMOVE_CONNECTION, key_of(scanned), 0);
}

static void set_all(struct source *source, uint64_t now)
{
	struct block_scan *scan = source->state;

	block_scan_run(scan, now);
	for_each_block_conn(scanned, scan)
		set_connection(source, scanned);
}

bool outer_block_start(struct source *source)
{
	struct block_scan *scan;

	if (!kernel_source_start(source))
		return false;
	source->state = scan = must(malloc(sizeof(*scan)));
	*scan = block_scan_of(source->type->stack, source->scope->sysfs);
	set_all(source, now_ns());
	return true;
}

void outer_block_stop(struct source *source)
{
	if (source->state)
		block_scan_clear(source->state);
	free(source->state);
	source->state = NULL;
	source_close_tracer(source);
}

static void name_targets(const struct source *source)
{
	const struct block_scan *scan = source->state;

	for_each_block_conn(scanned, scan) {
		struct sampled_conn *conn =
			stats_reader_conn(&source->tracer->reader, scanned->stats);

		if (!conn)
			continue;
		conn->sample.info.targets_id = scanned->targets_id;
		block_disks_to_targets(&scanned->disks, conn);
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
