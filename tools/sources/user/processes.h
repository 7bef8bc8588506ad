/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which files each process runs, kept up to date at little cost. Nothing here stops a process. */
#pragma once

#include "tools/sources/user/probed_files.h"

struct processes {
	const char *procfs;
	struct probed_files *files;
	struct process_entry *entries; /* by pid */
	struct process_entry *queue;   /* those that await an inspection, or its end */
	struct changes *changes;       /* NULL while we scan instead */
	uint64_t round;
	uint64_t rest_until_ns; /* before we look for changes again */
	struct budget user_cpu;
	struct quota user_inspections; /* that are under way */
	_Atomic uint64_t cut_short;    /* inspections, for another thread to take */
};

/* A round: inspects the processes that are new or have changed, and forgets those that are gone. */
void processes_update(struct processes *processes);

/* At once, and with no budget: it is waiting for us. If that takes long, later rounds finish it. */
void processes_inspect(struct processes *processes, int pid);
bool processes_have_inspected(const struct processes *processes, int pid);

/* Returns false if an inspection is stuck, and so may yet use the files. */
bool processes_clear(struct processes *processes);
