/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The files that processes run. Each that has the batch probe is attached once, for all pids.
 * Several threads may call these at once, and one that waits for a file server holds up no other.
 */
#pragma once

#include <bpf/libbpf.h>
#include <pthread.h>

#include "bpf/abi/budget.h"
#include "tools/sources/user/elf_parser.h"

/* With the time, since a rebuilt program often gets the inode number of the old one. */
struct file_id {
	uint64_t device, inode, modified_ns;
};

struct probed_files {
	struct bpf_program *program;
	const char *unwanted_name; /* files that have it are passed over; or NULL */

	pthread_mutex_t lock; /* of all that follows */
	pthread_cond_t examined;
	struct probed_file *files; /* by id, the oldest first */
	struct quota user_sites;
	unsigned int nr_sites;
	bool has_attached; /* to any, ever */
	uint64_t failures;
	char failure[256];
};

/* Returns false unless @path leads to a regular file. It never waits for a file server. */
bool file_id_of(const char *path, struct file_id *id);

/*
 * Examines the file, unless that has been done. If it is attached, this sets @held, which is then
 * for probed_file_put(). Returns false if the file should be tried again. @name is for messages.
 */
bool probed_file_get(struct probed_files *files, struct elf_parser *parser, const char *path,
		     const char *name, struct probed_file **held);
void probed_file_put(struct probed_files *files, struct probed_file *file);

bool probed_files_have_attached(struct probed_files *files);
void probed_files_drop_unused(struct probed_files *files);
void probed_files_clear(struct probed_files *files);

uint64_t probed_files_take_failures(struct probed_files *files, char *reason, size_t size);

/* Counts a failure to attach that lies with a process, and not with one of its files. */
void probed_files_add_failure(struct probed_files *files, const char *name, const char *failure);
