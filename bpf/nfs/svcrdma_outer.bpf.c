// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `svcrdma` source at level `outer`, with a stats entry for each svc_xprt of RDMA's class. */
#define HAS_NO_BTF
#include "bpf/nfs/svcrdma_requests.bpf.h"

#define TRANSPORT_MODULE MODULE_rpcrdma
#define TRANSPORT_SEES (SEES_POSTS | SEES_COMPLETIONS)
#include "bpf/lib/transport.bpf.h"

/* A transport's queue pair outlasts its last reference. */
static __always_inline bool is_live_rdma(const struct svc_xprt *xprt)
{
	return KERNEL_TEXT_IS(BPF_CORE_READ(xprt, xpt_class, xcl_name), "rdma") &&
	       BPF_CORE_READ(xprt, xpt_ref.refcount.refs.counter) > 0;
}

__noinline int open_client(__u64 key)
{
	const struct svc_xprt *xprt = (void *)key;
	struct conn_stats *stats = is_live_rdma(xprt) ? stats_open(key) : NULL;

	if (!stats)
		return 0;
	stats->priv.ends.role = RDMASCOPE_SERVER;
	read_address(&stats->priv.ends.local, &xprt->xpt_local, true);
	read_address(&stats->priv.ends.peer, &xprt->xpt_remote, false);
	return stats_publish(stats);
}

static __always_inline struct conn_stats *client_of_request(const struct svc_rqst *rqst)
{
	return stats_find_or(rqst->rq_xprt, open_client(address_of(rqst->rq_xprt)));
}

/* The NFS client's queue pairs come here too. */
static __always_inline __u64 key_of_queue_pair(const struct qp_traffic *traffic)
{
	if (!stats_find(traffic->cq_context))
		open_client(traffic->cq_context);
	return traffic->cq_context;
}

SEC("tp_btf/svc_xprt_free")
int BPF_PROG(destroyed, const struct svc_xprt *xprt)
{
	return transport_retire(address_of(xprt));
}

/* One that was opened just as it went is retired here. */
SEC("run/state")
int sample_state(const struct sample *ctx)
{
	struct conn_stats *stats = stats_for_sample(ctx->key, ctx->now_ns);

	if (stats)
		stats_set_state(stats, CONN_up);
	return is_live_rdma((void *)ctx->key) ? 0 : stats_retire(ctx->key);
}
