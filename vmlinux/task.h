/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef VMLINUX_TASK_H
#define VMLINUX_TASK_H

#include "vmlinux/fs.h"

struct signal_struct {
	atomic_t live; /* threads that have not begun to exit */
	struct rlimit {
		unsigned long rlim_cur;
	} CORE rlim[16];
} CORE;

struct pid_namespace {
	struct idr {
		struct xarray idr_rt;
	} CORE idr;
} CORE;

struct pid {
	struct hlist_head tasks[1];
	struct upid {
		struct pid_namespace *ns;
	} CORE numbers[1];
} CORE;

struct cgroup_root {
	int hierarchy_id; /* 0 is the unified one */
} CORE;

struct cgroup {
	struct cgroup_root *root;
	int level; /* 0 is the root */
	struct kernfs_node *kn;
} CORE;

struct css_set {
	struct cgroup *dfl_cgrp; /* in the unified hierarchy */
} CORE;

typedef struct {
	__u32 val;
} CORE kuid_t;

struct user_namespace {
	struct user_namespace *parent;
	kuid_t owner;
} CORE;

struct cred {
	kuid_t uid;
	struct user_namespace *user_ns;
} CORE;

#define PF_KTHREAD 0x00200000

struct task_struct {
	unsigned int flags;
	int pid, tgid;
	char comm[16];
	struct pid *thread_pid;
	struct hlist_node pid_links[1];
	struct task_struct *real_parent, *group_leader;
	const struct cred *real_cred;
	struct css_set *cgroups;
	struct signal_struct *signal;
	struct fs_struct *fs;
	struct files_struct *files;
} CORE;

#endif
