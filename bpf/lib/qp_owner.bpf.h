/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A queue pair has one row. The source that counts its requests claims it, and `qp` then stays out
 * of sight. But `qp` can see causes of which that source sees only the flushes, and hands those
 * over.
 */
#ifndef BPF_LIB_QP_OWNER_BPF_H
#define BPF_LIB_QP_OWNER_BPF_H

#include "bpf/abi/qp_owner.h"
#include "bpf/lib/counting.bpf.h"

/* After this the key may be another queue pair's. */
#define HANDOVER_LIFE_NS 30000000000ULL

/* A program that closes its queue pair this soon after its peer has hung up expected that. */
#define HANG_UP_GRACE_NS 1000000000ULL

struct handover {
	__u64 time_ns;
	struct cause cause;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__type(key, __u64);
	__type(value, struct handover);
} common_causes SEC(".maps");

/* When each was last claimed. Only a process has to: the kernel's are known by their module. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__type(key, __u64);
	__type(value, __u64);
} common_claims SEC(".maps");

static __always_inline void handover_claim(__u64 key, __u64 now)
{
	__u64 *claimed_ns = bpf_map_lookup_elem(&common_claims, &key);

	if (claimed_ns)
		*claimed_ns = now;
	else
		bpf_map_update_elem(&common_claims, &key, &now, BPF_ANY);
}

/* The first cause stays. */
static __always_inline void handover_give(__u64 key, const struct cause *cause)
{
	struct handover handover = { .time_ns = bpf_ktime_get_ns(), .cause = *cause };

	bpf_map_update_elem(&common_causes, &key, &handover, BPF_NOEXIST);
}

/* Of several CPUs that meet flushes at once, the one that deletes it reports it. */
__noinline int handover_take(struct account *account, __u64 key)
{
	const struct handover *handover = bpf_map_lookup_elem(&common_causes, &key);
	struct cause cause;
	__u64 age_ns;

	if (!account || !handover)
		return 0;
	cause = handover->cause;
	age_ns = bpf_ktime_get_ns() - handover->time_ns;
	if (cause.kind == EVENT_disconnect && age_ns < HANG_UP_GRACE_NS)
		return 0;
	if (bpf_map_delete_elem(&common_causes, &key) || age_ns > HANDOVER_LIFE_NS)
		return 0;
	if (cause.kind == EVENT_disconnect && account->gauges.state == CONN_up)
		account_disconnected(account, cause.err, cause.note);
	else if (cause.kind != EVENT_disconnect && account->explained != EXPLAINED_BY_CAUSE)
		account_fatal(account, &cause);
	return 0;
}

#endif
