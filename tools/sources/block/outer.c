// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/block/outer.h"

#include <fcntl.h>
#include <unistd.h>

#include "tools/base/memory.h"

/* An odd key is that of a retired account. */
static uint64_t key_of(const struct block_conn *conn)
{
	return conn->serial << 1;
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

static void tell_disk(const struct source *source, const struct block_conn *conn,
		      const struct block_disk *disk)
{
	struct told_disk told = {
		.key = key_of(conn),
		.folder = open_folder(disk->folder),
		.head_folder = disk->is_path ? open_folder(path_of("%s/block/%s",
								   source->scope->sysfs, disk->name)
								   .text)
					     : -1,
		.inaccessible = disk->inaccessible,
	};

	if (told.folder >= 0)
		tracer_call(source->tracer, "tell_disk", (uintptr_t)&told, 0);
	close_folder(told.folder);
	close_folder(told.head_folder);
}

static void tell_connection(const struct source *source, struct block_conn *conn)
{
	const struct block_scan *scan = source->state;
	struct told_connection told = {
		.key = key_of(conn),
		.state = conn->state,
		.folder =
			conn->gone_ns
				? -1
				: open_folder(
					  path_of("%s/%s", conn->folder, scan->stack->device).text),
		.local = conn->local,
		.peer = conn->peer,
		.name = &conn->name,
	};

	conn->account = tracer_call(source->tracer, "tell_connection", (uintptr_t)&told, 0);
	close_folder(told.folder);
	for (size_t i = 0; i < conn->disks.count; i++)
		tell_disk(source, conn, &conn->disks.all[i]);
	/* Its disks went before it did, and so did their last requests. */
	if (conn->gone_ns)
		tracer_call(source->tracer, "tell_gone", key_of(conn), 0);
}

static void tell_all(struct source *source, uint64_t now)
{
	struct block_scan *scan = source->state;

	block_scan_run(scan, now);
	for_each_block_conn(conn, scan) tell_connection(source, conn);
}

bool outer_block_start(struct source *source)
{
	const struct outer_block *outer = source->type->details;
	struct block_scan *scan;

	if (!kernel_source_start(source))
		return false;
	source->state = scan = must(malloc(sizeof(*scan)));
	*scan = block_scan_of(outer->stack, source->scope->sysfs);
	tell_all(source, now_ns());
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
	struct targets targets = {};

	for_each_block_conn(conn, scan)
	{
		struct row *row = accounts_row(&source->tracer->accounts, conn->account);

		if (!row)
			continue;
		row->targets_id = conn->targets_id;
		block_disks_tell(&conn->disks, row, &targets);
	}
	targets_apply(&targets, source->snapshot);
}

void outer_block_refresh(struct source *source)
{
	tell_all(source, source->snapshot->time_ns);
	tracer_refresh(source->tracer, NULL);
	name_targets(source);
}

bool outer_block_has_news(struct source *source)
{
	return block_scan_has_news(source->state);
}

void outer_block_describe(const void *own, struct description *description)
{
	const struct told_account *account = own;

	text_copy(description->name, sizeof(description->name), account->origin.text);
	describe_endpoints(&account->ends, description);
}
