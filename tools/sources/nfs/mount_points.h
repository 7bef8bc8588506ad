/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The NFS mounts of mountinfo. Nothing here touches a mounted path, so nothing hangs. */
#ifndef SOURCES_NFS_MOUNT_POINTS_H
#define SOURCES_NFS_MOUNT_POINTS_H

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/types.h>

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
struct mount_point *mount_points_read(FILE *mountinfo);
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

#endif
