// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The `svcrdma` source: the kernel's NFS/RDMA server, with a stats entry for each svcxprt_rdma.
 *
 * Its tracepoints change from one release to the next, and most do not name the transport. The
 * completion handlers have stayed as they are, so we hook those.
 */
#include "bpf/nfs/svcrdma_refusals.bpf.h"

#include "bpf/lib/backup.bpf.h"

#define MAX_THREADS 4096

/* What a thread has done for its current request. An NFSv4 header does not tell. */
struct service {
	__u32 device; /* of the file system */
	__be32 xid;
	__u32 bytes;
	__u16 err;
	__u8 op;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct service);
} services SEC(".maps");

/* By svc_serv, of which each network namespace has one: when its threads were last sampled. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__type(key, __u64);
	__type(value, __u64);
} sampled SEC(".maps");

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

/* After the queue pair has been drained. */
SEC("fentry/svc_rdma_recv_ctxts_destroy")
int BPF_PROG(destroyed, const struct svcxprt_rdma *rdma)
{
	return stats_retire(address_of(rdma));
}

struct walk {
	const struct svc_serv *serv;
	const struct list_head *head, *at;
	__u32 next_pool, threads_seen;
	__u64 now_ns;
};

static __always_inline bool enter_next_pool(struct walk *walk)
{
	const struct svc_serv *serv = walk->serv;
	const struct svc_pool *pool = (void *)BPF_CORE_READ(serv, sv_pools) +
				      walk->next_pool * bpf_core_type_size(struct svc_pool);

	walk->head = walk->at = &pool->sp_all_threads;
	walk->next_pool++;
	/* Where the number of pools is out of our reach, they end with the last thread. */
	if (!bpf_core_field_exists(serv->sv_nrpools))
		return walk->threads_seen < BPF_CORE_READ(serv, sv_nrthreads);
	return walk->next_pool <= BPF_CORE_READ(serv, sv_nrpools);
}

__noinline int visit_next_thread(struct walk *walk)
{
	const struct list_head *at = walk ? walk->at : NULL;
	const struct svc_rqst *rqst;
	struct conn_stats *stats;

	if (!walk)
		return false;
	walk->at = BPF_CORE_READ(at, next);
	if (!walk->at || walk->at == walk->head)
		return enter_next_pool(walk);
	walk->threads_seen++;
	rqst = core_container_of(walk->at, struct svc_rqst, rq_all);
	/*
	 * A thread takes its transport before it stamps rq_stime, and begins the reply after that.
	 * So until the reply has a length, the stamp may be that of its last request, and look like
	 * a stall.
	 */
	if (!BPF_CORE_READ(rqst, rq_res.head[0].iov_len))
		return true;
	stats = stats_for_sample((__u64)BPF_CORE_READ(rqst, rq_xprt), walk->now_ns);
	if (stats)
		gauges_add(&stats->gauges, BPF_CORE_READ(rqst, rq_stime));
	return true;
}

DEFINE_LONG_WALK(visit_threads, walk, visit_next_thread, MAX_THREADS)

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

/* A request is in flight while a thread serves it. One walk over the threads serves all clients. */
SEC("run/in_flight" GIVES(in_flight, age))
int sample_rq_state(const struct sample *ctx)
{
	const struct svcxprt_rdma *rdma = (void *)ctx->key;
	struct walk walk = { .now_ns = ctx->now_ns };
	const __u64 *sampled_ns;

	walk.serv = BPF_CORE_READ(rdma, sc_xprt.xpt_server);
	sampled_ns = bpf_map_lookup_elem(&sampled, &walk.serv);
	if (sampled_ns && *sampled_ns == walk.now_ns)
		return 0;
	bpf_map_update_elem(&sampled, &walk.serv, &walk.now_ns, BPF_ANY);
	visit_threads(&walk);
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

static __always_inline int served(const struct svc_rqst *rqst, const struct svc_fh *handle,
				  enum rdmascope_op op, __u32 bytes, int err)
{
	struct service *service = bpf_task_storage_get(&services, bpf_get_current_task_btf(), NULL,
						       BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (!service || !rqst) {
		lose(LOSS_table_full, 1);
		return 0;
	}
	if (service->xid != rqst->rq_xid)
		*service = (struct service){ .xid = rqst->rq_xid };
	service->op = op;
	service->device =
		BPF_CORE_READ((struct svc_fh *)address_of(handle), fh_dentry, d_sb, s_dev);
	service->bytes += bytes;
	service->err = -err;
	return 0;
}

#define GIVES_OPS GIVES(ops, bytes, failures, durations, histogram)

/* The arguments are (rqst, handle, offset), and then the bytes or the error. */
#define FILE_IO(op)                                                                             \
	static __always_inline int op##_served(const __u64 *args)                               \
	{                                                                                       \
		return served((void *)args[0], (void *)args[1], RDMASCOPE_OP_##op, args[3], 0); \
	}                                                                                       \
	WITH_BACKUP("tp_btf/nfsd_" #op "_io_done" GIVES_OPS, op##_served)                       \
	SEC("tp_btf/nfsd_" #op "_err" GIVES(failures))                                          \
	int op##_failed(const __u64 *args)                                                      \
	{                                                                                       \
		return served((void *)args[0], (void *)args[1], RDMASCOPE_OP_##op, 0, args[3]); \
	}

FILE_IO(read)
FILE_IO(write)

SEC("fentry/nfsd_commit" GIVES_OPS)
int BPF_PROG(committing, const struct svc_rqst *rqst, const struct svc_fh *handle)
{
	return served(rqst, handle, RDMASCOPE_OP_sync, 0, 0);
}

/* Just before the reply is sent. A TCP connection has no stats entry. */
static __always_inline int request_ended(const __u64 *args)
{
	const struct svc_rqst *rqst = (void *)args[0];
	struct conn_stats *stats = rqst ? stats_find((__u64)rqst->rq_xprt) : NULL;
	struct ending ending = {};
	struct rdmascope_request *request = &ending.request;
	struct service *service;
	bool is_of_compound;
	__be32 xid;

	if (!stats)
		return 0;
	xid = rqst->rq_xid;
	is_of_compound = is_compound(rqst);
	request->op = RDMASCOPE_OP_other;
	service = bpf_task_storage_get(&services, bpf_get_current_task_btf(), NULL, 0);
	if (service && service->xid == xid) {
		request->op = service->op;
		request->bytes = service->bytes;
		request->status = service->err;
		ending.rq_owner.volume = service->device;
		service->xid = ~xid; /* a resend starts afresh */
	}
	if (!op_moves_data(request->op))
		record_refusal(request, rqst, is_of_compound);
	request->xid = bpf_ntohl(xid);
	ending.now_ns = bpf_ktime_get_ns();
	request->service_ns = ending.now_ns - rqst->rq_stime;
	ending.rq_owner.procedure = procedure_of(rqst, is_of_compound);
	stats_ending(stats, &ending, judge_refusal(stats, request));
	return 0;
}

WITH_BACKUP("tp_btf/svc_stats_latency", request_ended)
