/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* For the `svcrdma` source, at either level: the requests, from sunrpc and nfsd alone. */
#pragma once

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

/* The source defines this. It returns NULL for a connection that is not RDMA's. */
static struct conn_stats *client_of_request(const struct svc_rqst *rqst);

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

/* A request is in flight while a thread serves it. One walk over the threads serves all clients. */
SEC("run/in_flight" GIVES(in_flight, age))
int sample_rq_state(const struct sample *ctx)
{
	const struct svc_xprt *xprt = (void *)ctx->key;
	struct walk walk = { .now_ns = ctx->now_ns };
	const __u64 *sampled_ns;

	walk.serv = BPF_CORE_READ(xprt, xpt_server);
	sampled_ns = bpf_map_lookup_elem(&sampled, &walk.serv);
	if (sampled_ns && *sampled_ns == walk.now_ns)
		return 0;
	bpf_map_update_elem(&sampled, &walk.serv, &walk.now_ns, BPF_ANY);
	visit_threads(&walk);
	return 0;
}

static __always_inline __u32 device_of(const struct svc_fh *handle)
{
	const struct dentry *dentry = FAST_READ(handle, fh_dentry);
	const struct super_block *super = FAST_READ(dentry, d_sb);

	return FAST_READ(super, s_dev);
}

static __always_inline int served(__be32 xid, __u64 handle, enum rdmascope_op op, __u32 bytes,
				  int err)
{
	struct service *service = bpf_task_storage_get(&services, bpf_get_current_task_btf(), NULL,
						       BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (!service) {
		lose(LOSS_table_full, 1);
		return 0;
	}
	if (service->xid != xid)
		*service = (struct service){ .xid = xid };
	service->op = op;
	service->device = device_of((void *)handle);
	service->bytes += bytes;
	service->err = -err;
	return 0;
}

/* The arguments are (rqst, handle, offset), and then the bytes or the error. */
static __always_inline int file_served(const __u64 *args, enum rdmascope_op op, bool has_failed)
{
	const struct svc_rqst *rqst = (void *)args[0];

	if (!rqst)
		return 0;
	return served(rqst->rq_xid, address_of((void *)args[1]), op, has_failed ? 0 : args[3],
		      has_failed ? args[3] : 0);
}

#define GIVES_OPS GIVES(ops, bytes, failures, durations, histogram)

#define FILE_IO(op)                                                       \
	static __always_inline int op##_served(const __u64 *args)         \
	{                                                                 \
		return file_served(args, RDMASCOPE_OP_##op, false);       \
	}                                                                 \
	WITH_BACKUP("tp_btf/nfsd_" #op "_io_done" GIVES_OPS, op##_served) \
	SEC("tp_btf/nfsd_" #op "_err" GIVES(failures))                    \
	int op##_failed(const __u64 *args)                                \
	{                                                                 \
		return file_served(args, RDMASCOPE_OP_##op, true);        \
	}

FILE_IO(read)
FILE_IO(write)

/* The arguments begin with (rqst, handle). */
ON_ENTRY("nfsd_commit" GIVES_OPS, committing, 2)
{
	const struct svc_rqst *rqst = (void *)call->args[0];

	return served(BPF_CORE_READ(rqst, rq_xid), call->args[1], RDMASCOPE_OP_sync, 0, 0);
}

/* Just before the reply is sent. */
static __always_inline int request_ended(const __u64 *args)
{
	const struct svc_rqst *rqst = (void *)args[0];
	struct conn_stats *stats = rqst ? client_of_request(rqst) : NULL;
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
