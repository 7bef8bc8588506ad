// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The `xprtrdma` source: the kernel's NFS/RDMA client, with a stats entry for each rpcrdma_xprt.
 *
 * Only hooks that are RDMA's own open a stats entry. Those that sunrpc shares with TCP look one up,
 * and so never count a TCP mount.
 */
#include "bpf/nfs/xprtrdma_requests.bpf.h"

#include "bpf/lib/round_trip.bpf.h"

#define MAX_SLOTS 1024 /* a transport has 144 by default */

struct walk {
	const struct list_head *head, *at;
	struct waiting waiting;
};

__noinline int visit_next_slot(struct walk *walk)
{
	const struct list_head *at = walk ? walk->at : NULL;

	if (!walk)
		return false;
	walk->at = BPF_CORE_READ(at, next);
	if (!walk->at || walk->at == walk->head)
		return false;
	waiting_add(&walk->waiting,
		    &core_container_of(walk->at, struct rpcrdma_req, rl_all)->rl_slot);
	return true;
}

/* This also sees the requests that were hanging before we came. */
__noinline int walk_slots(struct walk *walk, __u64 key)
{
	const struct rpcrdma_xprt *r_xprt = (void *)key;

	if (!walk)
		return 0;
	walk->head = walk->at = &r_xprt->rx_buf.rb_allreqs;
	walk_while(i, visit_next_slot(walk), MAX_SLOTS);
	return 0;
}

SEC("run/in_flight" GIVES(in_flight, age))
int sample_rq_state(const struct sample *ctx)
{
	struct walk walk = {};

	walk_slots(&walk, ctx->key);
	return sample_waiting(ctx, &walk.waiting);
}

SEC("run/state")
int sample_state(const struct sample *ctx)
{
	struct conn_stats *stats = stats_for_sample(ctx->key, ctx->now_ns);

	if (stats)
		stats_sampled(stats, state_of(stats));
	return record_stalled_call(stats);
}

SEC("run/credits" GIVES(credits))
int sample_credits(const struct sample *ctx)
{
	struct conn_stats *stats = stats_find(ctx->key);
	const struct rpcrdma_xprt *r_xprt = (void *)ctx->key;

	if (stats)
		stats->gauges.credits = BPF_CORE_READ(r_xprt, rx_buf.rb_credits);
	return 0;
}

static __always_inline int read_regions(__u64 key)
{
	struct conn_stats *stats = stats_find(key);

	if (stats)
		COUNTER(stats, regions) = regions_ever((void *)key) - stats->priv.regions_before;
	return 0;
}

SEC("run/regions" GIVES(regions))
int sample_regions(const struct sample *ctx)
{
	return read_regions(ctx->key);
}

/* The last step of a transport's destruction that comes after its last flush. */
SEC("fentry/rpcrdma_buffer_destroy")
int BPF_PROG(destroyed, const struct rpcrdma_buffer *buffer)
{
	__u64 key = (__u64)core_container_of(address_of(buffer), struct rpcrdma_xprt, rx_buf);

	if (counts_regions())
		read_regions(key);
	return stats_retire(key);
}

SEC("tp_btf/xprtrdma_post_send" GIVES(posts, signaling, credit_waits, round_trip))
int BPF_PROG(post_send, const struct rpcrdma_req *req)
{
	struct conn_stats *stats = req ? transport_of(&req->rl_slot) : NULL;
	const struct rpc_xprt *xprt;
	bool signaled;

	if (!stats)
		return 0;
	xprt = req->rl_slot.rq_xprt;
	signaled = req->rl_wr.send_flags & KERNEL(ib_send_flags, IB_SEND_SIGNALED);
	/* The driver has just read the clock, but not for a reply on the backchannel. */
	stats_posting(stats, percpu_of(stats), signaled, address_of(req->rl_wr.wr_cqe),
		      req->rl_slot.rq_buffer ? req->rl_slot.rq_xtime : bpf_ktime_get_ns());
	/* The last credit is gone, and others wait. A new connection has only one, for a moment. */
	if (xprt->xmit_queuelen.counter > 1 && xprt->cong >= xprt->cwnd &&
	    xprt->cwnd > RPC_CWNDSCALE)
		count(PERCPU_COUNTER(stats, credit_waits), 1);
	return 0;
}

static __always_inline int post_failed(const struct rpcrdma_req *req, int err)
{
	struct conn_stats *stats = req && err ? transport_of(&req->rl_slot) : NULL;
	struct cause cause;

	if (!stats)
		return 0;
	cause = cause_of_xid(EVENT_post_error, err, req->rl_slot.rq_xid);
	stats_fatal(stats, &cause);
	return 0;
}

SEC("tp_btf/xprtrdma_post_send_err" GIVES(post_errors))
int BPF_PROG(post_error___tracepoint, void *r_xprt, const struct rpcrdma_req *req, int err)
{
	return post_failed(req, err);
}

SEC("fexit/frwr_send" GIVES(post_errors))
int BPF_PROG(post_error___before_5_15, void *r_xprt, const struct rpcrdma_req *req, int err)
{
	return post_failed(req, err);
}

static __always_inline struct conn_stats *stats_of_completion(const struct ib_cq *cq,
							      const struct ib_wc *wc)
{
	return transport(wc->qp->send_cq->cq_context, NULL, false);
}

SEND_COMPLETION("tp_btf/xprtrdma_", wc_send)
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
	struct conn_stats *stats = transport(mr->mr_xprt, NULL, false);

	if (stats)
		stats->priv.map_error =
			(struct map_error){ .is_pending = true, .kind = kind, .entries = nents };
	return 0;
}

