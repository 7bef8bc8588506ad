// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The `xprtrdma` source at level `outer`, whose requests come from sunrpc's tracepoints and types.
 * They are the same for TCP, so a transport gets a stats entry only once it is seen to be RDMA's.
 */
#define HAS_NO_BTF
#include "bpf/nfs/xprtrdma_requests.bpf.h"

#define TRANSPORT_MODULE MODULE_rpcrdma
#define TRANSPORT_SEES SEES_ALL_TRAFFIC
#include "bpf/lib/transport.bpf.h"

#define MAX_ENDPOINT_WORDS 64 /* of an rpcrdma_ep, up to its pointer to the transport */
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
	stats->priv.ends.attempt_err = stats->priv.ends.attempt_reject_reason = 0;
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
		stats_attempt_failed(stats, -err, NOTE_none);
	return 0;
}

static __always_inline __u64 key_of_queue_pair(const struct qp_traffic *traffic)
{
	return traffic->cq_context;
}

__noinline int keep_attempt(__u64 key, const struct cause *failure)
{
	struct conn_stats *stats = key ? stats_find(key) : NULL;

	if (!stats || !failure)
		return false;
	stats_keep_attempt(stats, failure);
	return true;
}

/* The driver makes EPROTO of an address that does not resolve. An id's context is the endpoint. */
ON_TRACEPOINT("cm_event_handler" GIVES(causes), cm_event, 2)
{
	struct cause failure = cm_failure_of(call);
	__u64 endpoint = cm_id_context(call->args[0]);

	if (!failure.err || !cm_id_is_of(call->args[0], "rpcrdma"))
		return 0;
	for (int i = 0; i < MAX_ENDPOINT_WORDS; i++)
		if (keep_attempt(word_at(endpoint, i), &failure))
			break;
	return 0;
}

/* By task: the step of mapping that has just failed in it. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 256);
	__type(key, __u64);
	__type(value, struct cause);
} failed_steps SEC(".maps");

static __always_inline int mapping_failed(enum event_kind kind, __u32 entries)
{
	struct cause cause = { .kind = kind, .value = entries };
	__u64 task = bpf_get_current_task();

	bpf_map_update_elem(&failed_steps, &task, &cause, BPF_ANY);
	return 0;
}

/* A vendor may have built the module without its tracepoints. */
ON_TRACEPOINT("xprtrdma_frwr_sgerr" GIVES(map_errors), sgerr, 2)
{
	return mapping_failed(EVENT_sgerr, call->args[1]);
}

ON_TRACEPOINT("xprtrdma_frwr_maperr" GIVES(map_errors), maperr, 2)
{
	return mapping_failed(EVENT_maperr, 0);
}

/* The driver returns these two only if it cannot marshal a call, and the call then fails. */
__noinline int transmit_failed(__u64 address, int err)
{
	const struct rpc_rqst *rqst = (void *)address;
	struct conn_stats *stats = stats_find((__u64)BPF_CORE_READ(rqst, rq_xprt));
	__u64 task = bpf_get_current_task();
	const struct cause *step = bpf_map_lookup_elem(&failed_steps, &task);
	struct cause cause = cause_of_xid(EVENT_request_error, err, BPF_CORE_READ(rqst, rq_xid));

	if (!stats || (err != -EIO && err != -EREMOTEIO))
		return 0;
	if (step) {
		cause.kind = step->kind;
		cause.value = step->value;
		bpf_map_delete_elem(&failed_steps, &task);
		stats_error(stats, &cause);
	} else {
		cause.note = NOTE_not_sent;
	}
	bpf_map_update_elem(&coming_failures, &address, &cause, BPF_ANY);
	return 0;
}

/* The arguments are (rqst, status). */
SEC("tp_btf/xprt_transmit" GIVES(causes, map_errors))
int shared_transmitted(const __u64 *args)
{
	return unlikely((int)args[1]) ? transmit_failed(address_of((void *)args[0]), args[1]) : 0;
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

/* The errno is the one that the driver has for a hang-up. */
static __always_inline void report_loss(struct conn_stats *stats)
{
	transport_collect(stats->key);
	stats_disconnected(stats, stats_was_hung_up(stats) ? ECONNABORTED : ENOTCONN,
			   NOTE_no_cause);
}

/* The transport forces this for any flush or disconnect, also for those that follow our own. */
SEC("tp_btf/xprt_disconnect_force")
int BPF_PROG(connection_lost, const struct rpc_xprt *xprt)
{
	struct conn_stats *stats = if_connected((void *)address_of(xprt));

	if (stats && !stats->priv.is_hanging_up)
		report_loss(stats);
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
		report_loss(stats);
	return 0;
}

SEC("tp_btf/xprt_destroy")
int BPF_PROG(destroyed, const struct rpc_xprt *xprt)
{
	return transport_retire(address_of(xprt));
}
