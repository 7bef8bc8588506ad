// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Reads the connections' disks and their targets, a bounded number in each scan. */
#include "tools/base/memory.h"
#include "tools/sources/block/scan.h"

/* Each takes up to 40 us, so a large host spends up to 40 ms of a refresh on them. */
#define DEVICES_PER_SCAN 1024
/* Without news, the next pass waits this long for each device. That keeps it under 1% of a CPU. */
#define REST_PER_DEVICE_NS (4 * NS_PER_MS)

struct block_disk *block_disks_add(struct block_disks *disks, const char *folder, const char *name)
{
	struct block_disk *disk = array_append(disks->all, disks->count);

	*disk = (struct block_disk){ .folder = must(strdup(folder)) };
	text_copy(disk->target.text, sizeof(disk->target.text), name);
	return disk;
}

void block_disks_add_matching(struct block_disks *disks, const char *pattern)
{
	glob_t found;

	for (char **path = paths_matching(pattern, &found); *path; path++)
		block_disks_add(disks, *path, basename(*path));
	globfree(&found);
}

void block_disks_clear(struct block_disks *disks)
{
	while (disks->count)
		free(disks->all[--disks->count].folder);
	free(disks->all);
	*disks = (struct block_disks){};
}

static int compare_disks(const void *a, const void *b)
{
	return strcmp(((const struct block_disk *)a)->folder,
		      ((const struct block_disk *)b)->folder);
}

static bool has_disk(const struct block_disks *disks, const struct block_disk *disk)
{
	return disks->count &&
	       bsearch(disk, disks->all, disks->count, sizeof(*disk), compare_disks);
}

static void note_removed(const struct block_scan *scan, struct block_conn *scanned,
			 const struct block_disks *before)
{
	for_each_disk(disk, before) {
		const struct block_target *target =
			block_targets_find(&scan->targets, disk->target.text);

		if (!has_disk(&scanned->disks, disk))
			block_disks_add(&scanned->removed, disk->folder, disk->target.text)
				->was_in_use =
				target && block_target_is_in_use(&scan->targets, target);
	}
}

/* Its target is read at once if it is new, so that the disk is never listed without its paths. */
static void find_target(struct block_scan *scan, struct block_disk *disk)
{
	struct disk_name holder = disk->is_native_path ? (struct disk_name){}
						       : multipath_above(scan->sysfs, disk->folder);
	struct block_target *target;

	if (*holder.text)
		disk->target = holder;
	if (block_targets_find(&scan->targets, disk->target.text))
		return;
	target = block_targets_add(&scan->targets, disk->target.text);
	target->pass = scan->pass.number;
	scan->pass.nr_devices += block_target_read(&scan->targets, target);
}

static void read_conn(struct block_scan *scan, struct block_conn *scanned)
{
	struct block_disks before = scanned->disks, *disks = &scanned->disks;

	*disks = (struct block_disks){};
	if (!scanned->gone_ns)
		scan->stack->find_disks(scanned->folder, disks);
	if (disks->count)
		qsort(disks->all, disks->count, sizeof(*disks->all), compare_disks);
	scanned->pass = scan->pass.number;
	scan->pass.nr_devices += 1 + disks->count;
	if (scanned->transport == TRANSPORT_rdma) {
		note_removed(scan, scanned, &before);
		for_each_disk(disk, disks)
			find_target(scan, disk);
	}
	block_disks_clear(&before);
}

/* Returns false if it has stopped for the limit. */
static bool go_on_with_pass(struct block_scan *scan)
{
	uint64_t before = scan->pass.nr_devices, limit = before + DEVICES_PER_SCAN;

	for_each_path_conn(scanned, scan) {
		if (scanned->pass == scan->pass.number)
			continue;
		if (scan->pass.nr_devices > before &&
		    scan->pass.nr_devices + scanned->disks.count >= limit)
			return false;
		read_conn(scan, scanned);
	}
	for_each_item(target, scan->targets.all) {
		if (target->pass == scan->pass.number)
			continue;
		if (scan->pass.nr_devices >= limit)
			return false;
		target->pass = scan->pass.number;
		scan->pass.nr_devices += block_target_read(&scan->targets, target);
	}
	return true;
}

void block_scan_read_disks(struct block_scan *scan, uint64_t now)
{
	if (!scan->pass.goes_on && now >= scan->pass.next_ns) {
		scan->pass.number++;
		scan->pass.nr_devices = 0;
		scan->pass.next_ns = UINT64_MAX;
		scan->pass.goes_on = true;
	}
	for_each_path_conn(scanned, scan)
		if (!scanned->pass || scanned->gone_ns)
			read_conn(scan, scanned);
	if (!scan->pass.goes_on || !go_on_with_pass(scan))
		return;
	scan->pass.goes_on = false;
	/* It is 0 if there has been news since this pass began. */
	if (scan->pass.next_ns)
		scan->pass.next_ns = now + scan->pass.nr_devices * REST_PER_DEVICE_NS;
}
