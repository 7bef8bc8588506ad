// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * ibv_wr_*() and ibv_start_poll(), which call through each queue's own functions.
 *
 * One post is four or more calls. So only wr_start is always ours, and it puts the others in place
 * or takes them away, as observers come and go.
 */
#include <stdlib.h>

#include "hooks.h"
#include "work.h"

/* NAME, OPCODE, and its parameters after the first: as declared, and as passed. */
#define BUILDERS(X)                                                                             \
	X(atomic_cmp_swp, send, (uint32_t key, uint64_t at, uint64_t a, uint64_t b),            \
	  (key, at, a, b))                                                                      \
	X(atomic_fetch_add, send, (uint32_t key, uint64_t at, uint64_t add), (key, at, add))    \
	X(bind_mw, reg, (struct ibv_mw * mw, uint32_t key, const struct ibv_mw_bind_info *how), \
	  (mw, key, how))                                                                       \
	X(local_inv, inv, (uint32_t key), (key))                                                \
	X(rdma_read, read, (uint32_t key, uint64_t at), (key, at))                              \
	X(rdma_write, write, (uint32_t key, uint64_t at), (key, at))                            \
	X(rdma_write_imm, write, (uint32_t key, uint64_t at, __be32 data), (key, at, data))     \
	X(send, send, (), ())                                                                   \
	X(send_imm, send, (__be32 data), (data))                                                \
	X(send_inv, send, (uint32_t key), (key))                                                \
	X(send_tso, send, (void *header, uint16_t size, uint16_t mss), (header, size, mss))

#define OTHER_HOOKS(X) \
	X(set_inline_data) X(set_inline_data_list) X(set_sge) X(set_sge_list) X(complete) X(abort)

#define AFTER_FIRST(...) , ##__VA_ARGS__

/* Until it is posted, a posted_ns of 1 says that it is signalled. */
static inline struct traced_qp *begin_work(const struct ibv_qp_ex *qp, enum rdmascope_opcode opcode)
{
	struct traced_qp *traced = table_find(QP_KEY(qp));

	if (traced->batch_length < traced->batch_room)
		traced->batch[traced->batch_length++] = (struct work){
			.id = qp->wr_id,
			.posted_ns = qp->wr_flags & IBV_SEND_SIGNALED || traced->signals_all,
			.opcode = opcode,
		};
	return traced;
}

