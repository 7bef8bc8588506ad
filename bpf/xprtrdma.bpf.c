// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The `xprtrdma` source: the kernel's NFS/RDMA client, with an account for each rpcrdma_xprt.
 *
 * Only hooks that are RDMA's own open an account. Those that sunrpc shares with TCP look one up,
 * and so never count a TCP mount.
 */
#include "bpf/xprtrdma_transports.bpf.h"

/* By rpc_rqst, why it is about to fail. An eviction costs a note, or repeats an event. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 2048);
	__type(key, __u64);
	__type(value, struct cause);
} coming_failures SEC(".maps");

SEC("tp_btf/xprtrdma_post_send")
int BPF_PROG(post_send, const struct rpcrdma_req *req)
{
	struct account *account = req ? transport_of(&req->rl_slot) : NULL;
	const struct rpc_xprt *xprt;

	if (!account)
		return 0;
	xprt = req->rl_slot.rq_xprt;
	account_post(account, req->rl_wr.send_flags & IB_SEND_SIGNALED);
	/* The last credit is gone, and others wait. A new connection has only one, for a moment. */
	if (xprt->cong >= xprt->cwnd && xprt->cwnd > RPC_CWNDSCALE &&
	    xprt->xmit_queuelen.counter > 1)
		count(COUNTER(account, credit_waits), 1);
	return 0;
}

static __always_inline int post_failed(const struct rpcrdma_req *req, int err)
{
	struct account *account = req && err ? transport_of(&req->rl_slot) : NULL;
	struct cause cause;

	if (!account)
		return 0;
	cause = cause_of_xid(EVENT_post_error, err, req->rl_slot.rq_xid);
	account_fatal(account, &cause);
	return 0;
}

SEC("tp_btf/xprtrdma_post_send_err")
int BPF_PROG(post_error___tracepoint, void *r_xprt, const struct rpcrdma_req *req, int err)
{
	return post_failed(req, err);
}

SEC("fexit/frwr_send")
int BPF_PROG(post_error___before_5_15, void *r_xprt, const struct rpcrdma_req *req, int err)
{
	return post_failed(req, err);
}

static __always_inline struct account *account_of_completion(const struct ib_cq *cq,
							     const struct ib_wc *wc)
{
	return transport(wc->qp->send_cq->cq_context, NULL, false);
}

COMPLETION("tp_btf/xprtrdma_", wc_send, send)
COMPLETION("tp_btf/xprtrdma_", wc_receive, recv)
COMPLETION("tp_btf/xprtrdma_", wc_fastreg, reg)
COMPLETION("tp_btf/xprtrdma_", wc_li, inv)
COMPLETION("tp_btf/xprtrdma_", wc_li_done, inv)
COMPLETION("tp_btf/xprtrdma_", wc_li_wake, inv)

/*
 * These two tracepoints give no errno. That comes with marshal_failed, which fires next, before the
 * task lets go of the transport's send lock. So no other request's error can come in between, and
 * one pending error for each transport is enough.
 */
static __always_inline int mapping_failed(const struct rpcrdma_mr *mr, enum event_kind kind,
					  int nents)
{
	struct account *account = transport(mr->mr_xprt, NULL, false);

	if (account)
		account->own.map_error =
			(struct map_error){ .is_pending = true, .kind = kind, .entries = nents };
	return 0;
}

SEC("tp_btf/xprtrdma_frwr_sgerr")
int BPF_PROG(sgerr, const struct rpcrdma_mr *mr, int sg_nents)
{
	return mr ? mapping_failed(mr, EVENT_sgerr, sg_nents) : 0;
}

SEC("tp_btf/xprtrdma_frwr_maperr")
int BPF_PROG(maperr, const struct rpcrdma_mr *mr)
{
	return mr ? mapping_failed(mr, EVENT_maperr, mr->mr_nents) : 0;
}

static __always_inline struct cause take_map_error(struct account *account, int err, __be32 xid)
{
	struct map_error *pending = &account->own.map_error;
	struct cause cause = cause_of_xid(pending->kind, err, xid);

	cause.value = pending->entries;
	pending->is_pending = false;
	return cause;
}

