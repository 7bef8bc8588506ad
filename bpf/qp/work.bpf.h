/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Counts the work requests and completions of a kernel's queue pair. See traffic.bpf.h. */
#pragma once

#include "bpf/lib/traffic.bpf.h"
#include "bpf/lib/walk.bpf.h"

#include "vmlinux/rdma.h"

#define MAX_CHAINED 320 /* Lustre's longest chain has 259 work requests */
#define MAX_SGES 64

/* These compare the structs that we declare with the kernel's, when the program is loaded. */
#define FIELD_FITS(kernel_type, own_type, field) \
	(bpf_core_field_offset(struct kernel_type, field) == offsetof(struct own_type, field))

/* Others poll for themselves, as Lustre does, or into an array of their own, as SRP does. */
static __always_inline bool core_polls(const struct ib_cq *cq)
{
	return BPF_CORE_READ(cq, wc) &&
	       (int)BPF_CORE_READ(cq, poll_ctx) != KERNEL(ib_poll_context, IB_POLL_DIRECT);
}

/* Returns RDMASCOPE_OPCODE_reg for all that carry no data. */
static __always_inline enum rdmascope_opcode opcode_of_work(int opcode)
{
	if (opcode == IB_WR_SEND || opcode == IB_WR_SEND_WITH_IMM || opcode == IB_WR_SEND_WITH_INV)
		return RDMASCOPE_OPCODE_send;
	if (opcode == IB_WR_RDMA_WRITE || opcode == IB_WR_RDMA_WRITE_WITH_IMM)
		return RDMASCOPE_OPCODE_write;
	if (opcode == IB_WR_RDMA_READ || opcode == IB_WR_RDMA_READ_WITH_INV)
		return RDMASCOPE_OPCODE_read;
	return RDMASCOPE_OPCODE_reg;
}

__noinline __u64 bytes_of_work(__u64 sg_list, __u32 nr_sges)
{
	__u64 bytes = 0;

	for (__u32 i = 0; i < nr_sges && may_walk_on(MAX_SGES - i); i++)
		bytes += BPF_CORE_READ(
			(struct ib_sge *)(sg_list + i * bpf_core_type_size(struct ib_sge)), length);
	return bytes;
}

/*
 * The modules that have a source never give two outstanding work requests one id. Another may give
 * it to them all, and the next completion with that id is then an earlier one's.
 */
static __always_inline void await_completion(struct qp_traffic *traffic, __u64 id, bool is_timed)
{
	bool is_ambiguous = traffic->module == MODULE_uncovered && traffic->latest.id == id &&
			    traffic->nr_outstanding > 0;
	struct posted_work work = { id, bpf_ktime_get_ns() };

	if (is_timed && !is_ambiguous && (!traffic->timed.time_ns || traffic->timed.id == id))
		traffic->timed = work;
	if (!traffic->waiting_ns)
		traffic->waiting_ns = work.time_ns;
	traffic->latest = work;
}

/* A module that has a source counts its Sends alone as posts, as it does at level `full`. */
static __always_inline void count_post(struct qp_traffic *traffic, const struct send_wr_start *work,
				       bool is_signaled)
{
	__u64 opcode = opcode_of_work(work->opcode);

	if (opcode == RDMASCOPE_OPCODE_reg ||
	    (opcode != RDMASCOPE_OPCODE_send && traffic->module != MODULE_uncovered))
		return;
	traffic->has_posted = true;
	traffic->has_silent_send = !is_signaled;
	if (traffic->module == MODULE_uncovered)
		count(traffic->counts.posted_bytes[opcode],
		      bytes_of_work(work->sg_list, work->num_sge));
	if (!is_signaled) {
		count(traffic->counts.posts[0], 1);
		return;
	}
	count(traffic->counts.posts[1], 1);
	await_completion(traffic, work->id, opcode != RDMASCOPE_OPCODE_read);
}

/* Returns the next of the chain. */
__noinline __u64 count_work_request(struct qp_traffic *traffic, __u64 address)
{
	struct send_wr_start work;
	bool is_signaled;

	if (!traffic || !FIELD_FITS(ib_send_wr, send_wr_start, send_flags) ||
	    bpf_probe_read_kernel(&work, sizeof(work), (void *)address))
		return 0;
	is_signaled = work.send_flags & KERNEL(ib_send_flags, IB_SEND_SIGNALED);
	count_post(traffic, &work, is_signaled);
	if (is_signaled)
		count(traffic->nr_outstanding, 1);
	return work.next;
}