SEC("tp_btf/xprtrdma_frwr_sgerr" GIVES(map_errors))
int BPF_PROG(sgerr, const struct rpcrdma_mr *mr, int sg_nents)
{
	return mr ? mapping_failed(mr, EVENT_sgerr, sg_nents) : 0;
}

SEC("tp_btf/xprtrdma_frwr_maperr" GIVES(map_errors))
int BPF_PROG(maperr, const struct rpcrdma_mr *mr)
{
	return mr ? mapping_failed(mr, EVENT_maperr, mr->mr_nents) : 0;
}

static __always_inline struct cause take_map_error(struct conn_stats *stats, int err, __be32 xid)
{
	struct map_error *pending = &stats->priv.map_error;
	struct cause cause = cause_of_xid(pending->kind, err, xid);

	cause.value = pending->entries;
	pending->is_pending = false;
	return cause;
}

SEC("tp_btf/xprtrdma_marshal_failed" GIVES(map_errors, marshal_failures))
int BPF_PROG(marshal_failed, const struct rpc_rqst *rqst, int err)
{
	struct conn_stats *stats = rqst ? transport_of(rqst) : NULL;
	struct cause cause;

	if (!stats)
		return 0;
	count(COUNTER(stats, marshal_failures), 1);
	if (!stats->priv.map_error.is_pending)
		return 0;
	cause = take_map_error(stats, err, rqst->rq_xid);
	stats_error(stats, &cause);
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

SEC("tp_btf/xprtrdma_err_chunk" GIVES(causes))
int BPF_PROG(err_chunk, const struct rpc_rqst *rqst)
{
	return rqst ? expect_failure(rqst, NOTE_err_chunk) : 0;
}

SEC("tp_btf/xprtrdma_err_vers" GIVES(causes))
int BPF_PROG(err_vers, const struct rpc_rqst *rqst)
{
	return rqst ? expect_failure(rqst, NOTE_err_vers) : 0;
}

/* It follows the two above as well, and their notes stay. */
SEC("tp_btf/xprtrdma_reply_hdr_err" GIVES(causes))
int BPF_PROG(bad_reply, const struct rpcrdma_rep *rep)
{
	return rep ? expect_failure(rep->rr_rqst, NOTE_bad_reply) : 0;
}

/* The request has not failed. It will time out, and be resent on a new connection. */
static __always_inline int reply_dropped(const struct rpcrdma_rep *rep, int err, __be32 xid)
{
	struct cause cause = cause_of_xid(EVENT_request_error, err, xid);
	struct conn_stats *stats = transport(rep->rr_rxprt, NULL, true);

	cause.note = NOTE_dropped_reply;
	if (stats)
		stats->priv.dropped_a_reply = true;
	return stats_report(stats, &cause);
}

SEC("tp_btf/xprtrdma_reply_vers_err" GIVES(causes))
int BPF_PROG(reply_vers_err, const struct rpcrdma_rep *rep)
{
	return rep ? reply_dropped(rep, EPROTONOSUPPORT, rep->rr_xid) : 0;
}

SEC("tp_btf/xprtrdma_reply_short_err" GIVES(causes))
int BPF_PROG(reply_short_err, const struct rpcrdma_rep *rep)
{
	return rep ? reply_dropped(rep, EPROTO, 0) : 0;
}

SEC("tp_btf/xprtrdma_disconnect")
int BPF_PROG(disconnected, const struct rpcrdma_xprt *r_xprt)
{
	struct conn_stats *stats;
	struct walk walk = {};
	int status;

	if (!r_xprt || !r_xprt->rx_xprt.kref.refcount.refs.counter)
		return 0; /* unmounted */
	status = r_xprt->rx_ep->re_connect_status;
	walk.waiting.is_disconnecting = true;
	walk_slots(&walk, address_of(r_xprt));
	/* If we hang up ourselves, and nothing is in flight, the transport was idle. */
	stats = status < 0 || walk.waiting.oldest ? transport(r_xprt, walk.waiting.oldest, true)
						  : NULL;
	if (stats)
		stats_disconnected(stats, status < 0 ? -status : ENOTCONN, NOTE_no_cause);
	return 0;
}

/* The driver makes EPROTO of an address that does not resolve. */
SEC("fentry/rpcrdma_cm_event_handler" GIVES(causes))
int BPF_PROG(cm_event, const struct rdma_cm_id *id, const struct rdma_cm_event *event)
{
	const struct rpc_xprt *xprt = BPF_CORE_READ((struct rpcrdma_ep *)id->context, re_xprt);

	if (!is_being_destroyed(xprt))
		stats_cm_event(transport(xprt, NULL, false), id, event);
	return 0;
}

/* Not the tracepoint, which is skipped if the address does not resolve. */
SEC("fexit/rpcrdma_xprt_connect")
int BPF_PROG(connected, const struct rpcrdma_xprt *r_xprt, int err)
{
	struct conn_stats *stats;
	struct walk walk = {};

	walk_slots(&walk, address_of(r_xprt));
	stats = transport(r_xprt, walk.waiting.oldest, true);
	if (!stats)
		return 0;
	read_port(stats, (void *)address_of(r_xprt->rx_ep->re_id));
	stats_publish(stats);
	/* That of the pad region, which belongs to no request. */
	if (stats->priv.map_error.is_pending) {
		struct cause cause = take_map_error(stats, EIO, 0);

		stats_fatal(stats, &cause);
	} else if (err) {
		stats_attempt_failed(stats, err, NOTE_none);
	}
	if (!err)
		stats_connected(stats, r_xprt->rx_xprt.stat.connect_count);
	stats->priv.dropped_a_reply = false;
	return 0;
}