SEC("tp_btf/xprtrdma_marshal_failed")
int BPF_PROG(marshal_failed, const struct rpc_rqst *rqst, int err)
{
	struct account *account = rqst ? transport_of(rqst) : NULL;
	struct cause cause;

	if (!account)
		return 0;
	count(COUNTER(account, marshal_failures), 1);
	if (!account->own.map_error.is_pending)
		return 0;
	cause = take_map_error(account, err, rqst->rq_xid);
	account_error(account, &cause);
	bpf_map_update_elem(&coming_failures, &rqst, &cause, BPF_ANY);
	return 0;
}

static __always_inline int expect_failure(const struct rpc_rqst *rqst, enum note note)
{
	struct cause cause = cause_of_xid(EVENT_request_error, EIO, rqst->rq_xid);
	const struct cause *known = bpf_map_lookup_elem(&coming_failures, &rqst);

	cause.note = note;
	if (!known || known->xid != cause.xid)
		bpf_map_update_elem(&coming_failures, &rqst, &cause, BPF_ANY);
	return 0;
}

SEC("tp_btf/xprtrdma_err_chunk")
int BPF_PROG(err_chunk, const struct rpc_rqst *rqst)
{
	return rqst ? expect_failure(rqst, NOTE_err_chunk) : 0;
}

SEC("tp_btf/xprtrdma_err_vers")
int BPF_PROG(err_vers, const struct rpc_rqst *rqst)
{
	return rqst ? expect_failure(rqst, NOTE_err_vers) : 0;
}

/* It follows the two above as well, and their notes stay. */
SEC("tp_btf/xprtrdma_reply_hdr_err")
int BPF_PROG(bad_reply, const struct rpcrdma_rep *rep)
{
	return rep ? expect_failure(rep->rr_rqst, NOTE_bad_reply) : 0;
}

/* The request has not failed. It will time out, and be resent on a new connection. */
static __always_inline int reply_dropped(const struct rpcrdma_rep *rep, int err, __be32 xid)
{
	struct cause cause = cause_of_xid(EVENT_request_error, err, xid);
	struct account *account = transport(rep->rr_rxprt, NULL, true);

	cause.note = NOTE_dropped_reply;
	if (account)
		account->own.dropped_a_reply = true;
	return account_report(account, &cause);
}

SEC("tp_btf/xprtrdma_reply_vers_err")
int BPF_PROG(reply_vers_err, const struct rpcrdma_rep *rep)
{
	return rep ? reply_dropped(rep, EPROTONOSUPPORT, rep->rr_xid) : 0;
}

SEC("tp_btf/xprtrdma_reply_short_err")
int BPF_PROG(reply_short_err, const struct rpcrdma_rep *rep)
{
	return rep ? reply_dropped(rep, EPROTO, 0) : 0;
}

/* On RDMA a timeout forces a disconnect. */
SEC("tp_btf/xprt_timer")
int BPF_PROG(timed_out, const struct rpc_xprt *xprt)
{
	struct account *account = account_find((__u64)xprt);

	if (account && account->own.dropped_a_reply)
		account->explained = true;
	else if (account)
		account_disconnected(account, ETIMEDOUT, NOTE_timeout);
	return 0;
}

SEC("tp_btf/xprtrdma_disconnect")
int BPF_PROG(disconnected, const struct rpcrdma_xprt *r_xprt)
{
	struct account *account;
	struct walk walk = {};
	int status;

	if (!r_xprt || !r_xprt->rx_xprt.kref.refcount.refs.counter)
		return 0; /* unmounted */
	status = r_xprt->rx_ep->re_connect_status;
	walk.is_disconnecting = true;
	walk_slots(&walk, address_of(r_xprt));
	/* If we hang up ourselves, and nothing is in flight, the transport was idle. */
	account = status < 0 || walk.oldest ? transport(r_xprt, walk.oldest, true) : NULL;
	if (account)
		account_disconnected(account, status < 0 ? -status : ENOTCONN, NOTE_no_cause);
	return 0;
}

