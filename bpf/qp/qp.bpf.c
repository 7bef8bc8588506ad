// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The `qp` source: any queue pair that no other source covers, from the kernel's RDMA core. A
 * process posts and polls without the kernel, so none of these hooks costs it anything for an
 * operation.
 */
#include "bpf/qp/qp_map.bpf.h"

/* The ib_event_types after which a queue pair is of no more use: QP_FATAL to QP_ACCESS_ERR. */
#define IS_FATAL_EVENT(type) ((type) >= 1 && (type) <= 3)
#define EVENT_PATH_MIG_ERR 7
#define EVENT_DEVICE_FATAL 8

static __always_inline struct qp_info *qp_of_or_new(const struct ib_qp *qp)
{
	if (!qp_of(qp))
		qp_open((__u64)qp);
	return qp_of(qp);
}

static __always_inline struct qp_info *qp_of_cm_id(const struct rdma_id_private *id)
{
	return qp_find(BPF_CORE_READ(id, id.device), BPF_CORE_READ(id, qp_num));
}

static __always_inline void take_state(struct qp_info *info, int state)
{
	info->state = state;
	info->was_stopped = state >= QP_DRAINING;
	if (state == QP_READY_TO_RECEIVE)
		info->was_ready = info->has_connect = true;
}

/* A reset begins another connection, perhaps with another peer. */
static __always_inline int forget(const struct ib_qp *qp)
{
	struct qp_key key = qp_key_of(qp);
	struct qp_info *info = bpf_map_lookup_elem(&qps, &key);
	__u64 address = (__u64)qp;

	if (info && info->was_ready)
		stats_of_qp(info);
	if (info && info->pid)
		address = qp_owner_key(info);
	if (info)
		bpf_map_delete_elem(&common_causes, &address);
	bpf_map_delete_elem(&qps, &key);
	return 0;
}

/* On RoCE this looks up the peer's MAC address, so a dead peer first shows here. */
SEC("fexit/_ib_modify_qp")
int BPF_PROG(modified, const struct ib_qp *typed_qp, const struct ib_qp_attr *typed_attributes,
	     int mask, void *user_data, int err)
{
	const struct ib_qp_attr *attributes = (void *)address_of(typed_attributes);
	const struct ib_qp *qp = (void *)address_of(typed_qp);
	int state = mask & IB_QP_STATE ? (int)BPF_CORE_READ(attributes, qp_state) : -1;
	struct qp_info *info;

	/* An earlier queue pair at this address may have left a cause. */
	if (state == QP_INIT)
		bpf_map_delete_elem(&common_causes, &qp);
	if (state == QP_RESET)
		return err ? 0 : forget(qp);
	info = qp_of_or_new(qp);
	if (!info)
		return 0;
	info->name.port = BPF_CORE_READ(qp, port);
	if (mask & IB_QP_AV)
		qp_read_path(info, qp, &attributes->ah_attr);
	if (!err && state >= 0)
		take_state(info, state);
	else if (err && state == QP_READY_TO_RECEIVE && stats_of_qp(info))
		stats_failure(stats_find(info->key), EVENT_connect_error, err, 0);
	return 0;
}

SEC("fentry/ib_destroy_qp_user")
int BPF_PROG(destroying, const struct ib_qp *qp)
{
	return forget((void *)address_of(qp));
}

/*
 * The tool's dump comes here, with a mask of 0. An adapter puts a queue pair in the error
 * state by itself, and nothing else tells of that. Drivers fill in the path too, unasked.
 */
SEC("fexit/ib_query_qp" GIVES(idle_connections))
int BPF_PROG(shared_listed, const struct ib_qp *typed_qp, const struct ib_qp_attr *typed_attributes,
	     int mask, void *creation, int err)
{
	const struct ib_qp_attr *attributes = (void *)address_of(typed_attributes);
	const struct ib_qp *qp = (void *)address_of(typed_qp);
	bool is_new = !qp_of(qp);
	struct qp_info *info = err || mask ? NULL : qp_of_or_new(qp);

	if (!info)
		return 0;
	info->listed_ns = bpf_ktime_get_ns();
	info->state = BPF_CORE_READ(attributes, qp_state);
	if (!is_new || info->state < QP_READY_TO_RECEIVE)
		return 0;
	info->is_older = info->was_ready = true;
	info->has_failed = info->state >= QP_SEND_ERROR;
	info->name.port = BPF_CORE_READ(qp, port);
	if (BPF_CORE_READ(qp, qp_type) < IB_QPT_UD)
		qp_read_path(info, qp, &attributes->ah_attr);
	return 0;
}

