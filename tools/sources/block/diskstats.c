// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `diskstats` source: what anybody can learn of NVMe-oF, iSER and SRP disks without BPF. */
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/base/memory.h"
#include "tools/model/input/sampler.h"
#include "tools/sources/address.h"
#include "tools/sources/block/scan.h"
#include "tools/sources/progress.h"
#include "tools/sources/source.h"

#define SECTOR_BYTES 512

/*
 * After a disk's name in /proc/diskstats; see the kernel's Documentation/block/stat.rst. Discards
 * came with 4.18, flushes with 5.5.
 */
enum { STAT_IN_FLIGHT = 8, STAT_NUMBERS = 17 };

static const struct stat_columns {
	const char *procedure;
	int requests, sectors, ms;
} columns[RDMASCOPE_NR_OPS] = {
	[RDMASCOPE_OP_read] = { .procedure = "read", .requests = 0, .sectors = 2, .ms = 3 },
	[RDMASCOPE_OP_write] = { .procedure = "write", .requests = 4, .sectors = 6, .ms = 7 },
	[RDMASCOPE_OP_other] = { .procedure = "discard", .requests = 11, .ms = 14 },
	[RDMASCOPE_OP_sync] = { .procedure = "flush", .requests = 15, .ms = 16 },
};

struct disk_reading {
	char name[32];
	uint64_t numbers[STAT_NUMBERS];
};

/* A block_conn's `own`. */
struct conn_reading {
	struct progress progress;
	enum conn_state state;
	size_t nr_disks;
	struct disk_reading disks[];
};

/* Of every disk of the host, sorted by name. */
struct host_reading {
	struct disk_reading *disks;
	size_t count;
};

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct disk_reading *)a)->name,
		      ((const struct disk_reading *)b)->name);
}

/* With thousands of disks, this one file costs far less than each one's `stat` in sysfs. */
static struct host_reading read_host(const char *procfs)
{
	FILE *file = fopen(path_of("%s/diskstats", procfs).text, "re");
	struct host_reading host = {};
	char line[(STAT_NUMBERS + 8) * 24];

	while (file && fgets(line, sizeof(line), file)) {
		struct disk_reading disk;
		int length;
		char *at;

		if (sscanf(line, "%*s %*s %31s%n", disk.name, &length) != 1)
			continue;
		at = line + length;
		for (int i = 0; i < STAT_NUMBERS; i++)
			disk.numbers[i] = strtoull(at, &at, 10);
		*array_append(host.disks, host.count) = disk;
	}
	if (file)
		fclose(file);
	if (host.count)
		qsort(host.disks, host.count, sizeof(*host.disks), compare_names);
	return host;
}

/* By the name in @disk. Returns false if the host has not listed it. */
static bool find_numbers(const struct host_reading *host, struct disk_reading *disk)
{
	const struct disk_reading *found =
		host->count ? bsearch(disk, host->disks, host->count, sizeof(*disk), compare_names)
			    : NULL;

	if (found)
		*disk = *found;
	return found;
}

/* Disks keep their order, so the search begins where @disk is likely to be. */
static const struct disk_reading *earlier(const struct conn_reading *before,
					  const struct disk_reading *disk, size_t index)
{
	static const struct disk_reading none;

	for (size_t i = 0; before && i < before->nr_disks; i++)
		if (!strcmp(before->disks[(index + i) % before->nr_disks].name, disk->name))
			return &before->disks[(index + i) % before->nr_disks];
	return &none;
}

/* The kernel keeps the times in 32 bits, which a busy disk fills in hours. */
static void add_gains(struct counters *gains, const uint64_t *now, const uint64_t *then)
{
	for (int op = 0; op < RDMASCOPE_NR_OPS; op++) {
		const struct stat_columns *at = &columns[op];

		if (now[at->requests] < then[at->requests])
			continue; /* it is another disk by now */
		gains->latency[op][NR_BUCKETS - 1] += now[at->requests] - then[at->requests];
		gains->duration_ns[op] += (uint32_t)(now[at->ms] - then[at->ms]) * NS_PER_MS;
		if (op_moves_data(op))
			gains->bytes[op] += (now[at->sectors] - then[at->sectors]) * SECTOR_BYTES;
	}
}

static void add_to_breakdowns(struct sampler *sampler, struct sampled_conn *conn, const char *path,
			      const struct counters *gains)
{
	char target[4 * sizeof(struct device_path)];

	text_sanitize(target, sizeof(target), path, SIZE_MAX);
	for (int op = 0; op < RDMASCOPE_NR_OPS; op++) {
		const struct labels labels = { .texts = { [LABEL_procedure] = columns[op].procedure,
							  [LABEL_target] = target } };
		const struct usage usage = { .requests = SUM(gains->latency[op]),
					     .duration_ns = gains->duration_ns[op],
					     .bytes = gains->bytes[op] };

		if (usage.requests)
			sampler_send_for(sampler, conn,
					 (struct input){ INPUT_usage, .labels = &labels, .op = op,
							 .usage = usage });
	}
}

static void count_disk(const struct block_scan *scan, struct sampled_conn *conn,
		       const struct block_disk *disk, const struct disk_reading *now,
		       const struct disk_reading *then, struct counters *gains)
{
	struct counters gain = {};

	add_gains(&gain, now->numbers, then->numbers);
	add_to_breakdowns(scan->targets.source->sampler, conn,
			  block_scan_target_of(scan, disk->target.text).text, &gain);
	counters_add(gains, &gain);
}

