/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A look at the files that one process has mapped as code. It is a job, since both a file on a dead
 * server and the list of mappings of a process that waits for one can block for good.
 */
#pragma once

#include "tools/base/job.h"
#include "tools/sources/user/probed_files.h"

struct inspection {
	struct job job;
	struct probed_files *files;
	struct elf_parser parser;
	const char *procfs;
	int pid;
	uint64_t most_cpu_ns;

	/* What it has found. */
	struct probed_file **held; /* each attached file, once */
	size_t nr_held;
	uint64_t cpu_ns;
	bool is_stuck; /* most_cpu_ns went on known files, so a retry gets no further */
	bool needs_retry;
};

/* @plan has its first part filled in, except the job. job_release() puts the held files. */
struct inspection *inspection_start(const struct inspection *plan);

/* Adds the files that @from holds to those of @to, both of which have ended. */
void inspection_merge(struct inspection *to, struct inspection *from);
