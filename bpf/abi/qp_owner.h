/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The `qp` source and the others record who owns a queue pair, and its pending error, in maps that
 * all of them share. The loader gives every map named common_... to each object that has it.
 */
#pragma once

#include <linux/types.h>

/*
 * A kernel's queue pair goes by its address, and a process's by this. Each device numbers its own,
 * so @device is device_hash() of its name. With 0 for both, it stands for all of the process's.
 */
#define PROCESS_QP_KEY(pid, device, number) \
	((__u64)(pid) << 40 | (__u64)(__u16)(device) << 24 | ((number)&0xffffff))

#define DEVICE_NAME_SIZE 64

static inline __u16 device_hash(const char name[DEVICE_NAME_SIZE])
{
	__u16 hash = 0;

	for (int i = 0; i < DEVICE_NAME_SIZE && name[i]; i++)
		hash = hash * 251 + name[i];
	return hash;
}
