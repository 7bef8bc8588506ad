/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The `qp` source, at either level: any queue pair that no other source covers, from the kernel's
 * RDMA core. A process posts and polls without the kernel, so none of these hooks costs it anything
 * for an operation.
 */
#pragma once

#include "bpf/qp/cm_ids.bpf.h"
#include "bpf/qp/qp_walk.bpf.h"

/* The ib_event_types after which a queue pair is of no more use: QP_FATAL to QP_ACCESS_ERR. */
#define IS_FATAL_EVENT(type) ((type) >= 1 && (type) <= 3)
#define EVENT_PATH_MIG_ERR 7
#define EVENT_DEVICE_FATAL 8

static __always_inline struct qp_info *qp_of_or_new(const struct ib_qp *qp)
{
	const struct qp_info *info = qp_of(qp);

	if (!info || info->address)
		qp_open((__u64)qp);
	return qp_of(qp);
}

/* A reset begins another connection, perhaps with another peer. */
static __always_inline int forget(const struct ib_qp *qp)
{
	struct qp_key key = qp_key_of(qp);
	struct qp_info *info = bpf_map_lookup_elem(&qps, &key);
	__u64 address = (__u64)qp;
	struct qp_traffic *traffic = traffic_find(address);

	if (info && info->was_ready) {
		stats_of_qp(info);
		qp_take_traffic(info);
		qp_take_cq_failure(info);
	}
	if (traffic)
		traffic_end(traffic);
	if (info && info->pid)
		address = qp_owner_key(info);
	if (info)
		bpf_map_delete_elem(&common_causes, &address);
	bpf_map_delete_elem(&qps, &key);
	return 0;
}

/*
 * The arguments are (qp, attributes, mask, user_data). On RoCE this looks up the peer's MAC
 * address, so a dead peer first shows here.
 */
ON_RETURN("_ib_modify_qp", modified, 4)
{
	const struct ib_qp *qp = (void *)call->args[0];
	const struct ib_qp_attr *attributes = (void *)call->args[1];
	int mask = (int)call->args[2], err = (int)call->result;
	int state = mask & IB_QP_STATE ? (int)BPF_CORE_READ(attributes, qp_state) : -1;
	struct qp_info *info;

	/* An earlier queue pair at this address may have left a cause. */
	if (state == QP_INIT)
		bpf_map_delete_elem(&common_causes, &qp);
	if (state == QP_RESET)
		return err ? 0 : forget(qp);
	info = qp_of_or_new(qp);
	if (state >= QP_DRAINING)
		traffic_stop((__u64)qp);
	if (!info)
		return 0;
	info->name.port = BPF_CORE_READ(qp_tail(qp), port);
	if (mask & IB_QP_AV)
		qp_read_path(info, qp, attributes);
	if (!err && state >= 0)
		qp_take_state(info, state);
	else if (err && state == QP_READY_TO_RECEIVE && stats_of_qp(info))
		stats_failure(stats_find(info->key), EVENT_connect_error, err, 0);
	return 0;
}

ON_ENTRY("ib_destroy_qp_user", destroying, 1)
{
	return forget((void *)call->args[0]);
}

/* The numbers wrap within seconds, and step back for a resend, so they tell only that it moves. */
static __always_inline void read_sequence_numbers(struct qp_info *info,
						  const struct ib_qp_attr *attributes, __u64 now)
{
	__u32 sq_psn = BPF_CORE_READ(attributes, sq_psn),
	      rq_psn = BPF_CORE_READ(attributes, rq_psn);

	if (info->pid && info->listed_ns && info->state == QP_READY_TO_SEND &&
	    (sq_psn != info->sq_psn || rq_psn != info->rq_psn) && attributes_fit(info, attributes))
		info->moved_ns = now;
	info->sq_psn = sq_psn;
	info->rq_psn = rq_psn;
}

/*
 * The arguments are (qp, attributes, mask, creation). The tool's dump comes here, with a mask of 0.
 * An adapter puts a queue pair in the error state by itself, and nothing else tells of that. Most
 * drivers fill in the path too, unasked.
 */
