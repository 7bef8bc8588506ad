/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A queue pair has one connection. The source that counts its requests claims it, and `qp` then
 * stays out of sight. But `qp` can see causes of which that source sees only the flushes, and hands
 * those over.
 */
#pragma once

#include "bpf/abi/qp_owner.h"
#include "bpf/lib/counting.bpf.h"

/* After this the key may be another queue pair's. */
#define PENDING_ERROR_LIFE_NS 30000000000ULL
#define DEVICE_ERROR_LIFE_NS 6000000000ULL /* until the next keep-alive */

/* A program that closes its queue pair this soon after its peer has hung up expected that. */
#define HANG_UP_GRACE_NS 2000000000ULL

struct pending_qp_error {
	__u64 time_ns;
	struct cause cause;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__type(key, __u64);
	__type(value, struct pending_qp_error);
} common_causes SEC(".maps");

/* When each was last claimed. Only a process has to: the kernel's are known by their module. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__type(key, __u64);
	__type(value, __u64);
} common_claims SEC(".maps");

static __always_inline void qp_claim(__u64 key, __u64 now)
{
	__u64 *claimed_ns = bpf_map_lookup_elem(&common_claims, &key);

	if (claimed_ns)
		*claimed_ns = now;
	else
		bpf_map_update_elem(&common_claims, &key, &now, BPF_ANY);
}

/* The first cause stays. */
static __always_inline void qp_error_put(__u64 key, const struct cause *cause)
{
	struct pending_qp_error pending = { .time_ns = bpf_ktime_get_ns(), .cause = *cause };

	bpf_map_update_elem(&common_causes, &key, &pending, BPF_NOEXIST);
}

static __always_inline int report_handed_over(struct conn_stats *stats, struct cause *cause)
{
	if (cause->kind == EVENT_disconnect && stats->gauges.state == CONN_up)
		stats_disconnected(stats, cause->err, cause->note);
	else if (cause->kind != EVENT_disconnect && stats->cause_reported != REPORTED_WITH_CAUSE)
		stats_fatal(stats, cause);
	return 0;
}

/* Of several CPUs that meet flushes at once, the one that deletes it reports it. */
__noinline int qp_error_take(struct conn_stats *stats, __u64 key)
{
	const struct pending_qp_error *pending = bpf_map_lookup_elem(&common_causes, &key);
	struct cause cause;
	__u64 age_ns;

	if (!stats || !pending)
		return 0;
	cause = pending->cause;
	age_ns = bpf_ktime_get_ns() - pending->time_ns;
	if (cause.kind == EVENT_disconnect && age_ns < HANG_UP_GRACE_NS)
		return 0;
	if (bpf_map_delete_elem(&common_causes, &key) || age_ns > PENDING_ERROR_LIFE_NS)
		return 0;
	return report_handed_over(stats, &cause);
}

/* @device is an ib_device or a net_device. The latest cause stays. */
static __always_inline void device_error_put(__u64 device, const struct cause *cause)
{
	bpf_map_delete_elem(&common_causes, &device);
	qp_error_put(device, cause);
}

/* When an adapter dies or its bond fails over, some of its queue pairs see only flushes. */
__noinline int device_error_take(struct conn_stats *stats, __u64 device)
{
	const struct pending_qp_error *pending = bpf_map_lookup_elem(&common_causes, &device);
	struct cause cause;

	if (!stats || !pending || bpf_ktime_get_ns() > pending->time_ns + DEVICE_ERROR_LIFE_NS)
		return 0;
	cause = pending->cause;
	return report_handed_over(stats, &cause);
}
