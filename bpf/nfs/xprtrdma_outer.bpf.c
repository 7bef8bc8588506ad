// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The `xprtrdma` source at level `outer`: from sunrpc's tracepoints and types alone. They are the
 * same for TCP, so a transport gets a stats entry only once it is seen to be RDMA's.
 */
#include "bpf/nfs/xprtrdma_requests.bpf.h"

#define MAX_CALLS 1024
#define MAX_DEPTH 32 /* of a red-black tree that holds far more */

struct walk {
	const struct rb_node *to_visit[MAX_DEPTH];
	__u64 nr_to_visit;
	struct waiting waiting;
};

static __always_inline void walk_push(struct walk *walk, const struct rb_node *node)
{
	if (node)
		walk->to_visit[walk->nr_to_visit++ % MAX_DEPTH] = node;
}

__noinline int visit_next_call(struct walk *walk)
{
	const struct rb_node *node;

	if (!walk || !walk->nr_to_visit)
		return false;
	node = walk->to_visit[--walk->nr_to_visit % MAX_DEPTH];
	walk_push(walk, BPF_CORE_READ(node, rb_left));
	walk_push(walk, BPF_CORE_READ(node, rb_right));
	waiting_add(&walk->waiting, core_container_of(node, struct rpc_rqst, rq_recv));
	return true;
}

/* A call joins the tree before its transport is even connected, and stays through each resend. */
static __always_inline void walk_calls(struct walk *walk, __u64 key)
{
	walk_push(walk, BPF_CORE_READ((struct rpc_xprt *)key, recv_queue.rb_node));
	walk_while(i, visit_next_call(walk), MAX_CALLS);
}

/* The kernel counts a connect before it wakes anybody, so no hook can come too early for it. */
static __always_inline void count_connects(struct conn_stats *stats)
{
	const struct rpc_xprt *xprt = (void *)stats->key;
	__u64 now = BPF_CORE_READ(xprt, stat.connect_count);
	__u64 before = stats->priv.connects;

	if (now <= before ||
	    __sync_val_compare_and_swap(&stats->priv.connects, before, now) != before)
		return;
	count(COUNTER(stats, reconnects), now - before - !before);
	stats->priv.is_hanging_up = false;
	stats_connected(stats, false);
}

SEC("run/in_flight" GIVES(in_flight, age))
int sample_rq_state(const struct sample *ctx)
{
	struct walk walk = {};

	walk_calls(&walk, ctx->key);
	return sample_waiting(ctx, &walk.waiting);
}

SEC("run/state")
int sample_state(const struct sample *ctx)
{
	struct conn_stats *stats = stats_for_sample(ctx->key, ctx->now_ns);

	if (!stats)
		return 0;
	count_connects(stats);
	stats_set_state(stats, state_of(stats));
	return record_stalled_call(stats);
}

SEC("run/credits" GIVES(credits))
int sample_credits(const struct sample *ctx)
{
	struct conn_stats *stats = stats_find(ctx->key);
	const struct rpc_xprt *xprt = (void *)ctx->key;

	if (stats)
		stats->gauges.credits = BPF_CORE_READ(xprt, cwnd) / RPC_CWNDSCALE;
	return 0;
}

/* A transport begins here, with the request for which it connects. It has no name before. */
SEC("tp_btf/xprt_connect")
int BPF_PROG(connecting, const struct rpc_xprt *xprt)
{
	__u64 key = address_of(xprt);

	return is_rdma((void *)key) ? open_transport(key, 0, false) : 0;
}

/* Also for a request that only waited while another connected, and is told to look again. */
SEC("tp_btf/rpc_connect_status")
int BPF_PROG(connected, const struct rpc_task *task)
{
	struct conn_stats *stats = task ? stats_find((__u64)task->tk_xprt) : NULL;
	int err;

	if (!stats)
		return 0;
	name_transport(stats, stats->key, address_of(task->tk_client));
	count_connects(stats);
	err = -task->tk_status;
	if (err > 0 && err != EAGAIN && err != ENOTCONN && !(task->tk_xprt->state & XPRT_CONNECTED))
		stats_connect_failed(stats, (struct cause){ .err = err });
	return 0;
}

/* The idle timer leads here, and so does a forced disconnect, which has been reported by then. */
SEC("tp_btf/xprt_disconnect_auto")
int BPF_PROG(hanging_up, const struct rpc_xprt *xprt)
{
	struct conn_stats *stats = stats_find((__u64)xprt);

	if (stats)
		stats->priv.is_hanging_up = true;
	return 0;
}

static __always_inline struct conn_stats *if_connected(const struct rpc_xprt *xprt)
{
	bool is_connected = BPF_CORE_READ(xprt, state) & XPRT_CONNECTED;

	return is_connected && !is_being_destroyed(xprt) ? stats_find((__u64)xprt) : NULL;
}

/* The transport forces this for any flush or disconnect, also for those that follow our own. */
SEC("tp_btf/xprt_disconnect_force")
int BPF_PROG(connection_lost, const struct rpc_xprt *xprt)
{
	struct conn_stats *stats = if_connected((void *)address_of(xprt));

	if (stats && !stats->priv.is_hanging_up)
		stats_disconnected(stats, ENOTCONN, NOTE_no_cause);
	return 0;
}

/* Returns true if any was in flight. The walk leaves no stack for a report beneath it. */
__noinline int catch_calls(__u64 key)
{
	struct walk walk = {};

	walk.waiting.is_disconnecting = true;
	walk_calls(&walk, key);
	return walk.waiting.oldest != NULL;
}

SEC("tp_btf/xprt_disconnect_done")
int BPF_PROG(disconnected, const struct rpc_xprt *xprt)
{
	struct conn_stats *stats = if_connected((void *)address_of(xprt));

	if (stats && catch_calls(stats->key))
		stats_disconnected(stats, ENOTCONN, NOTE_no_cause);
	return 0;
}

SEC("tp_btf/xprt_destroy")
int BPF_PROG(destroyed, const struct rpc_xprt *xprt)
{
	return stats_retire(address_of(xprt));
}
