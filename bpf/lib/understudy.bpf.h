/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Since 7.0 a task can be preempted in the middle of a tracepoint's program. Until it goes on, the
 * kernel skips that program for every other task on that CPU, which on a busy host loses several
 * requests in a thousand.
 *
 * So there, a program that counts requests is attached twice. The lead leaves a mark in the task,
 * and the understudy, which runs next in the same task, does the work if it finds none. An event is
 * then lost only while both are held up on one CPU. The mark is the task's, so this does not serve
 * a tracepoint that can fire in an interrupt.
 */
#ifndef BPF_LIB_UNDERSTUDY_BPF_H
#define BPF_LIB_UNDERSTUDY_BPF_H

#include "bpf/lib/account.bpf.h"

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, __u32);
} lead_marks SEC(".maps");

static __always_inline bool lead_acts(void)
{
	__u32 *mark;

	if (!settings.has_understudies)
		return true;
	mark = bpf_task_storage_get(&lead_marks, bpf_get_current_task_btf(), NULL,
				    BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (mark)
		*mark = true;
	return mark;
}

static __always_inline bool understudy_acts(void)
{
	__u32 *mark = bpf_task_storage_get(&lead_marks, bpf_get_current_task_btf(), NULL, 0);

	if (mark && *mark) {
		*mark = false;
		return false;
	}
	__sync_fetch_and_add(&health.misses_made_good, 1);
	return true;
}

/* Makes two programs of @function, which takes the tracepoint's arguments as an array. */
#define WITH_UNDERSTUDY(section, function)                     \
	SEC(section)                                           \
	int lead_##function(const __u64 *args)                 \
	{                                                      \
		return lead_acts() ? function(args) : 0;       \
	}                                                      \
	SEC(section)                                           \
	int understudy_##function(const __u64 *args)           \
	{                                                      \
		return understudy_acts() ? function(args) : 0; \
	}

#endif
