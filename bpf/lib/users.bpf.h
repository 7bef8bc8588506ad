/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Whose a process's connection is, and whether that user has room for another. See budget.h. */
#pragma once

#include <bpf/bpf_core_read.h>

#include "bpf/lib/conn_stats.bpf.h"
#include "vmlinux/task.h"

#define MAX_USER_NAMESPACE_DEPTH 33

/*
 * The real uid of the task at @address, in the host's namespace. In a user namespace that an
 * unprivileged user has made, every uid is at that user's disposal, and so counts as theirs.
 */
__noinline __u32 uid_of_task(__u64 address)
{
	const struct cred *cred = BPF_CORE_READ((struct task_struct *)address, real_cred);
	const struct user_namespace *space = BPF_CORE_READ(cred, user_ns);
	__u32 uid = BPF_CORE_READ(cred, uid.val);

	for (int i = 0; i < MAX_USER_NAMESPACE_DEPTH && space; i++) {
		__u32 owner = BPF_CORE_READ(space, owner.val);

		uid = owner ? owner : uid;
		space = BPF_CORE_READ(space, parent);
	}
	return uid == settings.own_uid ? 0 : uid;
}

/* One user may fill half of a table of @size entries, and all of them three quarters. */
static __always_inline bool user_has_room(const struct quota *quota, __u32 uid, __u32 size)
{
	bool has_room = quota_allows(quota, uid, size / 2, size / 4 * 3);

	if (!has_room)
		lose(LOSS_user_budget, 1);
	return has_room;
}

#define user_may_open_stats(uid) user_has_room(&health.user_stats, uid, settings.max_stats)

/* Before it is published. The tool gives the room back when it deletes the stats entry. */
static __always_inline void stats_set_user(struct conn_stats *stats, __u32 uid)
{
	if (stats && uid && !__sync_val_compare_and_swap(&stats->uid, 0, uid))
		quota_add(&health.user_stats, uid, 1);
}
