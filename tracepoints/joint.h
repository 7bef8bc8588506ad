/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The rule behind the alignment_violation event, for emitters and BPF programs alike. */
#ifndef RDMASCOPE_JOINT_H
#define RDMASCOPE_JOINT_H

#include <linux/types.h>
#include <stdbool.h>

#define RDMASCOPE_JOINT_ALIGNMENT 4096

/*
 * Can one memory region span a scatter entry that ends just before @end, and the next, which begins
 * at @start? Only if they touch, or if the gap between them is made of whole pages.
 */
static inline bool rdmascope_joint_is_good(__u64 end, __u64 start)
{
	return end == start || (end | start) % RDMASCOPE_JOINT_ALIGNMENT == 0;
}

#endif
