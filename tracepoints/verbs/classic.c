// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* ibv_post_send() and ibv_poll_cq(), which call through the context. */
#include "hooks.h"
#include "work.h"

static enum rdmascope_opcode opcode_of(const struct ibv_send_wr *request)
{
	switch (request->opcode) {
	case IBV_WR_RDMA_WRITE:
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		return RDMASCOPE_OPCODE_write;
	case IBV_WR_RDMA_READ:
		return RDMASCOPE_OPCODE_read;
	case IBV_WR_BIND_MW:
		return RDMASCOPE_OPCODE_reg;
	case IBV_WR_LOCAL_INV:
		return RDMASCOPE_OPCODE_inv;
	default:
		return RDMASCOPE_OPCODE_send;
	}
}

/* A provider reads no list for those two, so the program need not have set one. */
static uint32_t bytes_of(const struct ibv_send_wr *request, enum rdmascope_opcode opcode)
{
	uint32_t bytes = 0;

	if (opcode != RDMASCOPE_OPCODE_reg && opcode != RDMASCOPE_OPCODE_inv)
		for (int i = 0; i < request->num_sge; i++)
			bytes += request->sg_list[i].length;
	return bytes;
}

/* Returns the position of the first. */
static uint32_t record_posts(struct traced_qp *traced, const struct ibv_send_wr *request)
{
	uint64_t now = 0;
	uint32_t first;

	lock_take(&traced->lock);
	for (first = traced->nr_posted; request; request = request->next) {
		bool is_signaled = request->send_flags & IBV_SEND_SIGNALED || traced->signals_all;
		enum rdmascope_opcode opcode = opcode_of(request);

		if (is_signaled && !now)
			now = now_ns();
		work_post(traced, (struct work){ .id = request->wr_id,
						 .posted_ns = is_signaled ? now : 0,
						 .bytes = bytes_of(request, opcode),
						 .opcode = opcode });
	}
	lock_give(&traced->lock);
	return first;
}

/* Some providers name no request if the queue pair itself is at fault. */
__attribute__((cold)) static void note_refusal(struct traced_qp *traced, uint32_t first,
					       const struct ibv_send_wr *request,
					       const struct ibv_send_wr *refused, int err)
{
	uint32_t count = 0, taken = 0;

	for (; request; request = request->next, count++)
		taken = request == refused ? count : taken;
	lock_take(&traced->lock);
	work_refused(traced, first + taken, count - taken, err);
	lock_give(&traced->lock);
}

/* Out of line, or the path on which nobody observes would save registers. */
__attribute__((noinline)) static int post_observed(struct ibv_qp *qp, struct ibv_send_wr *first,
						   struct ibv_send_wr **refused,
						   const struct device *device)
{
	struct traced_qp *traced = qp_of(qp);
	uint32_t position;
	bool takes_turns;
	int err;

	if (!traced)
		return device->post_send(qp, first, refused);
	/* Extended verbs take that lock inside the provider's. Here it would be outside. */
	takes_turns = !traced->provider.wr_start;
	if (takes_turns)
		lock_take(&traced->post_lock);
	position = record_posts(traced, first);
	err = device->post_send(qp, first, refused);
	if (err)
		note_refusal(traced, position, first, refused ? *refused : NULL, err);
	if (takes_turns)
		lock_give(&traced->post_lock);
	return err;
}

int hooked_post_send(struct ibv_qp *qp, struct ibv_send_wr *first, struct ibv_send_wr **refused)
{
	const struct device *device = table_find(DEVICE_KEY(qp->context));

	if (RDMASCOPE_BATCHING())
		return post_observed(qp, first, refused, device);
	return device->post_send(qp, first, refused);
}

__attribute__((noinline)) static int take_completions(struct queue *queue,
						      const struct ibv_wc *completions, int count)
{
	for (int i = 0; RDMASCOPE_BATCHING() && i < count; i++)
		work_completed(queue, &completions[i]);
	return count;
}

static inline int poll_queue(struct ibv_cq *cq, int wanted, struct ibv_wc *completions,
			     struct queue *queue)
{
	int count = queue->poll_cq(cq, wanted, completions);

	if (__builtin_expect(count, 0))
		return take_completions(queue, completions, count);
	atomic_store_explicit(&queue->emptied_ns, coarse_now_ns, memory_order_relaxed);
	return count;
}

__attribute__((noinline)) static int poll_without_slot(struct ibv_cq *cq, int wanted,
						       struct ibv_wc *completions)
{
	struct queue *queue = table_find(QUEUE_KEY(cq));
	const struct device *device;

	if (queue && queue->context == cq->context)
		return poll_queue(cq, wanted, completions, queue);
	device = table_find(DEVICE_KEY(cq->context));
	return device->poll_cq(cq, wanted, completions);
}

/* The context tells a queue that the program has destroyed unseen from the next at that address. */
int hooked_poll_cq(struct ibv_cq *cq, int wanted, struct ibv_wc *completions)
{
	struct queue *queue = QUEUE_SLOT(cq);

	if (__builtin_expect(queue->cq != cq || queue->context != cq->context, 0))
		return poll_without_slot(cq, wanted, completions);
	return poll_queue(cq, wanted, completions, queue);
}
