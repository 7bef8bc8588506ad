/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef BPF_LIB_TRAIL_BPF_H
#define BPF_LIB_TRAIL_BPF_H

#include "bpf/lib/conn_stats.bpf.h"

#define MAX_TRAIL_NAMES 32

/* @name is an address in the kernel. Returns false if it does not fit, or cannot be read. */
__noinline int trail_add(struct trail *trail, __u64 name)
{
	__u64 at = trail ? trail->length : TRAIL_ROOM;
	long size;

	barrier_var(at);
	if (!trail || at >= TRAIL_ROOM)
		return false;
	size = bpf_probe_read_kernel_str(trail->text + at, TRAIL_NAME_SIZE, (void *)name);
	if (size > 0)
		trail->length = at + size;
	return size > 0;
}

#endif
