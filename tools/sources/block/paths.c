// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Turns what a scan knows of disks into each connection's paths, and its events. */
#include "tools/base/memory.h"
#include "tools/sources/block/scan.h"

/* A logout removes the disks first, while the session still looks up. */
#define REMOVAL_GRACE_NS (2 * NS_PER_S)

static struct block_target *target_of(const struct block_scan *scan, const struct block_disk *disk)
{
	return block_targets_find(&scan->targets, disk->target.text);
}

static void count_disk(struct block_target *target, const struct block_conn *scanned,
		       const struct block_disk *disk)
{
	struct dm_path *path = dm_paths_find(&target->dm_paths, basename(disk->folder));

	target->is_listed |= scanned->transport == TRANSPORT_rdma;
	target->has_foreign_path |= scanned->transport != TRANSPORT_rdma;
	if (path)
		path->conn_state = &scanned->state;
	if (scanned->state == CONN_up && !disk->inaccessible)
		target->counts.up++;
	else if (scanned->state == CONN_up && disk->is_standby)
		target->counts.standby++;
	else
		target->counts.down++;
}

static void reset_counts(struct block_target *target)
{
	target->counts = (struct path_counts){};
	target->is_listed = target->has_foreign_path = false;
	for (size_t i = 0; i < target->dm_paths.count; i++)
		target->dm_paths.all[i].conn_state = NULL;
}

/* Then the last of its disks stays listed, since whoever has it open gets only errors. */
static bool is_orphaned(const struct block_scan *scan, const struct block_target *target)
{
	return !target->counts.up && !target->counts.standby && !target->counts.down &&
	       !target->dm_paths.count && block_target_is_in_use(&scan->targets, target);
}

static void review_removed(const struct block_scan *scan, struct block_conn *scanned, uint64_t now)
{
	struct block_disks *removed = &scanned->removed;
	size_t kept = 0;

	for_each_disk(disk, removed) {
		struct block_target *target = target_of(scan, disk);
		/* No sample may take this connection, as under --device. */
		bool is_done = disk->was_reported ||
			       (disk->missed_ns && now > disk->missed_ns + CLOSED_CONN_LIFE_NS);

		if (!target || (is_done && !is_orphaned(scan, target))) {
			free(disk->folder);
			continue;
		}
		disk->missed_ns = scanned->state == CONN_up ? disk->missed_ns ?: now : 0;
		target->is_listed = true;
		removed->all[kept++] = *disk;
	}
	removed->count = kept;
}

void block_scan_count_paths(struct block_scan *scan, uint64_t now)
{
	for_each_item(target, scan->targets.all)
		reset_counts(target);
	for_each_path_conn(scanned, scan)
		for_each_disk(disk, &scanned->disks) {
			struct block_target *target = target_of(scan, disk);

			if (target)
				count_disk(target, scanned, disk);
		}
	for_each_block_conn(scanned, scan)
		review_removed(scan, scanned, now);
	block_targets_finish(&scan->targets);
}

static struct path_to path_to_target(struct block_target *target)
{
	return (struct path_to){ .target = target->path.text, .mounts = target->mounts.text };
}

static struct path_to path_by(struct block_target *target, const struct block_disk *disk)
{
	const struct dm_path *dm_path = dm_paths_find(&target->dm_paths, basename(disk->folder));
	struct path_to path = path_to_target(target);

	path.is_failed = dm_path && dm_path->is_failed;
	path.is_standby = !path.is_failed && (dm_path ? dm_path->is_standby : disk->is_standby);
	path.inaccessible =
		path.is_failed || (dm_path ? dm_path->is_inaccessible : disk->inaccessible);
	if (target->dm_paths.count)
		path.all = dm_paths_count(&target->dm_paths);
	else if (target->has_foreign_path)
		path.all = target->counts;
	return path;
}

/* The rule is that of rate_limit_admits() in bpf/lib/events.bpf.h. */
static bool may_report(struct block_conn *scanned, const struct settings *settings, uint64_t now)
{
	if (now >= scanned->window_ns + settings->error_interval_ns) {
		scanned->window_ns = now;
		scanned->reported = 0;
	}
	return !settings->error_interval_ns || scanned->reported++ < settings->error_burst;
}

static void report_removal(const struct block_scan *scan, struct block_conn *scanned,
			   struct sampled_conn *conn, const struct block_disk *disk)
{
	const struct source *source = scan->targets.source;
	const struct block_target *target = target_of(scan, disk);
	struct raw_event event = { .time_ns = source->sampler->time_ns,
				   .cause.kind = EVENT_disk_removed };
	struct labels labels = {};
	struct text_buf name;

	if (!may_report(scanned, &source->scope->settings, event.time_ns)) {
		conn->sample.gains.suppressed[EVENT_disk_removed]++;
		return;
	}
	if (!disk->was_in_use && !block_target_is_in_use(&scan->targets, target))
		event.cause.note = NOTE_unused;
	else if (scan->stack->native_target_of)
		event.cause.note = NOTE_by_target;
	text_sanitize(name.text, sizeof(name.text), target->path.text, SIZE_MAX);
	labels.texts[LABEL_target] = name.text;
	conn->sample.gains.reported[EVENT_disk_removed]++;
	sampler_send_for(source->sampler, conn,
			 (struct input){ INPUT_event, .event = &event, .labels = &labels });
}

/* A connection that is down or being closed keeps its paths, so that one that is given up has them.
 */
static void add_removed(const struct block_scan *scan, struct block_conn *scanned,
			struct sampled_conn *conn, struct block_disk *disk)
{
	struct block_target *target = target_of(scan, disk);
	struct path_to path = path_to_target(target);

	if (!disk->was_reported && disk->missed_ns &&
	    scan->targets.source->sampler->time_ns >= disk->missed_ns + REMOVAL_GRACE_NS) {
		report_removal(scan, scanned, conn, disk);
		disk->was_reported = true;
	}
	path.is_gone = path.inaccessible = disk->was_reported;
	if (!disk->was_reported || is_orphaned(scan, target))
		paths_add(&conn->paths, path);
}

void block_conn_to_sample(struct block_scan *scan, struct block_conn *scanned,
			  struct sampled_conn *conn)
{
	struct conn_info *info = &conn->sample.info;

	info->targets_id = scanned->targets_id;
	if (*scanned->disks.remark)
		text_sanitize(info->remark, sizeof(info->remark), scanned->disks.remark, SIZE_MAX);
	for_each_disk(disk, &scanned->disks)
		paths_add(&conn->paths, path_by(target_of(scan, disk), disk));
	for_each_disk(disk, &scanned->removed)
		add_removed(scan, scanned, conn, disk);
	conn->has_no_paths |= scanned->state == CONN_up;
}

struct device_path block_scan_target_of(const struct block_scan *scan, const char *disk)
{
	const struct block_target *target = block_targets_find(&scan->targets, disk);
	struct disk_name holder;

	if (target)
		return target->path;
	holder = multipath_above(scan->sysfs, path_of("%s/block/%s", scan->sysfs, disk).text);
	return device_path_of(scan->sysfs, *holder.text ? holder.text : disk);
}
