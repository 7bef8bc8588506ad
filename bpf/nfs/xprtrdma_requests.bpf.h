/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* For the `xprtrdma` source, at either level: how requests end. sunrpc's own tracepoints tell. */
#pragma once

#include "bpf/nfs/xprtrdma_retries.bpf.h"

#include "bpf/nfs/answers.bpf.h"

/* By rpc_rqst, why it is about to fail. An eviction costs a note, or repeats an event. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 2048);
	__type(key, __u64);
	__type(value, struct cause);
} coming_failures SEC(".maps");

/* On RDMA a timeout forces a disconnect. */
SEC("tp_btf/xprt_timer" GIVES(causes))
int BPF_PROG(timed_out, const struct rpc_xprt *xprt)
{
	struct conn_stats *stats = stats_find((__u64)xprt);

	if (stats && stats->priv.dropped_a_reply)
		stats->cause_reported = true;
	else if (stats)
		stats_disconnected(stats, ETIMEDOUT, NOTE_timeout);
	return 0;
}

/* The statuses from 10000 on ask the client to recover. A signal is the application's own doing. */
static __always_inline bool has_failed(const struct rpc_task *task, enum rdmascope_op op)
{
	int err = -task->tk_status;

	if (err == ERESTARTSYS || err == EINTR)
		return false;
	return task->tk_rpc_status ||
	       (err != EJUKEBOX && err < FIRST_NFS4ERR && is_failure(err, op));
}

__noinline int is_call_on_root(__u64 task)
{
	const struct inode *inode = (void *)inode_of_call(task);

	return inode && BPF_CORE_READ(inode, i_sb, s_root, d_inode) == inode;
}

/* Returns a note on the failure. */
static __always_inline __u8 explain(const struct conn_stats *stats,
				    struct rdmascope_request *request, const struct rpc_task *task)
{
	const struct rpc_rqst *rqst = task->tk_rqstp;
	const struct cause *cause = bpf_map_lookup_elem(&coming_failures, &rqst);
	__u8 note = NOTE_none;

	request->status = -task->tk_status;
	/* It is no news that it fell with its connection. */
	request->explained = stats->cause_reported;
	if (cause && cause->xid == request->xid) {
		request->explained |= cause->kind != EVENT_request_error;
		note = cause->note;
	}
	bpf_map_delete_elem(&coming_failures, &rqst);
	return note;
}

/* For a call that has ended with an error. Returns a note on it. */
static __always_inline __u8 judge_error(struct conn_stats *stats, struct rdmascope_request *request,
					const struct rpc_task *task)
{
	__u64 mount = address_of(task->tk_client);
	__u8 note = NOTE_none;

	if (!task->tk_rpc_status && refuses_file(-task->tk_status, request->op))
		note = refusals_add(&stats->priv.refusals, mount,
				    is_call_on_root(address_of(task)));
	else
		refusals_end(&stats->priv.refusals, mount);
	if (!has_failed(task, request->op) || (note && request->op == RDMASCOPE_OP_other))
		return NOTE_none;
	return explain(stats, request, task) ?: note;
}

/* The kernel stamps the last send, after marshalling, so that is a part of `queue`. */
static __always_inline void split_stages(__u64 *stage_ns, __u64 until_sent, __u64 rtt, __u64 total)
{
	until_sent = until_sent && until_sent < total ? until_sent : total;
	rtt = rtt && rtt < total - until_sent ? rtt : total - until_sent;
	stage_ns[RDMASCOPE_STAGE_queue] = until_sent;
	stage_ns[RDMASCOPE_STAGE_remote] = rtt;
	stage_ns[RDMASCOPE_STAGE_finish] = total - until_sent - rtt;
}

/* From its first send on, a request waits for the peer, and no longer for its turn. */
static __always_inline void restage_resend(__u64 *stage_ns, const struct rpc_task *task)
{
	const struct rpc_rqst *rqst = task->tk_rqstp;
	const struct first_send *first = bpf_map_lookup_elem(&first_sends, &rqst);
	__u64 queued_ns;

	if (!first || first->task_start_ns != (__u64)task->tk_start)
		return;
	queued_ns = first->sent_ns - first->task_start_ns;
	if (queued_ns > stage_ns[RDMASCOPE_STAGE_queue])
		return;
	stage_ns[RDMASCOPE_STAGE_remote] += stage_ns[RDMASCOPE_STAGE_queue] - queued_ns;
	stage_ns[RDMASCOPE_STAGE_queue] = queued_ns;
}

/* Where mountstats counts a request, too. */
static __always_inline int request_ended(const __u64 *args)
{
	const struct rpc_task *task = (void *)args[0];
	__u64 backlog = args[1], rtt = args[2], execute = args[3];
	const struct rpc_rqst *rqst = task ? task->tk_rqstp : NULL;
	struct conn_stats *stats = task ? stats_find((__u64)rqst->rq_xprt) : NULL;
	struct ending ending = {};
	struct rdmascope_request *request = &ending.request;
	__u8 note = NOTE_none;
	bool succeeded;

	if (!stats)
		return 0;
	ending.rq_owner.procedure = procedure_of(task, TYPED);
	request->op = op_of(ending.rq_owner.procedure);
	request->xid = bpf_ntohl(rqst->rq_xid);
	split_stages(request->stage_ns, backlog, rtt, execute);
	if (unlikely(rqst->rq_ntrans > 1))
		restage_resend(request->stage_ns, task);
	succeeded = task->tk_status >= 0;
	if (succeeded && op_moves_data(request->op))
		request->bytes = FAST_READ((struct nfs_pgio_res *)task->tk_msg.rpc_resp, count);
	if (unlikely(!succeeded))
		note = judge_error(stats, request, task);
	else
		refusals_end(&stats->priv.refusals, address_of(task->tk_client));
	ending.now_ns = task->tk_start + execute;
	ending.acked_ns = rtt ? rqst->rq_xtime : 0;
	attribute_to_caller(&ending.rq_owner, task, TYPED);
	if (unlikely(nr_retries || (!succeeded && note_of_delay(-task->tk_status))))
		retry_answered(stats, &ending, address_of(task));
	stats_ending(stats, &ending, note);
	return 0;
}

WITH_BACKUP("tp_btf/rpc_stats_latency", request_ended)
