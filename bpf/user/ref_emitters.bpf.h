/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The processes that send batches: which are ours to count, and when they end. */
#pragma once

#include "bpf/lib/tenant.bpf.h"
#include "bpf/lib/users.bpf.h"

#define MAX_EMITTERS 8192

struct emitter {
	__u32 number; /* the upper half of its stats entry keys; or 0 if it is not ours to count */
	__u32 uid;
};

/* By pid. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_EMITTERS);
	__type(key, __u32);
	__type(value, struct emitter);
} emitters SEC(".maps");

__u32 emitters_seen;
static struct quota user_emitters;

static __always_inline __u32 current_pid(void)
{
	return bpf_get_current_pid_tgid() >> 32;
}

static bool is_followed(void)
{
	return !ancestor_pid || descends_from_tool(bpf_get_current_task());
}

__noinline __u32 current_emitter(void)
{
	__u32 pid = current_pid();
	const struct emitter *known = bpf_map_lookup_elem(&emitters, &pid);
	struct emitter fresh;

	if (known)
		return known->number;
	fresh.uid = uid_of_task(bpf_get_current_task());
	if (!user_has_room(&user_emitters, fresh.uid, MAX_EMITTERS))
		return 0;
	fresh.number = is_followed() ? __sync_fetch_and_add(&emitters_seen, 1) + 1 : 0;
	if (!bpf_map_update_elem(&emitters, &pid, &fresh, BPF_NOEXIST))
		quota_add(&user_emitters, fresh.uid, 1);
	known = bpf_map_lookup_elem(&emitters, &pid);
	if (!known)
		lose(LOSS_table_full, 1);
	return known ? known->number : 0;
}

static long end_if_orphan(void *map, const __u64 *key, struct conn_stats *stats,
			  const __u32 *emitter)
{
	if (*key >> 32 == *emitter)
		stats_end(stats);
	return 0;
}

/* A process that is killed closes nothing. */
static void forget_current_emitter(void)
{
	__u32 pid = current_pid();
	const struct emitter *known = bpf_map_lookup_elem(&emitters, &pid);
	struct emitter emitter;

	if (!known)
		return;
	emitter = *known;
	if (!bpf_map_delete_elem(&emitters, &pid))
		quota_add(&user_emitters, emitter.uid, -1);
	if (emitter.number)
		bpf_for_each_map_elem(&stats_overflow, end_if_orphan, &emitter.number, 0);
}

SEC("raw_tp/sched_process_exit")
int on_exit(void *ctx)
{
	struct task_struct *task = (void *)bpf_get_current_task();

	if (!BPF_CORE_READ(task, signal, live.counter))
		forget_current_emitter();
	return 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(void *ctx)
{
	forget_current_emitter();
	return 0;
}
