/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The NFS mounts of mountinfo. Nothing here touches a mounted path, so nothing hangs. */
#ifndef SOURCES_MOUNT_POINTS_H
#define SOURCES_MOUNT_POINTS_H

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/types.h>

struct mount_point {
	struct mount_point *next;
	dev_t device;	  /* of its superblock */
	char address[64]; /* of its server */
	char path[];
};

/* From the start of @mountinfo, which may be NULL, and in its order. */
struct mount_point *mount_points_read(FILE *mountinfo);
void mount_points_free(struct mount_point *points);

static inline bool fs_type_is_nfs(const char *type)
{
	return !strcmp(type, "nfs") || !strcmp(type, "nfs4");
}

#endif
