/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which files each process runs, kept up to date at little cost. Nothing here stops a process. */
#ifndef PROCESSES_PROCESSES_H
#define PROCESSES_PROCESSES_H

#include "tools/processes/probed_files.h"

struct processes {
	const char *procfs;
	struct probed_files *files;
	struct process_entry *entries; /* by pid */
	struct changes *changes;       /* NULL while we scan instead */
	uint64_t round;
};

/* A round: inspects the processes that are new or have changed, and forgets those that are gone. */
void processes_update(struct processes *processes);
void processes_inspect(struct processes *processes, int pid);
void processes_clear(struct processes *processes);

#endif
