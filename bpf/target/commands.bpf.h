/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The commands that a storage target is serving. No target stamps them, so we keep each one's
 * start.
 *
 * A command that is aborted, or dropped with its connection, never reaches the hook of its end. So
 * a sample asks the kernel whether each is still served, and leaves the entry for the next command
 * at that address to overwrite. Deleting it there would race with an end that is on its way.
 */
#pragma once

#include "bpf/abi/qp.h"
#include "bpf/abi/target.h"

#define STATS_PRIV struct initiator_priv
#include "bpf/lib/logins.bpf.h"

/* Of one queue, in a search for what it was serving before we came. */
#define MAX_QUEUE_COMMANDS 4096

/*
 * The source defines these. A queue is the qp_context of a queue pair of its module. The
 * last returns false past the last of that queue's commands.
 */
static bool command_is_served(__u64 /* command */);
static struct conn_stats *stats_of_queue(__u64 /* queue */);
static bool adopt_if_served(__u64 /* queue */, __u32 /* index */);

/* By the address of the kernel's command. */
DEFINE_INFLIGHT_MAP(commands, struct timestamp, 65536)

__u64 commands_sampled_ns;

/* @stats may be NULL, here and in the next. */
static __always_inline int command_begin(__u64 address, const struct conn_stats *stats)
{
	struct timestamp start;

	if (!stats)
		return 0;
	start = timestamp_now(stats);
	commands_put(address, &start);
	return 0;
}

/* One that began before we came ages from now. */
static __always_inline void command_adopt(__u64 address, const struct conn_stats *stats)
{
	struct timestamp start;

	if (!stats)
		return;
	start = timestamp_now(stats);
	commands_offer(address, &start);
}

/* @ending has all but its times. @start_ns is 0 if we did not see the command begin. */
static __always_inline void command_count(struct conn_stats *stats, struct ending *ending,
					  __u64 start_ns)
{
	struct rdmascope_request *request = &ending->request;

	ending->now_ns = bpf_ktime_get_ns();
	request->service_ns = start_ns ? ending->now_ns - start_ns : 0;
	request->bytes = op_moves_data(request->op) ? request->bytes : 0;
	request->explained = stats->cause_reported;
	stats_ending(stats, ending, NOTE_none);
}

/* Returns false if its stats entry has gone. */
__noinline int sample_command(__u64 address, const struct timestamp *start)
{
	struct conn_stats *stats = start ? stats_for_sample(start->key, commands_sampled_ns) : NULL;

	if (!stats || stats->serial != start->serial)
		return false;
	if (command_is_served(address))
		gauges_add(&stats->gauges, start->time_ns);
	return true;
}

DEFINE_SWEEP(commands, sample_command)

/* One that has hung up stays until its last command has ended, and is not up meanwhile. */
SEC("run/state")
int sample_state(const struct sample *ctx)
{
	struct conn_stats *stats = stats_for_sample(ctx->key, ctx->now_ns);

	if (stats)
		stats_sampled(stats, stats->cause_reported ? CONN_unknown : CONN_up);
	return 0;
}

/* One walk serves all initiators. */
SEC("run/in_flight" GIVES(in_flight, age))
int sample_rq_state(const struct sample *ctx)
{
	if (commands_sampled_ns == ctx->now_ns)
		return 0;
	commands_sampled_ns = ctx->now_ns;
	commands_sweep();
	return 0;
}

struct command_walk {
	__u64 queue;
	__u32 index;
};

__noinline int adopt_next_command(struct command_walk *walk)
{
	return walk && adopt_if_served(walk->queue, walk->index++);
}

DEFINE_LONG_WALK(adopt_commands, command_walk, adopt_next_command, MAX_QUEUE_COMMANDS)

/* The caller goes on to fill in the identity, and publishes it. */
static __always_inline struct conn_stats *initiator_open_at(__u64 key, const void *local,
							    const void *peer)
{
	struct conn_stats *stats = stats_open(key);

	if (!stats)
		return NULL;
	stats->priv.ends.role = RDMASCOPE_SERVER;
	read_address(&stats->priv.ends.local, local, true);
	read_address(&stats->priv.ends.peer, peer, false);
	return stats;
}

/* The same by an rdma_cm_id, which may be 0. */
static __always_inline struct conn_stats *initiator_open(__u64 key, __u64 id)
{
	struct conn_stats *stats = initiator_open_at(key, cm_id_local(id), cm_id_peer(id));

#ifndef HAS_NO_BTF
	if (stats)
		read_port(stats, (void *)id);
#endif
	return stats;
}

#ifdef HAS_NO_BTF

#define TRANSPORT_SEES SEES_COMPLETIONS
#include "bpf/lib/transport.bpf.h"

/* An idle initiator fires no hook, and so this also opens its stats entry. */
static __always_inline __u64 key_of_queue_pair(const struct qp_traffic *traffic)
{
	struct command_walk walk = { .queue = traffic->context };
	const struct conn_stats *stats = stats_of_queue(walk.queue);

	if (!stats)
		return 0;
	adopt_commands(&walk);
	return stats->key;
}

#else

/* An idle initiator fires no hook. The tool lists the queue pairs, which brings each here. */
SEC("fentry/ib_query_qp" GIVES(idle_connections))
int BPF_PROG(shared_queue_pair_shown, const struct ib_qp *qp)
{
	struct command_walk walk = { .queue = address_of(qp->qp_context) };

	if (KERNEL_TEXT_IS(BPF_CORE_READ(qp, pd, res.kern_name), TARGET_MODULE) &&
	    stats_of_queue(walk.queue))
		adopt_commands(&walk);
	return 0;
}

#endif

/* For a refusal, which has no name yet. Its connection is named after its address, and closes. */
static __always_inline int initiator_refused(struct conn_stats *stats, const struct cause *cause)
{
	if (!stats)
		return 0;
	stats_publish(stats);
	stats_report(stats, cause);
	return stats_retire(stats->key);
}

/* @stats may be NULL. */
static __always_inline int initiator_hung_up(struct conn_stats *stats, bool in_order)
{
	if (stats && in_order)
		stats->cause_reported = true;
	else if (stats)
		stats_disconnected(stats, ECONNRESET, NOTE_no_cause);
	return 0;
}
