/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The NFS mounts of other mount namespaces, as their processes see them. */
#ifndef SOURCES_NFS_NAMESPACES_H
#define SOURCES_NFS_NAMESPACES_H

#include "tools/base/files.h"
#include "tools/sources/nfs/mount_points.h"

/* PROCFS/PID/NAME. A @pid of 0 is ourselves. */
struct path process_file(const char *procfs, pid_t pid, const char *name);

/* Of the namespace of @pid. */
struct mount_point *mount_points_seen_by(const char *procfs, pid_t pid);

/*
 * Those whose superblock is not among @own, each from the first namespace that has it. This reads a
 * link of every process, and the mounts of every namespace.
 */
struct mount_point *mount_points_elsewhere(const char *procfs, const struct mount_point *own);

/* When the next such search may be, so that they cost little however large the host is. */
uint64_t next_search_after(uint64_t began_ns, uint64_t least_gap_ns);

#endif
