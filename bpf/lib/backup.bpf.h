/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Since 7.0 a task can be preempted in the middle of a tracepoint's program. Until it goes on, the
 * kernel skips that program for every other task on that CPU, which on a busy host loses several
 * requests in a thousand.
 *
 * So there, a program that counts requests is attached three times, and the copies run in turn in
 * the same task. The one that does the work leaves a mark in the task, and the last removes it. An
 * event is then lost only while all are held up on one CPU, which for two copies is still one in a
 * thousand under heavy preemption. The mark is the task's, so this does not serve a tracepoint that
 * can fire in an interrupt.
 */
#pragma once

#include "bpf/lib/conn_stats.bpf.h"

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, __u32);
} lead_marks SEC(".maps");

static __always_inline __u32 *task_mark(void)
{
	return bpf_task_storage_get(&lead_marks, bpf_get_current_task_btf(), NULL,
				    BPF_LOCAL_STORAGE_GET_F_CREATE);
}

/* A mark names its @hook, so that one which a skipped last copy has left misleads no other hook. */
static __always_inline bool lead_acts(__u32 hook)
{
	__u32 *mark;

	if (!settings.has_backups)
		return true;
	mark = task_mark();
	if (mark)
		*mark = hook;
	return mark;
}

static __always_inline bool backup_acts(__u32 hook, bool is_last)
{
	__u32 *mark = task_mark();
	bool acts = mark ? *mark != hook : is_last;

	if (mark)
		*mark = is_last ? 0 : hook;
	if (acts)
		__sync_fetch_and_add(&health.misses_made_good, 1);
	return acts;
}

#define COPY_OF(function, section, name, acts)      \
	SEC(section)                                \
	int name##_##function(const __u64 *args)    \
	{                                           \
		return (acts) ? function(args) : 0; \
	}

#define COPIES_OF(function, section, hook)                           \
	COPY_OF(function, section, lead, lead_acts(hook))            \
	COPY_OF(function, section, backup, backup_acts(hook, false)) \
	COPY_OF(function, section, backup_last, backup_acts(hook, true))

/* Makes three programs of @function, which takes the tracepoint's arguments as an array. */
#define WITH_BACKUP(section, function) COPIES_OF(function, section, __COUNTER__ + 1)

#define REPEAT_OF(function, section, name, is_backup) \
	SEC(section)                                  \
	int name##_##function(const __u64 *args)      \
	{                                             \
		return function(args, is_backup);     \
	}

/*
 * The same without marks, for a @function that counts nothing and may run more than once. Its
 * second argument tells a backup, which should first look whether the work is done.
 */
#define WITH_REPEATS(section, function)             \
	REPEAT_OF(function, section, shared, false) \
	REPEAT_OF(function, section, backup, true)  \
	REPEAT_OF(function, section, backup_last, true)
