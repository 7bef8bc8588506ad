/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Loops over what the kernel holds. Each has a limit, and counts as a loss if it stops there. */
#pragma once

#include "bpf/lib/conn_stats.bpf.h"

/* For a loop's condition, once it is known that there is more to visit. */
static __always_inline bool may_walk_on(__u64 steps_left)
{
	if (!steps_left)
		lose(LOSS_walk_cut, 1);
	return steps_left;
}

/* Evaluates @step, in which @index counts from 0, until it is false. Up to @most may be true. */
#define walk_while(index, step, most)                                     \
	for (int index = 0; (step) && may_walk_on((most)-index); index++) \
	continue

/* No lock is held, so a list may change under a walk. That costs one sample, and nothing else. */
#define for_each_link(at, head, most)                                     \
	for (__u64 left_ = (most), at = (__u64)BPF_CORE_READ(head, next); \
	     at && at != (__u64)(head) && may_walk_on(left_);             \
	     left_--, at = (__u64)BPF_CORE_READ((struct list_head *)at, next))

/*
 * The verifier follows each turn of a loop, but a global function only once. So a long walk goes in
 * strides, and loads in a fraction of the time. bpf_loop() would do, but came only with 5.17.
 */
#define STRIDE 64
#define NR_STRIDES(steps) (((steps) + STRIDE - 1) / STRIDE)

/* Defines @name(walk), which calls @step(walk) until that returns false, or about @most times. */
#define DEFINE_LONG_WALK(name, walk_type, step, most)                 \
	__noinline int name##_stride(struct walk_type *walk)          \
	{                                                             \
		for (int i = 0; i < STRIDE; i++)                      \
			if (!step(walk))                              \
				return false;                         \
		return true;                                          \
	}                                                             \
	static __always_inline void name(struct walk_type *walk)      \
	{                                                             \
		walk_while(i, name##_stride(walk), NR_STRIDES(most)); \
	}
