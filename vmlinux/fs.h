/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* From a task to its files and to the mounted file systems, and from sysfs to a kobject. */
#ifndef VMLINUX_FS_H
#define VMLINUX_FS_H

#include "vmlinux/core.h"

#define NFS_SUPER_MAGIC 0x6969

struct super_block {
	struct list_head s_list; /* of all that there are, in any namespace */
	__u32 s_dev;
	unsigned long s_magic;
	void *s_fs_info;
} CORE;

struct dentry {
	struct super_block *d_sb;
} CORE;

struct fs_struct {
	struct path {
		struct dentry *dentry;
	} CORE root;
} CORE;

struct kernfs_node {
	void *priv; /* of a folder of sysfs, its kobject */
} CORE;

struct inode {
	void *i_private; /* in sysfs, the kernfs_node */
} CORE;

struct file {
	struct inode *f_inode;
} CORE;

struct fdtable {
	struct file **fd;
} CORE;

struct files_struct {
	struct fdtable *fdt;
} CORE;

#endif
