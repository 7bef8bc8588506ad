// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "work.h"

#include <errno.h>
#include <stdlib.h>

#define MAX_WORKS 65536

/* A program that has not looked for this long was not waiting. */
#define LOOKED_AWAY_NS 1000000000ULL

void work_refused(struct traced_qp *traced, uint32_t first, uint32_t count, int err)
{
	for (uint32_t at = first; at != first + count; at++)
		*work_at(traced, at) = (struct work){ .opcode = WORK_REFUSED };
	while (traced->nr_posted != traced->nr_ended &&
	       work_at(traced, traced->nr_posted - 1)->opcode == WORK_REFUSED)
		traced->nr_posted--;
	if (traced->is_used)
		RDMASCOPE_TRACE(post_refused, &traced->conn, .status = err < 0 ? -err : err);
}

/* Returns false for one that was posted before we looked, or that is a Receive's. */
static bool find_work(const struct traced_qp *traced, const struct ibv_wc *wc, uint32_t *position)
{
	for (*position = traced->nr_ended; *position != traced->nr_posted; ++*position) {
		const struct work *work = work_at(traced, *position);

		/* One that fails completes whether or not it is signalled. */
		if (work->id == wc->wr_id && work->opcode != WORK_REFUSED &&
		    (work->posted_ns || wc->status))
			return true;
	}
	return false;
}

/* If the program looked away, all that we know is that it took until the program last looked. */
static uint64_t duration_of(const struct work *work, const struct queue *queue, uint64_t now)
{
	uint64_t looked_ns = queue->emptied_ns;

	if (!work->posted_ns)
		return 0;
	looked_ns = looked_ns > work->posted_ns ? looked_ns : work->posted_ns;
	return (now < looked_ns + LOOKED_AWAY_NS ? now : looked_ns) - work->posted_ns;
}

static enum rdmascope_op op_of(const struct work *work)
{
	if (work->opcode == RDMASCOPE_OPCODE_read)
		return RDMASCOPE_OP_read;
	return work->opcode == RDMASCOPE_OPCODE_write ? RDMASCOPE_OP_write : RDMASCOPE_OP_other;
}

/* One that was not signalled takes the time of the one whose completion tells of it. */
static void end_work_through(struct traced_qp *traced, uint32_t last, int err)
{
	uint64_t now = now_ns(), ns = duration_of(work_at(traced, last), traced->send_queue, now);
	uint64_t busy_ns = ns < now - traced->last_ended_ns ? ns : now - traced->last_ended_ns;

	traced->last_ended_ns = now;
	while (traced->nr_ended != last + 1) {
		const struct work *work = work_at(traced, traced->nr_ended++);
		int status = traced->nr_ended == last + 1 ? err : 0;

		/* What the program flushes itself has not failed, and was not done either. */
		if (work->opcode == WORK_REFUSED || (status && !traced->has_failed))
			continue;
		if (work->opcode == RDMASCOPE_OPCODE_send && !status)
			traced->unreported.message_bytes[RDMASCOPE_OPCODE_send] += work->bytes;
		RDMASCOPE_TRACE_REQUEST(&traced->conn, .stage_ns[RDMASCOPE_STAGE_remote] = ns,
					.bytes =
						op_of(work) == RDMASCOPE_OP_other ? 0 : work->bytes,
					.status = status, .op = op_of(work), .explained = true,
					.busy_ns = busy_ns < UINT32_MAX ? busy_ns : UINT32_MAX);
		busy_ns = 0;
	}
}

/*
 * A provider may free a place in its send queue before the program has polled the completion, so
 * that queue's depth is no bound. But what lies further back than its depth has been done.
 */
void work_make_room(struct traced_qp *traced)
{
	uint32_t mask = 2 * traced->mask + 1;
	struct work *works = mask < MAX_WORKS || mask < 2 * traced->batch_room
				     ? calloc(mask + 1, sizeof(*works))
				     : NULL;

	if (!works) {
		end_work_through(traced, traced->nr_ended, 0);
		return;
	}
	for (uint32_t at = traced->nr_ended; at != traced->nr_posted; at++)
		works[at & mask] = *work_at(traced, at);
	free(traced->works);
	traced->works = works;
	traced->mask = mask;
}

/* A flush is the first that we hear of it, if the adapter has refused something of the peer's. */
static void record_failure(struct traced_qp *traced, const struct ibv_wc *wc)
{
	bool is_flush = wc->status == IBV_WC_WR_FLUSH_ERR;

	if (traced->has_failed || (is_flush && traced->is_stopped))
		return;
	traced->has_failed = true;
	rdmascope_conn_set_up(&traced->conn, false);
	/* It prompts the observer to ask the kernel's side for a cause. */
	RDMASCOPE_TRACE(queue_pair, &traced->conn, .qp_number = traced->number);
	if (is_flush)
		RDMASCOPE_TRACE(disconnect, &traced->conn, .status = ECONNRESET);
}

static enum rdmascope_opcode opcode_of(const struct ibv_wc *wc)
{
	if (wc->status || wc->opcode & IBV_WC_RECV)
		return RDMASCOPE_OPCODE_recv;
	if (wc->opcode == IBV_WC_RDMA_READ)
		return RDMASCOPE_OPCODE_read;
	return wc->opcode == IBV_WC_RDMA_WRITE ? RDMASCOPE_OPCODE_write : RDMASCOPE_OPCODE_send;
}

/* A failed completion has no opcode, so only its id tells from which queue it is. */
static void take_completion(struct traced_qp *traced, const struct queue *queue,
			    const struct ibv_wc *wc)
{
	bool may_be_sent =
		queue == traced->send_queue && (wc->status || !(wc->opcode & IBV_WC_RECV));
	uint32_t position;
	bool is_known = may_be_sent && find_work(traced, wc, &position);
	uint8_t opcode = is_known ? work_at(traced, position)->opcode : opcode_of(wc);

	if (!traced->is_used)
		qp_begin_use(traced);
	if (wc->status)
		record_failure(traced, wc);
	else if (opcode == RDMASCOPE_OPCODE_recv && wc->opcode != IBV_WC_RECV_RDMA_WITH_IMM &&
		 wc->byte_len > traced->header_bytes)
		traced->unreported.message_bytes[RDMASCOPE_OPCODE_recv] +=
			wc->byte_len - traced->header_bytes;
	RDMASCOPE_TRACE(wc, &traced->conn, .opcode = opcode, .status = wc->status,
			.vendor_err = wc->status ? wc->vendor_err : 0);
	if (is_known)
		end_work_through(traced, position,
				 !wc->status			     ? 0
				 : wc->status == IBV_WC_WR_FLUSH_ERR ? ECONNRESET
								     : EIO);
}

void work_completed(const struct queue *queue, const struct ibv_wc *wc)
{
	uint64_t key = qp_key(queue->device_number, wc->qp_num);
	struct traced_qp *traced = table_find(key);

	if (!traced)
		return;
	lock_take(&traced->lock);
	if (traced->key == key)
		take_completion(traced, queue, wc);
	lock_give(&traced->lock);
}