/* Not the tracepoint, which is skipped if the address does not resolve. */
SEC("fexit/rpcrdma_xprt_connect")
int BPF_PROG(connected, const struct rpcrdma_xprt *r_xprt, int err)
{
	struct account *account;
	struct walk walk = {};

	walk_slots(&walk, address_of(r_xprt));
	account = transport(r_xprt, walk.oldest, true);
	if (!account)
		return 0;
	read_port(account, (void *)address_of(r_xprt->rx_ep->re_id));
	account_publish(account);
	/* That of the pad region, which belongs to no request. */
	if (account->own.map_error.is_pending) {
		struct cause cause = take_map_error(account, EIO, 0);

		account_fatal(account, &cause);
	} else if (err) {
		account_connect_failed(account, -err, 0);
	}
	if (!err)
		account_connected(account, r_xprt->rx_xprt.stat.connect_count);
	account->own.dropped_a_reply = false;
	return 0;
}

/* By name, which is the same in every version of NFS. */
static __always_inline enum rdmascope_op op_of(const struct rpc_task *task)
{
	char name[8] = {};

	bpf_probe_read_kernel(name, sizeof(name), task->tk_msg.rpc_proc->p_name);
	if (!__builtin_memcmp(name, "READ", 4) && (!name[4] || name[4] == '_'))
		return RDMASCOPE_OP_read;
	if (!__builtin_memcmp(name, "WRIT", 4) && !name[5])
		return RDMASCOPE_OP_write;
	return !__builtin_memcmp(name, "COMM", 4) ? RDMASCOPE_OP_sync : RDMASCOPE_OP_other;
}

/* "No such file" is an answer, and "try again" is not the end. Neither says anything is wrong. */
static __always_inline bool has_failed(const struct rpc_task *task, enum rdmascope_op op)
{
	int err = -task->tk_status;

	return task->tk_rpc_status ||
	       (op != RDMASCOPE_OP_other && err != EJUKEBOX && err < FIRST_NFS4ERR);
}

/* Returns a note on the failure. */
static __always_inline __u8 explain(const struct account *account,
				    struct rdmascope_request *request, const struct rpc_task *task)
{
	const struct rpc_rqst *rqst = task->tk_rqstp;
	const struct cause *cause = bpf_map_lookup_elem(&coming_failures, &rqst);
	__u8 note = NOTE_none;

	request->status = -task->tk_status;
	/* It is no news that it fell with its connection, or that its process was killed. */
	request->explained = account->explained || request->status == ERESTARTSYS;
	if (cause && cause->xid == request->xid) {
		request->explained |= cause->kind != EVENT_request_error;
		note = cause->note;
	}
	bpf_map_delete_elem(&coming_failures, &rqst);
	return note;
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
SEC("tp_btf/rpc_stats_latency")
int BPF_PROG(request_ended, const struct rpc_task *task, __u64 backlog, __u64 rtt, __u64 execute)
{
	struct account *account = task ? account_find((__u64)task->tk_rqstp->rq_xprt) : NULL;
	struct rdmascope_request request = {};
	const struct nfs_pgio_res *result;
	__u8 note = NOTE_none;

	if (!account)
		return 0;
	result = task->tk_msg.rpc_resp;
	request.op = op_of(task);
	request.xid = bpf_ntohl(task->tk_rqstp->rq_xid);
	split_stages(request.stage_ns, backlog, rtt, execute);
	if (unlikely(task->tk_rqstp->rq_ntrans > 1))
		restage_resend(request.stage_ns, task);
	if (task->tk_status >= 0 && op_moves_data(request.op))
		request.bytes = BPF_CORE_READ(result, count);
	else if (task->tk_status < 0 && has_failed(task, request.op))
		note = explain(account, &request, task);
	account->own.latest_pid = task->tk_owner;
	if (account_request(account, &request, note)) {
		struct process issuer = {};

		find_process(&issuer, task->tk_owner);
		account_slow(account, &request, &issuer);
	}
	return 0;
}