static void count_conn(const struct block_scan *scan, struct sampled_conn *conn,
		       struct block_conn *scanned, const struct host_reading *host)
{
	struct sampler *sampler = scan->targets.source->sampler;
	struct conn_reading *before = scanned->priv,
			    *latest = must(
				    calloc(1, sizeof(*latest) + scanned->disks.count *
									sizeof(*latest->disks)));
	struct progress_reading reading = { .state = scanned->state };
	struct counters gains = {};

	if (before)
		*latest = *before;
	gains.reconnects = state_is_down(latest->state) && scanned->state == CONN_up;
	latest->state = scanned->state;
	latest->nr_disks = scanned->disks.count;
	for (size_t i = 0; i < latest->nr_disks; i++) {
		struct disk_reading *disk = &latest->disks[i];
		const struct disk_reading *old;

		text_copy(disk->name, sizeof(disk->name), basename(scanned->disks.all[i].folder));
		old = earlier(before, disk, i);
		/* Zeros would make the next good read add the disk's whole history again. */
		if (!find_numbers(host, disk)) {
			memcpy(disk->numbers, old->numbers, sizeof(disk->numbers));
			conn->source->lost[LOSS_read_failed] +=
				!access(scanned->disks.all[i].folder, F_OK);
		}
		reading.in_flight += disk->numbers[STAT_IN_FLIGHT];
		if (memcmp(disk->numbers, old->numbers, sizeof(disk->numbers)) != 0)
			count_disk(scan, conn, &scanned->disks.all[i], disk, old, &gains);
	}
	reading.ended = SUM(gains.latency);
	reading.duration_ns = SUM(gains.duration_ns);
	counters_add(&conn->sample.gains, &gains);
	progress_update(&latest->progress, sampler, conn, &reading);
	conn->gauges.was_given_up |= scanned->state == CONN_given_up;
	scanned->priv = latest;
	free(before);
}

static void count_stack(struct source *source, struct block_scan *scan)
{
	struct host_reading host = {};

	block_scan_run(scan, source->sampler->time_ns);
	for_each_block_conn(scanned, scan) {
		struct description description = {};
		struct sampled_conn *conn;

		text_copy(description.name, sizeof(description.name), scanned->name.text);
		text_copy(description.local, sizeof(description.local),
			  address_text(&scanned->local, 0).text);
		text_copy(description.peer, sizeof(description.peer),
			  address_text(&scanned->peer, 0).text);
		conn = sampler_conn(source->sampler, source->status, &description);
		source->status->lost[LOSS_row_limit] += !conn;
		if (!conn)
			continue;
		if (!host.count)
			host = read_host(source->scope->procfs);
		count_conn(scan, conn, scanned, &host);
		block_conn_to_sample(scan, scanned, conn);
	}
	free(host.disks);
}

/* @index is that of a source. */
static bool stands_in_for(const struct source *source, size_t index)
{
	const struct block_stack *stack = source_types[index]->stack;

	return stack && stack->judge && !source_is_up(source->sampler, index);
}

static bool has_work(const struct source *source, struct block_scan *scans)
{
	for (size_t i = 0; i < NR_SOURCES; i++) {
		if (!stands_in_for(source, i))
			continue;
		block_scan_run(&scans[i], now_ns());
		for_each_block_conn(scanned, &scans[i])
			return true;
	}
	return false;
}

static bool diskstats_start(struct source *source)
{
	struct block_scan *scans = source->state = must(calloc(NR_SOURCES, sizeof(*scans)));

	for (size_t i = 0; i < NR_SOURCES; i++)
		scans[i] = block_scan_of(source_types[i]->stack, source);
	if (!has_work(source, scans))
		return source_fail(source->status, SOURCE_ABSENT, NULL,
				   "no NVMe-oF, iSER or SRP connection needs it");
	source_fail(source->status, SOURCE_UP, NULL,
		    "no quantiles, errors, causes or ports without iser, nvme and srp");
	return true;
}

static void diskstats_stop(struct source *source)
{
	struct block_scan *scans = source->state;

	for (size_t i = 0; i < NR_SOURCES; i++)
		block_scan_clear(&scans[i]);
	free(scans);
}

static void diskstats_refresh(struct source *source)
{
	struct block_scan *scans = source->state;

	for (size_t i = 0; i < NR_SOURCES; i++)
		if (stands_in_for(source, i))
			count_stack(source, &scans[i]);
}

/* If a stack that we have counted is traced now, we begin again with the other. */
static bool diskstats_is_displaced(const struct source *source)
{
	const struct block_scan *scans = source->state;

	for (size_t i = 0; i < NR_SOURCES; i++)
		if (!stands_in_for(source, i) && scans[i].conns)
			return true;
	return false;
}

static bool diskstats_has_news(struct source *source)
{
	struct block_scan *scans = source->state;
	bool news = false;

	for (size_t i = 0; i < NR_SOURCES; i++)
		news |= stands_in_for(source, i) && block_scan_has_news(&scans[i]);
	return news;
}

const struct source_type diskstats_source = {
	.name = "diskstats",
	.subject = "NVMe-oF, iSER and SRP disks, from their counters",
	.has_older_totals = true,
	.is_displaced = diskstats_is_displaced,
	.levels[0] = {
		.level = LEVEL_counters,
		.caps[RDMASCOPE_CLIENT] = CAP(requests) | CAP(ops) | CAP(bytes) | CAP(durations) | CAP(in_flight) | CAP(age) | CAP(reconnects),
		.start = diskstats_start,
		.refresh = diskstats_refresh,
		.stop = diskstats_stop,
		.has_news = diskstats_has_news,
	},
};
