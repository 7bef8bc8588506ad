/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The processes that send batches: which are ours to count, and when they end. */
#ifndef BPF_REF_EMITTERS_BPF_H
#define BPF_REF_EMITTERS_BPF_H

#include "bpf/lib/tenant.bpf.h"

#define MAX_EMITTERS 8192

/* By pid, the upper half of that process's account keys; or 0 if it is not ours to count. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_EMITTERS);
	__type(key, __u32);
	__type(value, __u32);
} emitters SEC(".maps");

__u32 emitters_seen;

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
	__u32 pid = current_pid(), number, *known = bpf_map_lookup_elem(&emitters, &pid);

	if (known)
		return *known;
	number = is_followed() ? __sync_fetch_and_add(&emitters_seen, 1) + 1 : 0;
	bpf_map_update_elem(&emitters, &pid, &number, BPF_NOEXIST);
	known = bpf_map_lookup_elem(&emitters, &pid);
	if (!known)
		lose(LOSS_table_full, 1);
	return known ? *known : 0;
}

static long end_if_orphan(void *map, const __u64 *key, struct account *account,
			  const __u32 *emitter)
{
	if (*key >> 32 == *emitter)
		account_end(account);
	return 0;
}

/* A process that is killed closes nothing. */
static void forget_current_emitter(void)
{
	__u32 pid = current_pid(), number, *known = bpf_map_lookup_elem(&emitters, &pid);

	if (!known)
		return;
	number = *known;
	bpf_map_delete_elem(&emitters, &pid);
	if (number)
		bpf_for_each_map_elem(&accounts, end_if_orphan, &number, 0);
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

#endif
