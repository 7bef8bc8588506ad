/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The files that processes run. Each that has the batch probe is attached once, for all pids. */
#ifndef PROCESSES_PROBED_FILES_H
#define PROCESSES_PROBED_FILES_H

#include <bpf/libbpf.h>
#include <pthread.h>
#include <uthash.h>

#include "tools/cli/base.h"

/* With the time, since a rebuilt program often gets the inode number of the old one. */
struct file_id {
	uint64_t device, inode, modified_ns;
};

struct probed_files {
	struct bpf_program *program;
	struct probed_file *files; /* by id */
	bool attached;		   /* to any, ever */

	pthread_mutex_t lock; /* of what follows, which another thread takes */
	uint64_t failures;
	char failure[256];
};

/* Returns false unless @path leads to a regular file. It never waits for a file server. */
bool file_id_of(const char *path, struct file_id *id);

/* @name is for messages. Returns NULL if the file cannot be reached. */
struct probed_file *probed_file_get(struct probed_files *files, const char *path, const char *name);
void probed_file_put(struct probed_file *file);
bool probed_file_is_attached(const struct probed_file *file);

void probed_files_drop_unused(struct probed_files *files);
void probed_files_clear(struct probed_files *files);
uint64_t probed_files_take_failures(struct probed_files *files, char *reason, size_t size);

#endif
