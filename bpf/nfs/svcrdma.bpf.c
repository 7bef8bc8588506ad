// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The `svcrdma` source: the kernel's NFS/RDMA server, with a stats entry for each svcxprt_rdma.
 *
 * Its tracepoints change from one release to the next, and most do not name the transport. The
 * completion handlers have stayed as they are, so we hook those.
 */
#include "bpf/nfs/svcrdma_requests.bpf.h"

__noinline int open_client(__u64 key)
{
	const struct rdma_cm_id *id = BPF_CORE_READ((struct svcxprt_rdma *)key, sc_cm_id);
	struct conn_stats *stats = id ? stats_open(key) : NULL;

	if (!stats)
		return 0;
	stats->priv.ends.role = RDMASCOPE_SERVER;
	read_address(&stats->priv.ends.peer, &id->route.addr.dst_addr, false);
	read_port(stats, id);
	stats_publish(stats);
	return 0;
}

static __always_inline struct conn_stats *client(const void *rdma)
{
	return stats_find_or(rdma, open_client(address_of(rdma)));
}

/* The completion of its Receive has opened the stats entry. */
static __always_inline struct conn_stats *client_of_request(const struct svc_rqst *rqst)
{
	return stats_find((__u64)rqst->rq_xprt);
}

/* After the queue pair has been drained. */
SEC("fentry/svc_rdma_recv_ctxts_destroy")
int BPF_PROG(destroyed, const struct svcxprt_rdma *rdma)
{
	return stats_retire(address_of(rdma));
}

SEC("run/state")
int sample_state(const struct sample *ctx)
{
	struct conn_stats *stats = stats_for_sample(ctx->key, ctx->now_ns);

	if (stats)
		stats_sampled(stats, CONN_up);
	return 0;
}

SEC("run/credits" GIVES(credits))
int sample_credits(const struct sample *ctx)
{
	struct conn_stats *stats = stats_find(ctx->key);
	const struct svcxprt_rdma *rdma = (void *)ctx->key;

	if (stats)
		stats->gauges.credits = BPF_CORE_READ(rdma, sc_max_requests);
	return 0;
}

static __always_inline struct conn_stats *stats_of_completion(const struct ib_cq *cq,
							      const struct ib_wc *wc)
{
	return client(cq->cq_context);
}

/* The calls that no thread has taken yet, by the ib_cqe of their Receives. */
DEFINE_INFLIGHT_MAP(arrivals, struct timestamp, 131072)

static __always_inline void call_arrived(const struct conn_stats *stats, const struct ib_wc *wc)
{
	struct timestamp arrival = timestamp_now(stats);

	arrivals_put(address_of(wc->wr_cqe), &arrival);
}

/* The first thing that a thread does with a call. */
SEC("tp_btf/svcrdma_decode_rqst" GIVES(thread_wait))
int BPF_PROG(call_taken, const struct svc_rdma_recv_ctxt *ctxt)
{
	__u64 cqe = address_of(ctxt) + bpf_core_field_offset(struct svc_rdma_recv_ctxt, rc_cqe);
	struct timestamp arrival;
	struct conn_stats *stats =
		arrivals_take(cqe, &arrival) ? stats_of_timestamp(&arrival) : NULL;

	if (stats)
		count(counters_of(stats)->thread_wait_ns, bpf_ktime_get_ns() - arrival.time_ns);
	return 0;
}

static __always_inline bool client_lives(__u64 cqe, const struct timestamp *arrival)
{
	return stats_of_timestamp(arrival);
}

DEFINE_SWEEP(arrivals, client_lives)

SEC("run/arrivals")
int sweep_arrivals(void *ctx)
{
	arrivals_sweep();
	return 0;
}

COMPLETION("fentry/svc_rdma_", wc_send, send)
COMPLETION_GIVING("fentry/svc_rdma_", wc_receive, recv, GIVES(completions, thread_wait),
		  succeeded ? call_arrived(stats, wc) : (void)0)