ON_RETURN("ib_query_qp" GIVES(idle_connections), shared_listed, 4)
{
	const struct ib_qp *qp = (void *)call->args[0];
	const struct ib_qp_attr *attributes = (void *)call->args[1];
	bool is_new = !qp_of(qp);
	struct qp_info *info = (int)call->result || (int)call->args[2] ? NULL : qp_of_or_new(qp);
	__u64 now = bpf_ktime_get_ns();

	if (!info)
		return 0;
	read_sequence_numbers(info, attributes, now);
	info->listed_ns = now;
	info->state = BPF_CORE_READ(attributes, qp_state);
	if (!is_new || info->state < QP_READY_TO_RECEIVE)
		return 0;
	info->is_older = info->was_ready = true;
	info->has_failed = info->state >= QP_SEND_ERROR;
	info->name.port = BPF_CORE_READ(qp_tail(qp), port);
	if (BPF_CORE_READ(qp_tail(qp), qp_type) < IB_QPT_UD)
		qp_read_path(info, qp, attributes);
	return 0;
}

static __always_inline struct cause cause_of_event(const struct ib_event *event)
{
	return (struct cause){ .kind = EVENT_async_event, .status = BPF_CORE_READ(event, event) };
}

static __always_inline int queue_pair_event(const struct ib_event *event)
{
	const struct ib_qp *qp = BPF_CORE_READ(event, element.qp);
	struct cause cause = cause_of_event(event);
	struct qp_info *info = qp_of(qp);

	if (cause.status == EVENT_PATH_MIG_ERR && info && stats_of_qp(info))
		stats_report(stats_find(info->key), &cause);
	if (!IS_FATAL_EVENT(cause.status))
		return 0;
	if (!info || (info->is_covered && !info->pid))
		qp_error_put((__u64)qp, &cause);
	return qp_fail(info, &cause);
}

ON_ENTRY("__ib_qp_event_handler" GIVES(async_events), event___of_any, 1)
{
	return queue_pair_event((void *)call->args[0]);
}

/* On older kernels a driver calls each kernel user's own handler, and those we do not hear. */
ON_ENTRY("ib_uverbs_qp_event_handler" GIVES(async_events), event___of_process, 1)
{
	return queue_pair_event((void *)call->args[0]);
}

/* Any user can cause this, and mlx5 calls it in a hard interrupt. So the next walk does the rest.
 */
ON_ENTRY("ib_uverbs_cq_event_handler" GIVES(async_events), queue_event, 1)
{
	const struct ib_event *event = (void *)call->args[0];
	struct cause cause = cause_of_event(event);

	device_error_put((__u64)BPF_CORE_READ(event, element.cq), &cause);
	walk_soon(&cq_failure_is_due);
	traffic_set_news(true);
	return 0;
}

struct device_failure {
	__u64 device;
	struct cause cause;
};

static long fail_if_affected(void *map, const struct qp_key *key, struct qp_info *info,
			     struct device_failure *failure)
{
	if (key->device == failure->device)
		qp_fail(info, &failure->cause);
	return 0;
}

ON_ENTRY("ib_dispatch_event" GIVES(async_events), device_event, 1)
{
	const struct ib_event *event = (void *)call->args[0];
	struct device_failure failure = { (__u64)BPF_CORE_READ(event, device),
					  cause_of_event(event) };

	if (failure.cause.status != EVENT_DEVICE_FATAL)
		return 0;
	device_error_put(failure.device, &failure.cause);
	bpf_for_each_map_elem(&qps, fail_if_affected, &failure, 0);
	return 0;
}

/*
 * The arguments begin with (device, address, bytes). It runs in the caller's context. Without a
 * limit, ENOMEM means what it says.
 */
static __always_inline int pinned(const struct call *call)
{
	const struct task_struct *task = (void *)bpf_get_current_task();
	struct cause cause = cause_of_xid(EVENT_memlock_error, ENOMEM, 0);
	__u64 bytes = call->args[2];
	struct qp_info *info;

	if ((long)call->result != -ENOMEM ||
	    BPF_CORE_READ(task, signal, rlim[RLIMIT_MEMLOCK].rlim_cur) == ~0UL ||
	    !learn_device_layout(call->args[0]))
		return 0;
	info = new_placeholder(1, (void *)call->args[0]);
	if (!info)
		return 0;
	qp_read_process(info, (__u64)task);
	cause.value = bytes < ~0U ? bytes : ~0U;
	report_alone(info, &cause);
	return 0;
}

ON_RETURN("__ib_umem_get_va" GIVES(memlock), pin___of_address, 4)
{
	return pinned(call);
}

ON_RETURN("ib_umem_get" GIVES(memlock), pin___args4, 4)
{
	return pinned(call);
}

/* mlx5 registers memory by this one, in OFED and in Ubuntu's kernels. */
ON_RETURN_IF_THERE("ib_umem_get_peer", pin_for_peer___args5, 5)
{
	return pinned(call);
}
