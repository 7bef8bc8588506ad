/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A bounded look into an ELF file that anybody may have written, before libbpf is shown it. */
#ifndef TRACEPOINTS_ELF_PROBE_SITES_H
#define TRACEPOINTS_ELF_PROBE_SITES_H

#define PROBE_PROVIDER "rdmascope"
#define PROBE_NAME "batch"

/* Our library has one. A compiler may clone it, and a program may link the library twice. */
#define MAX_SITES_IN_FILE 8

/*
 * Returns how many sites the batch probe has at most: 0 for a file that is none of our business, or
 * -E2BIG for one that has the probe and would cost too much.
 */
int probe_sites_count(int fd);

#endif