SEC("fentry/fill_res_cm_id_entry" GIVES(idle_connections))
int BPF_PROG(shared_id_listed, void *message, bool is_admin,
	     const struct rdma_restrack_entry *entry)
{
	const struct rdma_id_private *id =
		core_container_of(address_of(entry), struct rdma_id_private, res);

	return qp_read_cm_id(qp_of_cm_id(id), (__u64)id);
}

/* For a failure that has no queue pair. Its connection closes at the next read. */
static __always_inline void report_alone(struct qp_info *placeholder, const struct cause *cause)
{
	struct conn_stats *stats;

	placeholder->born_ns = bpf_ktime_get_ns();
	stats = stats_of_qp(placeholder);
	if (stats)
		stats_error(stats, cause);
}

/* A queue pair is too large for the stack. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 2);
	__type(key, __u32);
	__type(value, struct qp_info);
} placeholders SEC(".maps");

/* One for each program, which the kernel does not run twice at once on a CPU. */
static __always_inline struct qp_info *new_placeholder(__u32 program, const void *device)
{
	struct qp_info *info = bpf_map_lookup_elem(&placeholders, &program);

	if (info) {
		__builtin_memset(info, 0, sizeof(*info));
		info->name.device = (__u64)device;
	}
	return info;
}

__noinline int report_attempt(__u64 address, const struct cause *failure)
{
	const struct rdma_cm_id *id = (void *)address;
	struct qp_info *info = new_placeholder(0, BPF_CORE_READ(id, device));

	if (!info || !failure)
		return 0;
	info->name.port = BPF_CORE_READ(id, port_num);
	qp_read_cm_id(info, address);
	report_alone(info, failure);
	return 0;
}

/* The connection manager says the same of a peer that hangs up and of one that is killed. */
SEC("tp_btf/cm_event_handler" GIVES(causes))
int BPF_PROG(cm_event, const struct rdma_id_private *typed_id, const struct rdma_cm_event *event)
{
	struct qp_info *info = qp_of_cm_id((void *)address_of(typed_id));
	int type = event ? (int)event->event : 0;
	struct cause cause = cm_failure(type, event ? event->status : 0);

	qp_read_cm_id(info, address_of(typed_id));
	if (cause.err) {
		if (info)
			info->was_ready = info->has_connect = false;
		return report_attempt(address_of(typed_id), &cause);
	}
	if (!info)
		return 0;
	/* On iWARP the driver makes it ready by itself. */
	if (type == CM_EVENT(ESTABLISHED) && !info->was_ready)
		take_state(info, QP_READY_TO_RECEIVE);
	if (info->was_stopped ||
	    (type != CM_EVENT(DISCONNECTED) && type != CM_EVENT(DEVICE_REMOVAL)))
		return 0;
	/* One of two programs that end in order hears this, and then closes its own end. */
	if (type == CM_EVENT(DISCONNECTED) && info->pid && !qp_is_covered(info)) {
		info->hung_up_ns = bpf_ktime_get_ns();
		return 0;
	}
	cause.kind = EVENT_disconnect;
	cause.err = type == CM_EVENT(DISCONNECTED) ? ECONNRESET : ENODEV;
	cause.note = type == CM_EVENT(DISCONNECTED) ? NOTE_peer_left : NOTE_none;
	return qp_fail(info, &cause);
}

/* A kernel's queue pair can have completions before the connection manager's first event. */
SEC("fexit/rdma_create_qp" GIVES(causes))
int BPF_PROG(created, const struct rdma_id_private *id)
{
	return qp_read_cm_id(qp_of_cm_id((void *)address_of(id)), address_of(id));
}