COMPLETION("fentry/svc_rdma_", wc_read_done, read)
COMPLETION("fentry/svc_rdma_", write_done, write)
COMPLETION("?fentry/svc_rdma_", reply_done, write)

/* The server signals every Send. */
static __always_inline int posting(const struct svcxprt_rdma *rdma)
{
	struct conn_stats *stats = client(rdma);

	if (stats)
		stats_post(stats, true);
	return 0;
}

SEC("fentry/svc_rdma_post_send" GIVES(posts, signaling))
int BPF_PROG(post___since_6_9, const struct svcxprt_rdma *rdma)
{
	return posting(rdma);
}

SEC("fentry/svc_rdma_send" GIVES(posts, signaling))
int BPF_PROG(post___before_6_9, const struct svcxprt_rdma *rdma)
{
	return posting(rdma);
}

static __always_inline int failed(const void *rdma, enum event_kind kind, int err, __u32 value)
{
	stats_failure(client(rdma), kind, err, value);
	return 0;
}

SEC("tp_btf/svcrdma_sq_post_err" GIVES(post_errors))
int BPF_PROG(post_error___args2, const struct svcxprt_rdma *rdma, int err)
{
	return failed(rdma, EVENT_post_error, err, 0);
}

SEC("tp_btf/svcrdma_sq_post_err" GIVES(post_errors))
int BPF_PROG(post_error___args3, const struct svcxprt_rdma *rdma, void *cid, int err)
{
	return failed(rdma, EVENT_post_error, err, 0);
}

SEC("tp_btf/svcrdma_dma_map_rw_err" GIVES(map_errors))
int BPF_PROG(chunk_map_error___args3, const struct svcxprt_rdma *rdma, __u32 nents)
{
	return failed(rdma, EVENT_sgerr, EIO, nents);
}

SEC("tp_btf/svcrdma_dma_map_rw_err" GIVES(map_errors))
int BPF_PROG(chunk_map_error___args5, const struct svcxprt_rdma *rdma, __u64 offset, __u32 handle,
	     __u32 nents)
{
	return failed(rdma, EVENT_sgerr, EIO, nents);
}

SEC("tp_btf/svcrdma_dma_map_err" GIVES(map_errors))
int BPF_PROG(page_map_error, const void *rdma_or_cid)
{
	__u64 key = address_of(rdma_or_cid);

	if (!stats_find(key) && bpf_core_field_exists(struct svc_rdma_send_ctxt, sc_rdma)) {
		const struct svc_rdma_send_ctxt *ctxt =
			core_container_of(key, struct svc_rdma_send_ctxt, sc_cid);

		key = (__u64)BPF_CORE_READ(ctxt, sc_rdma);
	}
	return stats_find(key) ? failed((void *)key, EVENT_sgerr, EIO, 1) : 0;
}

SEC("tp_btf/svcrdma_sq_full" GIVES(send_queue_full))
int BPF_PROG(send_queue_full, const struct svcxprt_rdma *rdma)
{
	struct conn_stats *stats = client(rdma);

	if (stats)
		count(COUNTER(stats, send_queue_full), 1);
	return 0;
}

/* A call that cannot be decoded, or whose reply does not fit its chunks. */
SEC("fentry/svc_rdma_send_error_msg" GIVES(causes))
int BPF_PROG(bad_call, const struct svcxprt_rdma *rdma, void *send_ctxt,
	     const struct svc_rdma_recv_ctxt *recv_ctxt, int err)
{
	struct conn_stats *stats = client(rdma);
	struct cause cause;
	__be32 xid = 0;

	bpf_probe_read_kernel(&xid, sizeof(xid), recv_ctxt->rc_recv_buf);
	cause = cause_of_xid(EVENT_request_error, err, xid);
	cause.note = NOTE_bad_call;
	if (!stats)
		return 0;
	stats_op_fails(stats, RDMASCOPE_OP_other);
	stats_error(stats, &cause);
	return 0;
}
