/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A bounded look into an ELF file that anybody may have written. */
#ifndef TRACEPOINTS_ELF_PROBE_SITES_H
#define TRACEPOINTS_ELF_PROBE_SITES_H

#include <stdint.h>

#define PROBE_PROVIDER "rdmascope"
#define PROBE_NAME "batch"

/* Our library has one. A compiler may clone it, and a program may link the library twice. */
#define MAX_SITES_IN_FILE 8

/*
 * Returns how many sites the batch probe has at most: 0 for a file that is none of our business, or
 * -E2BIG for one that has the probe and would cost too much.
 */
int probe_sites_count(int fd);

struct probe_site {
	uint64_t offset, semaphore_offset; /* in the file; the second is 0 if there is none */
	char arguments[48];		   /* as the assembler wrote them: "8@%rbp 8@%rax" */
};

/* The same, and fills in that many of @sites, which has room for MAX_SITES_IN_FILE. It returns
 * -ENOEXEC if a note makes no sense. */
int probe_sites_find(int fd, struct probe_site *sites);

#endif
