/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * For the `xprtrdma` source, at either level: calls to which the server has said "try again".
 *
 * The client sleeps, and then makes a new RPC. The transport is idle meanwhile, but the application
 * still waits. So the call counts as in flight from its first try until it gets another answer.
 */
#pragma once

#include "bpf/nfs/xprtrdma_transports.bpf.h"

#define SECOND_NS 1000000000ULL
#define V3_SLEEP_NS (5 * SECOND_NS)
#define LONGEST_SLEEP_NS (15 * SECOND_NS)
#define LATENESS_NS SECOND_NS

/* A retry has a new rpc_task, and may take another transport. */
struct retry_key {
	__u64 pid, procedure, inode;
};

struct retry {
	struct timestamp first;
	__u64 due_ns; /* if no retry has been answered by then, the client has given the call up */
	struct request_owner rq_owner;
	__u32 note;
	__u32 is_repeated; /* a call that the client makes on its own account may not be */
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 4096);
	__type(key, struct retry_key);
	__type(value, struct retry);
} retries SEC(".maps");

/* While this is 0, an answer costs no lookup. */
__u64 nr_retries;

static __always_inline __u8 note_of_delay(int err)
{
	if (err == NFS4ERR_GRACE)
		return NOTE_grace;
	return err == EJUKEBOX || err == NFS4ERR_DELAY ? NOTE_try_again : NOTE_none;
}

static __always_inline void retry_end(const struct retry_key *key)
{
	if (!bpf_map_delete_elem(&retries, key))
		__sync_fetch_and_add(&nr_retries, -1);
}

static __always_inline struct retry *retry_begin(const struct retry_key *key)
{
	static const struct retry empty;

	if (!bpf_map_update_elem(&retries, key, &empty, BPF_NOEXIST))
		__sync_fetch_and_add(&nr_retries, 1);
	return bpf_map_lookup_elem(&retries, key);
}

/* Version 4 doubles its sleeps from 0.1 s on, but takes the longest for a READ or a WRITE. */
static __always_inline __u64 next_sleep_ns(int err, enum rdmascope_op op, __u64 waited_ns)
{
	if (err == EJUKEBOX)
		return V3_SLEEP_NS;
	return op == RDMASCOPE_OP_other && waited_ns < LONGEST_SLEEP_NS ? waited_ns
									: LONGEST_SLEEP_NS;
}

/* For each answer that asks for a retry, and for any other while nr_retries is not 0. */
__noinline int retry_answered(const struct conn_stats *stats, const struct ending *ending,
			      __u64 address)
{
	const struct rpc_task *task = (void *)address;
	struct retry_key key = { BPF_CORE_READ(task, tk_owner),
				 ending ? ending->rq_owner.procedure : 0, inode_of_call(address) };
	int err = -BPF_CORE_READ(task, tk_status);
	/* After a signal, the client sends a SEQUENCE of its own to learn the state of that slot.
	 */
	__u8 note =
		kernel_text_begins((void *)key.procedure, "SEQU") ? NOTE_none : note_of_delay(err);
	struct retry *retry = note ? retry_begin(&key) : NULL;

	if (!retry || !stats || !ending) {
		retry_end(&key);
		return 0;
	}
	retry->is_repeated = retry->due_ns || ending->request.op != RDMASCOPE_OP_other;
	if (!retry->due_ns)
		retry->first = (struct timestamp){ stats->key, stats->serial,
						   BPF_CORE_READ(task, tk_start) };
	retry->rq_owner = ending->rq_owner;
	retry->note = note;
	retry->due_ns =
		ending->now_ns +
		next_sleep_ns(err, ending->request.op, ending->now_ns - retry->first.time_ns) +
		LATENESS_NS;
	return 0;
}

static long sample_retry(void *map, const struct retry_key *key, const struct retry *retry,
			 const __u64 *now_ns)
{
	struct conn_stats *stats = stats_of_timestamp(&retry->first);

	if (!retry->due_ns)
		return 0;
	if (!stats || *now_ns > retry->due_ns || !task_of_pid(key->pid)) {
		retry_end(key);
	} else if (retry->is_repeated && gauges_add(&stats->gauges, retry->first.time_ns)) {
		stats->gauges.stall_note = retry->note;
		name_stalled_call(stats, &retry->rq_owner, key->inode);
	}
	return 0;
}

SEC("run/retries" GIVES(causes))
int sweep_retries(const struct sample *ctx)
{
	__u64 now_ns = ctx->now_ns;

	if (nr_retries)
		bpf_for_each_map_elem(&retries, sample_retry, &now_ns, 0);
	return 0;
}
