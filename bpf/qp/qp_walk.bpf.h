/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* For the `qp` source: at each refresh, a walk over the queue pairs gives each connection's state.
 */
#pragma once

#include "bpf/qp/qp_map.bpf.h"

static bool has_cq_failure;

static __always_inline bool qp_is_freshly_listed(const struct qp_info *info)
{
	return info->listed_ns >= latest_walk.current_since_ns;
}

/* Only a dump or a completion shows that it has not gone into the error state. */
static __always_inline enum conn_state qp_state(const struct qp_info *info,
						const struct qp_traffic *traffic)
{
	bool is_current = (traffic && traffic->has_completed) || qp_is_freshly_listed(info) ||
			  info->born_ns >= latest_walk.current_since_ns;

	if (info->has_failed)
		return CONN_broken;
	if (info->was_stopped)
		return CONN_idle;
	return is_current && info->state >= QP_READY_TO_RECEIVE ? CONN_up : CONN_unknown;
}

/* A kernel's has its whole name by its first post, and nobody will claim it. */
static __always_inline bool qp_has_settled(const struct qp_info *info)
{
	const struct qp_traffic *traffic = traffic_of_qp(info);

	return info->was_ready &&
	       (info->key || info->is_older || (traffic && traffic->has_posted) ||
		info->born_ns + SETTLE_NS < latest_walk.now_ns);
}

static __always_inline void qp_withdraw(struct qp_info *info)
{
	struct conn_stats *stats = stats_find(info->key);

	if (stats)
		stats->priv.is_withdrawn = true;
	info->key = 0;
}

static __always_inline bool qp_has_broken(const struct qp_info *info)
{
	const struct qp_traffic *traffic = traffic_of_qp(info);

	if (info->was_stopped)
		return false;
	if (info->hung_up_ns)
		return info->hung_up_ns + HANG_UP_GRACE_NS < latest_walk.now_ns;
	return info->state >= QP_SEND_ERROR || (traffic && traffic->has_flushed);
}

/* Adds one queue pair to the gauges of its connection. */
__noinline int qp_sample(struct qp_info *info)
{
	struct conn_stats *stats = info ? stats_of_qp(info) : NULL;
	struct qp_traffic *traffic = info ? traffic_of_qp(info) : NULL;
	struct qp_priv *priv;

	if (!stats || !stats_for_sample(info->key, latest_walk.now_ns))
		return 0;
	priv = &stats->priv;
	if (priv->walked_ns != latest_walk.now_ns)
		priv->state = priv->sees_movement = stats->gauges.moving_qps = 0;
	priv->walked_ns = latest_walk.now_ns;
	priv->state = worse_state(priv->state, qp_state(info, traffic));
	/* Some drivers report the numbers that it began with, so one must have been seen to move.
	 */
	priv->sees_movement |= info->moved_ns && qp_is_freshly_listed(info);
	stats->gauges.moving_qps +=
		info->moved_ns && info->moved_ns >= latest_walk.current_since_ns;
	if (traffic && !info->has_failed && !info->was_stopped)
		traffic_sample(stats, traffic);
	stats->gauges.oldest_start_ns = stats->gauges.unacked_ns;
	return 0;
}

static __always_inline void qp_evaluate(struct qp_info *info)
{
	struct cause disconnect = {};

	if (has_cq_failure)
		qp_take_cq_failure(info);
	if (!qp_has_settled(info))
		return;
	if (qp_is_covered(info)) {
		qp_withdraw(info);
		return;
	}
	qp_take_traffic(info);
	disconnect.kind = EVENT_disconnect;
	disconnect.err = info->hung_up_ns ? ECONNRESET : 0;
	disconnect.note = info->hung_up_ns ? NOTE_peer_left : NOTE_no_cause;
	if (qp_has_broken(info))
		qp_fail(info, &disconnect);
	qp_sample(info);
}

static long visit_qp(void *map, const struct qp_key *key, struct qp_info *info, void *unused)
{
	walk_soon(&qps_are_due);
	if (info->listed_ns && info->listed_ns < latest_walk.complete_since_ns)
		bpf_map_delete_elem(map, key);
	else
		qp_evaluate(info);
	return 0;
}

/* The tool runs this before the samples, with the time that it gives them. */
SEC("run/qps")
int walk_qps(const __u64 *args)
{
	if (bpf_probe_read_user(&latest_walk, sizeof(latest_walk), (void *)args[0]))
		return 0;
	traffic_set_news(false);
	has_cq_failure = walk_is_due(&cq_failure_is_due);
	if (walk_is_due(&qps_are_due))
		bpf_for_each_map_elem(&qps, visit_qp, NULL, 0);
	return traffic_sweep() | (qp_layout_is_unknown() ? HAS_UNKNOWN_LAYOUT : 0);
}

SEC("run/state")
int sample_state(const struct sample *ctx)
{
	struct conn_stats *stats = stats_for_sample(ctx->key, ctx->now_ns);

	if (!stats)
		return 0;
	if (stats->priv.walked_ns != ctx->now_ns) {
		stats_publish(stats);
		return stats_retire(ctx->key);
	}
	stats->priv.is_withdrawn = false;
	stats_set_sees(stats, (stats->priv.ends.sees & ~SEES_MOVEMENT) |
				      (stats->priv.sees_movement ? SEES_MOVEMENT : 0));
	stats_sampled(stats, stats->priv.state);
	return 0;
}
