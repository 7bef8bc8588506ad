// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/user/inspection.h"

#include <stdio.h>
#include <string.h>

#include "tools/base/files.h"
#include "tools/base/memory.h"

/* Reading the thread's clock is a system call. */
#define LINES_BETWEEN_CHECKS 16

/* If fewer than these use up an inspection's time, the host is busy and a retry will get further.
 */
#define MANY_MAPPINGS 500

static void hold(struct inspection *inspection, struct probed_file *file)
{
	for (size_t i = 0; i < inspection->nr_held; i++) {
		if (inspection->held[i] == file) {
			probed_file_put(inspection->files, file);
			return;
		}
	}
	*array_append(inspection->held, inspection->nr_held) = file;
}

/*
 * @line is "START-END r-xp OFFSET DEVICE INODE /PATH". Through map_files we reach the file in any
 * mount namespace, even if it has been deleted.
 */
static void inspect_mapping(struct inspection *inspection, char *line)
{
	char *name = strchr(line, '/'), *rest;
	unsigned long start = strtoul(line, &rest, 16);
	unsigned long end = *rest == '-' ? strtoul(rest + 1, &rest, 16) : 0;
	struct probed_file *file;

	if (!name || strncmp(rest, " r-xp ", strlen(" r-xp ")) != 0)
		return;
	name[strcspn(name, "\n")] = '\0';
	inspection->needs_retry |= !probed_file_get(
		inspection->files, &inspection->parser,
		path_of("%s/%d/map_files/%lx-%lx", inspection->procfs, inspection->pid, start, end)
			.text,
		name, &file);
	if (file)
		hold(inspection, file);
}

static uint64_t cpu_ns_of(const struct inspection *inspection)
{
	return clock_ns(CLOCK_THREAD_CPUTIME_ID) + inspection->parser.cpu_ns;
}

static void inspect(struct job *job)
{
	struct inspection *inspection = container_of(job, struct inspection, job);
	FILE *maps = fopen(path_of("%s/%d/maps", inspection->procfs, inspection->pid).text, "re");
	uint64_t start_ns = cpu_ns_of(inspection);
	bool is_cut_short = false;
	char *line = NULL;
	size_t size = 0, count = 0;

	while (maps && !is_cut_short && getline(&line, &size, maps) > 0) {
		inspect_mapping(inspection, line);
		is_cut_short = ++count % LINES_BETWEEN_CHECKS == 0 &&
			       cpu_ns_of(inspection) - start_ns > inspection->most_cpu_ns;
	}
	free(line);
	if (maps)
		fclose(maps);
	elf_parser_stop(&inspection->parser);
	inspection->needs_retry |= is_cut_short;
	inspection->is_stuck = is_cut_short && count > MANY_MAPPINGS && !inspection->parser.cpu_ns;
	inspection->cpu_ns = cpu_ns_of(inspection) - start_ns;
}

static void release(struct job *job)
{
	struct inspection *inspection = container_of(job, struct inspection, job);

	while (inspection->nr_held)
		probed_file_put(inspection->files, inspection->held[--inspection->nr_held]);
	free(inspection->held);
	free(inspection);
}

struct inspection *inspection_start(const struct inspection *plan)
{
	struct inspection *inspection = must(malloc(sizeof(*inspection)));

	*inspection = *plan;
	inspection->job = (struct job){ inspect, release };
	job_start(&inspection->job);
	return inspection;
}

void inspection_merge(struct inspection *to, struct inspection *from)
{
	while (from->nr_held)
		hold(to, from->held[--from->nr_held]);
}
