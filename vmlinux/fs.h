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
	struct dentry *s_root;
	void *s_fs_info;
} CORE;

struct dentry {
	struct dentry *d_parent; /* itself, at a root */
	struct qstr {
		const unsigned char *name;
	} CORE d_name;
	struct inode *d_inode;
	struct super_block *d_sb;
	void *d_fsdata;
	struct hlist_node d_alias; /* since 7.1; until then, in the next */
	union {
		struct hlist_node d_alias;
	} CORE d_u;
} CORE;

struct fs_struct {
	struct path {
		struct dentry *dentry;
	} CORE root;
} CORE;

struct kernfs_node {
	struct kernfs_node *parent, *__parent; /* renamed in 6.15 */
	const char *name;
	__u64 id;
	void *priv; /* of a folder of sysfs, its kobject */
} CORE;

struct address_space {
	struct inode *host;
} CORE;

enum pageflags { PG_writeback = 1 };

struct page {
	struct address_space *mapping;
	unsigned long compound_head, compound_info; /* renamed in 7.1 */
} CORE;

struct inode {
	struct super_block *i_sb;
	struct address_space *i_mapping;
	struct hlist_head i_dentry;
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
