/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The tool names a kernel object by a descriptor of its folder in sysfs. */
#pragma once

#include "bpf/lib/core_read.bpf.h"

#include "vmlinux/block.h"

static __always_inline __u64 kobject_of(int folder)
{
	const struct task_struct *task = (void *)bpf_get_current_task();
	const struct file *file =
		(void *)array_element(BPF_CORE_READ(task, files, fdt, fd), folder);
	const struct kernfs_node *node = BPF_CORE_READ(file, f_inode, i_private);

	return (__u64)BPF_CORE_READ(node, priv);
}

static __always_inline const struct gendisk *disk_of(int folder)
{
	const struct block_device *device =
		core_container_of(kobject_of(folder), struct block_device, bd_device);

	return BPF_CORE_READ(device, bd_disk);
}
