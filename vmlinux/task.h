/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef VMLINUX_TASK_H
#define VMLINUX_TASK_H

#include "vmlinux/fs.h"

struct signal_struct {
	atomic_t live; /* threads that have not begun to exit */
} CORE;

struct pid_namespace {
	struct idr {
		struct xarray idr_rt;
	} CORE idr;
} CORE;

struct pid {
	struct hlist_head {
		struct hlist_node *first;
	} CORE tasks[1];
	struct upid {
		struct pid_namespace *ns;
	} CORE numbers[1];
} CORE;

struct task_struct {
	int pid, tgid;
	char comm[16];
	struct pid *thread_pid;
	struct hlist_node pid_links[1];
	struct task_struct *real_parent;
	struct signal_struct *signal;
	struct fs_struct *fs;
	struct files_struct *files;
} CORE;

#endif
