/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef VMLINUX_TASK_H
#define VMLINUX_TASK_H

#include "vmlinux/core.h"

struct signal_struct {
	atomic_t live; /* threads that have not begun to exit */
} CORE;

struct task_struct {
	int tgid;
	struct task_struct *real_parent;
	struct signal_struct *signal;
} CORE;

#endif