SEC("fentry/rdma_disconnect" GIVES(causes))
int BPF_PROG(hanging_up, const struct rdma_id_private *id)
{
	struct qp_info *info = qp_of_cm_id((void *)address_of(id));

	if (info)
		info->was_stopped = true;
	return 0;
}

static __always_inline struct cause cause_of_event(const struct ib_event *event)
{
	return (struct cause){ .kind = EVENT_async_event, .status = event->event };
}

static __always_inline int queue_pair_event(const struct ib_event *event)
{
	const struct ib_qp *qp = (void *)address_of(event->element.qp);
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

SEC("fentry/__ib_qp_event_handler" GIVES(async_events))
int BPF_PROG(event___of_any, const struct ib_event *event)
{
	return queue_pair_event(event);
}

/* On older kernels a driver calls each kernel user's own handler, and those we do not hear. */
SEC("fentry/ib_uverbs_qp_event_handler" GIVES(async_events))
int BPF_PROG(event___of_process, const struct ib_event *event)
{
	return queue_pair_event(event);
}

/* Of a completion queue or a device, and so of all the queue pairs that have it. */
struct shared_failure {
	__u64 object;
	struct cause cause;
};

static long fail_if_affected(void *map, const struct qp_key *key, struct qp_info *info,
			     struct shared_failure *failure)
{
	if (info->send_cq == failure->object || info->recv_cq == failure->object ||
	    key->device == failure->object)
		qp_fail(info, &failure->cause);
	return 0;
}

SEC("fentry/ib_uverbs_cq_event_handler" GIVES(async_events))
int BPF_PROG(queue_event, const struct ib_event *event)
{
	struct shared_failure failure = { address_of(event->element.cq), cause_of_event(event) };

	bpf_for_each_map_elem(&qps, fail_if_affected, &failure, 0);
	return 0;
}

/* The connection manager tells a connection only if the bond's MAC address has changed too. */
SEC("fentry/cma_netdev_callback" GIVES(causes))
int BPF_PROG(netdev_event, void *notifier, unsigned long event, void *info)
{
	struct cause cause = {};

	cause.kind = EVENT_disconnect;
	cause.err = ENETRESET;
	cause.note = NOTE_address_changed;
	if ((int)event == KERNEL(netdev_cmd, NETDEV_BONDING_FAILOVER))
		device_error_put((__u64)BPF_CORE_READ((struct netdev_notifier_info *)info, dev),
				 &cause);
	return 0;
}

SEC("fentry/ib_dispatch_event" GIVES(async_events))
int BPF_PROG(device_event, const struct ib_event *event)
{
	struct shared_failure failure = { address_of(event->device), cause_of_event(event) };

	if (failure.cause.status != EVENT_DEVICE_FATAL)
		return 0;
	device_error_put(failure.object, &failure.cause);
	bpf_for_each_map_elem(&qps, fail_if_affected, &failure, 0);
	return 0;
}

/* In the caller's context. Without a limit, ENOMEM means what it says. */
static __always_inline int pinned(const struct ib_device *device, __u64 bytes, long result)
{
	const struct task_struct *task = (void *)bpf_get_current_task();
	struct cause cause = cause_of_xid(EVENT_memlock_error, ENOMEM, 0);
	struct qp_info *info;

	if (result != -ENOMEM || BPF_CORE_READ(task, signal, rlim[RLIMIT_MEMLOCK].rlim_cur) == ~0UL)
		return 0;
	info = new_placeholder(1, (void *)address_of(device));
	if (!info)
		return 0;
	qp_read_process(info, (__u64)task);
	cause.value = bytes < ~0U ? bytes : ~0U;
	report_alone(info, &cause);
	return 0;
}

SEC("fexit/__ib_umem_get_va" GIVES(memlock))
int BPF_PROG(pin___of_address, const struct ib_device *device, __u64 address, __u64 bytes,
	     int access, const void *result)
{
	return pinned(device, bytes, (long)address_of(result));
}

SEC("fexit/ib_umem_get" GIVES(memlock))
int BPF_PROG(pin___args4, const struct ib_device *device, __u64 address, __u64 bytes, int access,
	     const void *result)
{
	return pinned(device, bytes, (long)address_of(result));
}

/* A failed completion has no opcode. Only a queue that serves Receives alone tells. */
static __always_inline enum rdmascope_opcode opcode_of(const struct ib_wc *wc, __u64 cq)
{
	int opcode = BPF_CORE_READ(wc, opcode);

	if (BPF_CORE_READ(wc, status))
		return (__u64)BPF_CORE_READ(wc, qp, send_cq) == cq ? RDMASCOPE_OPCODE_send
								   : RDMASCOPE_OPCODE_recv;
	if (opcode & KERNEL(ib_wc_opcode, IB_WC_RECV))
		return RDMASCOPE_OPCODE_recv;
	if (opcode == KERNEL(ib_wc_opcode, IB_WC_RDMA_WRITE))
		return RDMASCOPE_OPCODE_write;
	if (opcode == KERNEL(ib_wc_opcode, IB_WC_RDMA_READ))
		return RDMASCOPE_OPCODE_read;
	if (opcode == KERNEL(ib_wc_opcode, IB_WC_REG_MR))
		return RDMASCOPE_OPCODE_reg;
	return opcode == KERNEL(ib_wc_opcode, IB_WC_LOCAL_INV) ? RDMASCOPE_OPCODE_inv
							       : RDMASCOPE_OPCODE_send;
}

static __always_inline void count_completion(struct qp_info *info, struct cause *completion)
{
	struct conn_stats *stats = stats_of_qp(info);
	__u64 opcode = completion->opcode;

	if (!stats || opcode >= RDMASCOPE_NR_OPCODES)
		return;
	if (!completion->status)
		count(counters_of(stats)->completed[opcode], 1);
	else if (completion->status == RDMASCOPE_WC_FLUSHED)
		count(stats->counters.flushed[opcode], 1);
	else if (info->has_failed)
		stats_error(stats, completion);
	else
		qp_fail(info, completion);
}

/* One that fails without a handler, as a target's Write can, reaches no other source. */
__noinline int take_completion(__u64 address, __u64 cq)
{
	const struct ib_wc *wc = (void *)address;
	struct cause completion = { .kind = EVENT_wc_error, .status = BPF_CORE_READ(wc, status) };
	bool has_failed = completion.status && completion.status != RDMASCOPE_WC_FLUSHED;
	struct qp_info *info = has_polled_qps ? qp_of(BPF_CORE_READ(wc, qp)) : NULL;

	if (!info && !has_failed)
		return 0;
	completion.opcode = opcode_of(wc, cq);
	completion.value = has_failed ? BPF_CORE_READ(wc, vendor_err) : 0;
	if (info && !info->is_covered)
		count_completion(info, &completion);
	else if (has_failed && !BPF_CORE_READ(wc, wr_cqe))
		qp_error_put((__u64)BPF_CORE_READ(wc, qp), &completion);
	return 0;
}

/* Apart, so that the usual poll does not even save registers. */
static __noinline int take_completions(const struct ib_cq *cq, int count)
{
	__u64 first = address_of(cq->wc);

	if ((int)cq->poll_ctx == KERNEL(ib_poll_context, IB_POLL_DIRECT))
		return 0;
	if (has_polled_qps || cq->wc->status)
		take_completion(first, address_of(cq));
	for (int i = 1; i < IB_POLL_BATCH && i < count; i++)
		take_completion(first + i * bpf_core_type_size(struct ib_wc), address_of(cq));
	return 0;
}

/*
 * It fires before the handlers run, so a cause is there by the time that they meet its flushes.
 * The verifier knows the type of the first completion only.
 */
SEC("tp_btf/cq_poll" GIVES(completions))
int shared_polled(const __u64 *args)
{
	const struct ib_cq *cq = (void *)args[0];
	int count = (int)args[2];

	if (count <= 0 || !cq || (count == 1 && !has_polled_qps && !cq->wc->status))
		return 0;
	return take_completions(cq, count);
}