/* Before the driver has the chain, since afterwards it may have completed and been reused. */
static __always_inline int count_chain(__u64 qp, __u64 work)
{
	struct qp_traffic *traffic = traffic_find(qp);

	if (traffic && traffic->is_counted)
		walk_while(i, (work = count_work_request(traffic, work)), MAX_CHAINED);
	return 0;
}

static __always_inline enum rdmascope_opcode opcode_of_success(int opcode)
{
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

/*
 * A failed completion has no opcode. On a queue that serves both, we take as many flushes for Sends
 * as there was signalled work outstanding.
 */
static __always_inline bool is_of_send_queue(const struct qp_traffic *traffic, __u64 cq,
					     __u32 status)
{
	if (traffic->send_cq != traffic->recv_cq)
		return cq == traffic->send_cq;
	if (status == RDMASCOPE_WC_FLUSHED)
		return traffic->nr_outstanding > 0;
	return status != RDMASCOPE_WC_LOC_LEN_ERR && status != RDMASCOPE_WC_LOC_ACCESS_ERR;
}

static __always_inline void end_outstanding(struct qp_traffic *traffic)
{
	if (traffic->nr_outstanding > 0)
		count(traffic->nr_outstanding, -1);
}

__noinline int count_failure(struct qp_traffic *traffic, const struct wc_start *wc, __u64 cq)
{
	struct cause cause = {};

	if (!traffic || !wc)
		return 0;
	cause.opcode = RDMASCOPE_OPCODE_recv;
	if (is_of_send_queue(traffic, cq, wc->status)) {
		cause.opcode = RDMASCOPE_OPCODE_send;
		end_outstanding(traffic);
	}
	traffic->waiting_ns = traffic->timed.time_ns = 0;
	if (wc->status == RDMASCOPE_WC_FLUSHED) {
		traffic->has_flushed = true;
		count(traffic->counts.flushed[cause.opcode], 1);
		return 0;
	}
	cause.kind = EVENT_wc_error;
	cause.status = wc->status;
	cause.value = wc->vendor_err;
	traffic_fail(traffic, &cause);
	return 0;
}

static __always_inline void count_round_trip(struct qp_traffic *traffic, __u64 id)
{
	__u64 posted_ns = traffic->timed.id == id ? traffic->timed.time_ns : 0, trip_ns;

	if (traffic->latest.id == id && !traffic->nr_outstanding)
		traffic->acked_ns = traffic->latest.time_ns;
	if (!posted_ns)
		return;
	traffic->timed.time_ns = 0;
	if (posted_ns > traffic->acked_ns)
		traffic->acked_ns = posted_ns;
	trip_ns = bpf_ktime_get_ns() - posted_ns;
	count(traffic->counts.round_trips[latency_bucket(trip_ns)], 1);
	count(traffic->counts.round_trip_ns, trip_ns);
}

static __always_inline void count_success(struct qp_traffic *traffic, const struct wc_start *wc)
{
	__u64 opcode = opcode_of_success((int)wc->opcode);

	count(traffic->counts.completed[opcode], 1);
	traffic->waiting_ns = 0;
	if (opcode == RDMASCOPE_OPCODE_recv) {
		if (traffic->module == MODULE_uncovered)
			count(traffic->counts.received_bytes, wc->byte_len);
		return;
	}
	end_outstanding(traffic);
	if (traffic->reaps_promptly)
		count_round_trip(traffic, wc->id);
}

static __always_inline bool completion_read(struct wc_start *wc, __u64 array, __u64 index)
{
	return FIELD_FITS(ib_wc, wc_start, qp) &&
	       !bpf_probe_read_kernel(wc, sizeof(*wc),
				      (void *)array + index * bpf_core_type_size(struct ib_wc));
}

/* Returns false if its queue pair is not counted. */
static __always_inline bool count_completion(const struct wc_start *wc, __u64 cq)
{
	struct qp_traffic *traffic = traffic_find(wc->qp);

	if (!traffic || !traffic->is_counted)
		return false;
	traffic->has_completed = true;
	if (unlikely(wc->status))
		count_failure(traffic, wc, cq);
	else
		count_success(traffic, wc);
	return true;
}
