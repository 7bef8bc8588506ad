/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The mounts of any mount namespace. Nothing here touches a mounted path, so nothing hangs. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/types.h>

#include "tools/base/files.h"

enum mount_kind { MOUNTS_of_nfs, MOUNTS_of_disks };

struct mount_point {
	struct mount_point *next;
	dev_t device;	  /* of its superblock */
	char address[64]; /* of its server */
	pid_t seen_by;	  /* a process of its mount namespace; 0 if that is ours */
	char *source;	  /* SERVER:/EXPORT, and below that the folder of a bind mount */
	char *options;
	char path[];
};

/* From the start of @mountinfo, which may be NULL, and in its order. */
struct mount_point *mount_points_read(FILE *mountinfo, enum mount_kind kind);
void mount_points_free(struct mount_point *points);

/* The first process sees the host's mounts, which a service's sandbox may hide from us. */
static inline bool is_foreign_viewer(pid_t seen_by)
{
	return seen_by > 1;
}

static inline bool fs_type_is_nfs(const char *type)
{
	return !strcmp(type, "nfs") || !strcmp(type, "nfs4");
}

/* The mounts of other mount namespaces, as their processes see them. */

/* PROCFS/PID/NAME. A @pid of 0 is ourselves. */
struct path process_file(const char *procfs, pid_t pid, const char *name);

/* 1 if we are in another mount namespace than the first process, as in a pod. Else 0. */
pid_t viewer_of_host(const char *procfs);

/* Its mounts of every type, for mnt_unref_table(). */
struct libmnt_table *mount_table_seen_by(const char *procfs, pid_t pid);

/* Of the namespace of @pid. */
struct mount_point *mount_points_seen_by(const char *procfs, pid_t pid, enum mount_kind kind);

/*
 * Those whose superblock is not among @own, each from the first namespace that has it. This reads a
 * link of every process, and the mounts of every namespace.
 */
struct mount_point *mount_points_elsewhere(const char *procfs, const struct mount_point *own,
					   enum mount_kind kind);

/* When the next such search may be, so that they cost little however large the host is. */
uint64_t next_search_after(uint64_t began_ns, uint64_t least_gap_ns);