#define DEFINE_BUILDER(name, opcode, declared, passed)                       \
	static void hooked_##name(struct ibv_qp_ex *qp AFTER_FIRST declared) \
	{                                                                    \
		begin_work(qp, RDMASCOPE_OPCODE_##opcode)                    \
			->provider.wr_##name(qp AFTER_FIRST passed);         \
	}

BUILDERS(DEFINE_BUILDER)

static const struct ibv_qp_ex *set_bytes(const struct ibv_qp_ex *qp, size_t bytes)
{
	struct traced_qp *traced = table_find(QP_KEY(qp));

	if (traced->batch_length)
		traced->batch[traced->batch_length - 1].bytes = bytes;
	return &traced->provider;
}

static void hooked_set_inline_data(struct ibv_qp_ex *qp, void *data, size_t length)
{
	set_bytes(qp, length)->wr_set_inline_data(qp, data, length);
}

static void hooked_set_inline_data_list(struct ibv_qp_ex *qp, size_t count,
					const struct ibv_data_buf *list)
{
	size_t bytes = 0;

	for (size_t i = 0; i < count; i++)
		bytes += list[i].length;
	set_bytes(qp, bytes)->wr_set_inline_data_list(qp, count, list);
}

static void hooked_set_sge(struct ibv_qp_ex *qp, uint32_t key, uint64_t address, uint32_t length)
{
	set_bytes(qp, length)->wr_set_sge(qp, key, address, length);
}

static void hooked_set_sge_list(struct ibv_qp_ex *qp, size_t count, const struct ibv_sge *list)
{
	size_t bytes = 0;

	for (size_t i = 0; i < count; i++)
		bytes += list[i].length;
	set_bytes(qp, bytes)->wr_set_sge_list(qp, count, list);
}

/* The batch is the next thread's as soon as the provider has been called. */
static int hooked_complete(struct ibv_qp_ex *qp)
{
	struct traced_qp *traced = table_find(QP_KEY(qp));
	uint32_t count = traced->batch_length, first;
	uint64_t now = 0;
	int err;

	lock_take(&traced->post_lock);
	lock_take(&traced->lock);
	first = traced->nr_posted;
	for (struct work *work = traced->batch; work < traced->batch + count; work++) {
		if (work->posted_ns)
			work->posted_ns = now = now ? now : now_ns();
		work_post(traced, *work);
	}
	lock_give(&traced->lock);
	traced->batch_length = 0;
	err = traced->provider.wr_complete(qp);
	if (err) {
		lock_take(&traced->lock);
		work_refused(traced, first, count, err);
		lock_give(&traced->lock);
	}
	lock_give(&traced->post_lock);
	return err;
}

static void hooked_abort(struct ibv_qp_ex *qp)
{
	struct traced_qp *traced = table_find(QP_KEY(qp));

	traced->batch_length = 0;
	traced->provider.wr_abort(qp);
}

/* What the provider does not offer stays NULL. */
#define HOOK(name, ...)                             \
	traced->provider.wr_##name = qp->wr_##name; \
	qp->wr_##name = qp->wr_##name ? hooked_##name : NULL;
#define UNHOOK(name, ...) qp->wr_##name = traced->provider.wr_##name;

static void hook_all(struct traced_qp *traced, struct ibv_qp_ex *qp)
{
	BUILDERS(HOOK)
	OTHER_HOOKS(HOOK)
}

static void set_hooks(struct traced_qp *traced, struct ibv_qp_ex *qp, bool wanted)
{
	lock_take(&traced->lock);
	if (wanted && !traced->is_hooked) {
		hook_all(traced, qp);
	} else if (!wanted && traced->is_hooked) {
		BUILDERS(UNHOOK)
		OTHER_HOOKS(UNHOOK)
	}
	traced->is_hooked = wanted;
	lock_give(&traced->lock);
}

void unhook_builders(struct traced_qp *traced, struct ibv_qp_ex *qp)
{
	set_hooks(traced, qp, false);
}

/* After the provider's, which keeps other threads out. */
__attribute__((noinline)) static void start_and_switch(struct ibv_qp_ex *qp,
						       struct traced_qp *traced)
{
	traced->provider.wr_start(qp);
	traced->batch_length = 0;
	set_hooks(traced, qp, RDMASCOPE_BATCHING());
}

static void hooked_start(struct ibv_qp_ex *qp)
{
	struct traced_qp *traced = table_find(QP_KEY(qp));

	if (traced->is_hooked != RDMASCOPE_BATCHING())
		start_and_switch(qp, traced);
	else
		traced->provider.wr_start(qp);
}

void hook_extended_qp(struct traced_qp *traced, struct ibv_qp_ex *qp)
{
	traced->batch = calloc(traced->batch_room, sizeof(struct work));
	if (traced->batch) {
		HOOK(start)
	}
}

__attribute__((noinline)) static int take_completion(const struct queue *queue,
						     struct ibv_cq_ex *cq)
{
	struct ibv_wc wc;

	wc.wr_id = cq->wr_id;
	wc.status = cq->status;
	wc.qp_num = ibv_wc_read_qp_num(cq);
	wc.vendor_err = wc.status ? ibv_wc_read_vendor_err(cq) : 0;
	wc.opcode = wc.status ? IBV_WC_RECV : ibv_wc_read_opcode(cq);
	wc.byte_len = !wc.status && wc.opcode & IBV_WC_RECV ? ibv_wc_read_byte_len(cq) : 0;
	work_completed(queue, &wc);
	return 0;
}

static inline int polled(struct queue *queue, struct ibv_cq_ex *cq, int result)
{
	if (__builtin_expect(!result, 0))
		return RDMASCOPE_BATCHING() ? take_completion(queue, cq) : 0;
	atomic_store_explicit(&queue->emptied_ns, coarse_now_ns, memory_order_relaxed);
	return result;
}

static inline struct queue *queue_of(struct ibv_cq_ex *cq)
{
	struct queue *queue = QUEUE_SLOT(cq);

	return __builtin_expect(queue->cq == ibv_cq_ex_to_cq(cq), 1) ? queue
								     : table_find(QUEUE_KEY(cq));
}

static int hooked_start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attributes)
{
	struct queue *queue = queue_of(cq);

	return polled(queue, cq, queue->start_poll(cq, attributes));
}

static int hooked_next_poll(struct ibv_cq_ex *cq)
{
	struct queue *queue = queue_of(cq);

	return polled(queue, cq, queue->next_poll(cq));
}

void hook_extended_cq(struct queue *queue, struct ibv_cq_ex *cq)
{
	queue->start_poll = cq->start_poll;
	queue->next_poll = cq->next_poll;
	cq->start_poll = hooked_start_poll;
	cq->next_poll = hooked_next_poll;
}
