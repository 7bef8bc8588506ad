/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* For the `qp` source: opens and ends the records of bpf/lib/traffic.bpf.h. */
#pragma once

#include "bpf/abi/qp.h"

#define STATS_PRIV struct qp_priv
#include "bpf/lib/traffic_stats.bpf.h"

#include "bpf/qp/work.bpf.h"

/* As the tool last gave it. Only its one thread runs a walk. */
static struct qp_walk latest_walk;
static __u32 needed_hooks;

__u64 traffic_is_due;
bool counts_traffic; /* of any queue pair */

/* Returns an enum module, for the name at an address of the kernel's. */
__noinline int module_of_name(__u64 name)
{
#define RETURN_IF_IT_IS(module)                    \
	if (KERNEL_TEXT_IS((void *)name, #module)) \
		return MODULE_##module;
	COVERED_MODULES(RETURN_IF_IT_IS)
	return MODULE_uncovered;
}

static __always_inline void traffic_set_module(struct qp_traffic *traffic, enum module module)
{
	traffic->module = module;
	traffic->is_counted = !traffic->ended_ns && latest_walk.counted_modules >> module & 1;
	counts_traffic |= traffic->is_counted;
}

/* Its source may have yet to read it, so the walk deletes it, which comes later in a refresh. */
static __always_inline void traffic_end(struct qp_traffic *traffic)
{
	traffic->is_counted = false;
	if (!traffic->ended_ns)
		traffic->ended_ns = bpf_ktime_get_ns();
}

/* Another queue pair has its address now. */
static __always_inline void traffic_set_aside(struct qp_traffic *traffic, __u64 address)
{
	__u64 key = RETIRED_KEY(bpf_ktime_get_ns());

	traffic_end(traffic);
	bpf_map_update_elem(&common_traffic, &key, traffic, BPF_NOEXIST);
	bpf_map_delete_elem(&common_traffic, &address);
}

/* A module must poll in time for its Receives. With a queue for Sends alone, it need not. */
static __always_inline void traffic_read_queues(struct qp_traffic *traffic, const struct ib_qp *qp)
{
	const struct ib_cq *send_cq = BPF_CORE_READ(qp, send_cq),
			   *recv_cq = BPF_CORE_READ(qp, recv_cq);
	__u64 never = 0;

	traffic->send_cq = (__u64)send_cq;
	traffic->recv_cq = (__u64)recv_cq;
	traffic->cq_context = (__u64)BPF_CORE_READ(send_cq, cq_context);
	traffic->polls_itself = !core_polls(send_cq) || !core_polls(recv_cq);
	traffic->reaps_promptly =
		core_polls(send_cq) || (send_cq == recv_cq && BPF_CORE_READ(send_cq, comp_handler));
	if (!traffic->reaps_promptly)
		bpf_map_update_elem(&common_emptied, &send_cq, &never, BPF_ANY);
#ifndef HAS_NO_BTF
	traffic->has_completed = !traffic->polls_itself;
#endif
}

__noinline int traffic_open(__u64 address, __u32 module)
{
	static const struct qp_traffic empty;
	const struct ib_qp *qp = (void *)address;
	struct qp_traffic *traffic;
	int err = bpf_map_update_elem(&common_traffic, &address, &empty, BPF_NOEXIST);

	if (err == -E2BIG)
		lose(LOSS_table_full, 1);
	traffic = err ? NULL : traffic_find(address);
	if (!traffic)
		return 0;
	traffic->number = BPF_CORE_READ(qp_tail(qp), qp_num);
	traffic->context = (__u64)BPF_CORE_READ(qp_tail(qp), qp_context);
	traffic->device = (__u64)BPF_CORE_READ(qp, device);
	traffic->device_layout = class_device_offset;
	traffic_read_queues(traffic, qp);
	traffic_set_module(traffic, module);
	walk_soon(&traffic_is_due);
	if (traffic->is_counted)
		traffic_set_news(true);
	return 0;
}

/* NULL unless it has a path, and we have found it. */
static __always_inline const struct ib_gid_attr *local_gid_of(const struct ib_qp *qp)
{
	const struct ib_gid_attr *local = BPF_CORE_READ(qp_tail(qp), av_sgid_attr);

	return local && BPF_CORE_READ(local, device) == BPF_CORE_READ(qp, device) ? local : NULL;
}

/* Whenever a kernel's queue pair is modified or listed. */
__noinline int traffic_follow(__u64 address, __u32 module)
{
	const struct ib_qp *qp = (void *)address;
	const struct ib_gid_attr *local = local_gid_of(qp);
	struct qp_traffic *traffic = traffic_find(address);

	if (traffic && (traffic->ended_ns || traffic->number != BPF_CORE_READ(qp_tail(qp), qp_num)))
		traffic_set_aside(traffic, address);
	traffic_open(address, module);
	traffic = traffic_find(address);
	if (!traffic)
		return 0;
	traffic->port = BPF_CORE_READ(qp_tail(qp), port);
	/* A GID forgets its netdev when it is deleted, as in the very fail-over that this is for.
	 */
	traffic->netdev = (__u64)BPF_CORE_READ(local, ndev) ?: traffic->netdev;
	return 0;
}

static __always_inline void traffic_stop(__u64 qp)
{
	struct qp_traffic *traffic = traffic_find(qp);

	if (traffic)
		traffic->was_stopped = true;
}

static long sweep_traffic(void *map, const __u64 *key, struct qp_traffic *traffic, void *unused)
{
	walk_soon(&traffic_is_due);
	traffic_set_module(traffic, traffic->module);
	if (traffic->is_counted && latest_walk.posting_modules >> traffic->module & 1)
		needed_hooks |= NEEDS_POST_HOOKS;
	if (traffic->is_counted && traffic->polls_itself)
		needed_hooks |= NEEDS_POLL_HOOKS;
	if (traffic->is_counted)
		needed_hooks |= COUNTS_TRAFFIC;
	if (traffic->ended_ns && traffic->ended_ns < latest_walk.now_ns)
		bpf_map_delete_elem(map, key);
	return 0;
}

/* Returns the hooks that are needed in the drivers. */
static __always_inline int traffic_sweep(void)
{
	needed_hooks = 0;
	if (walk_is_due(&traffic_is_due))
		bpf_for_each_map_elem(&common_traffic, sweep_traffic, NULL, 0);
	counts_traffic = needed_hooks & COUNTS_TRAFFIC;
	return (int)needed_hooks;
}

#define IB_POLL_BATCH 16

/* One that fails without a handler, as a target's Write can, reaches no source at level `full`. */
__noinline int take_completion(__u64 array, __u64 index, __u64 cq)
{
	const struct ib_qp *qp;
	struct cause cause = {};
	struct wc_start wc;

	if (!completion_read(&wc, array, index) || (counts_traffic && count_completion(&wc, cq)) ||
	    !wc.status || wc.status == RDMASCOPE_WC_FLUSHED || wc.id)
		return 0;
	qp = (void *)wc.qp;
	cause.kind = EVENT_wc_error;
	cause.opcode = (__u64)BPF_CORE_READ(qp, send_cq) == cq ? RDMASCOPE_OPCODE_send
							       : RDMASCOPE_OPCODE_recv;
	cause.status = wc.status;
	cause.value = wc.vendor_err;
	qp_error_put(wc.qp, &cause);
	return 0;
}

static __always_inline int take_completions(const struct ib_cq *cq, enum typing typing, int count)
{
	__u64 array = address_of(PEEK(typing, cq, wc));

	if ((int)PEEK(typing, cq, poll_ctx) == KERNEL(ib_poll_context, IB_POLL_DIRECT))
		return 0;
	for (int i = 0; i < IB_POLL_BATCH && i < count; i++)
		take_completion(array, i, address_of(cq));
	return 0;
}

/*
 * The arguments are (cq, requested, returned). It fires before the handlers run, so a cause is
 * there by the time that they meet its flushes.
 */
#ifdef HAS_NO_BTF

SEC("tp_bare/cq_poll" GIVES(completions))
int shared_polled(const __u64 *args)
{
	int count = (int)args[2];

	return count > 0 && counts_traffic ? take_completions((void *)args[0], UNTYPED, count) : 0;
}

#else

/* Apart, so that the usual poll does not even save registers. */
static __noinline int take_typed_completions(const struct ib_cq *cq, int count)
{
	return take_completions(cq, TYPED, count);
}

/*
 * The verifier knows the type of the first completion only. A host that only initiates has no use
 * for this, since each of its work requests has a handler.
 */
SEC("tp_btf/cq_poll" GIVES(completions))
int shared_deferred_polled(const __u64 *args)
{
	const struct ib_cq *cq = (void *)args[0];
	int count = (int)args[2];

	if (count <= 0 || !cq || (count == 1 && !counts_traffic && !cq->wc->status))
		return 0;
	return take_typed_completions(cq, count);
}

#endif
