// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "work.h"

#include <errno.h>
#include <stdlib.h>

#define MAX_WORKS 65536

/* A program that has not looked for this long was not waiting. */
#define LOOKED_AWAY_NS 1000000000ULL

void work_refused(struct pair *pair, uint32_t first, uint32_t count, int err)
{
	for (uint32_t at = first; at != first + count; at++)
		*work_at(pair, at) = (struct work){ .opcode = WORK_REFUSED };
	while (pair->nr_posted != pair->nr_ended &&
	       work_at(pair, pair->nr_posted - 1)->opcode == WORK_REFUSED)
		pair->nr_posted--;
	if (pair->is_used)
		RDMASCOPE_TRACE(post_refused, &pair->conn, .status = err < 0 ? -err : err);
}

/* Returns false for one that was posted before we looked, or that is a Receive's. */
static bool find_work(const struct pair *pair, const struct ibv_wc *wc, uint32_t *position)
{
	for (*position = pair->nr_ended; *position != pair->nr_posted; ++*position) {
		const struct work *work = work_at(pair, *position);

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
	return (queue->has_channel || now < looked_ns + LOOKED_AWAY_NS ? now : looked_ns) -
	       work->posted_ns;
}

static enum rdmascope_op op_of(const struct work *work)
{
	if (work->opcode == RDMASCOPE_OPCODE_read)
		return RDMASCOPE_OP_read;
	return work->opcode == RDMASCOPE_OPCODE_write ? RDMASCOPE_OP_write : RDMASCOPE_OP_other;
}

/* One that was not signalled takes the time of the one whose completion tells of it. */
static void end_work_through(struct pair *pair, uint32_t last, int err)
{
	uint64_t now = now_ns(), ns = duration_of(work_at(pair, last), pair->send_queue, now);
	uint64_t busy_ns = ns < now - pair->last_ended_ns ? ns : now - pair->last_ended_ns;

	pair->last_ended_ns = now;
	while (pair->nr_ended != last + 1) {
		const struct work *work = work_at(pair, pair->nr_ended++);
		int status = pair->nr_ended == last + 1 ? err : 0;

		/* What the program flushes itself has not failed, and was not done either. */
		if (work->opcode == WORK_REFUSED || (status && !pair->has_failed))
			continue;
		if (work->opcode == RDMASCOPE_OPCODE_send && !status)
			pair->untold.message_bytes[RDMASCOPE_OPCODE_send] += work->bytes;
		RDMASCOPE_TRACE_REQUEST(&pair->conn, .stage_ns[RDMASCOPE_STAGE_remote] = ns,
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
void work_make_room(struct pair *pair)
{
	uint32_t mask = 2 * pair->mask + 1;
	struct work *works = mask < MAX_WORKS || mask < 2 * pair->batch_room
				     ? calloc(mask + 1, sizeof(*works))
				     : NULL;

	if (!works) {
		end_work_through(pair, pair->nr_ended, 0);
		return;
	}
	for (uint32_t at = pair->nr_ended; at != pair->nr_posted; at++)
		works[at & mask] = *work_at(pair, at);
	free(pair->works);
	pair->works = works;
	pair->mask = mask;
}

/* A flush is the first that we hear of it, if the adapter has refused something of the peer's. */
static void note_failure(struct pair *pair, const struct ibv_wc *wc)
{
	bool is_flush = wc->status == IBV_WC_WR_FLUSH_ERR;

	if (pair->has_failed || (is_flush && pair->is_stopped))
		return;
	pair->has_failed = true;
	rdmascope_conn_set_up(&pair->conn, false);
	/* It prompts the observer to ask the kernel's side for a cause. */
	RDMASCOPE_TRACE(queue_pair, &pair->conn, .qp_number = pair->number);
	if (is_flush)
		RDMASCOPE_TRACE(disconnect, &pair->conn, .status = ECONNRESET);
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
static void take_completion(struct pair *pair, const struct queue *queue, const struct ibv_wc *wc)
{
	bool may_be_sent = queue == pair->send_queue && (wc->status || !(wc->opcode & IBV_WC_RECV));
	uint32_t position;
	bool is_known = may_be_sent && find_work(pair, wc, &position);
	uint8_t opcode = is_known ? work_at(pair, position)->opcode : opcode_of(wc);

	if (!pair->is_used)
		pair_begin_use(pair);
	if (wc->status)
		note_failure(pair, wc);
	else if (opcode == RDMASCOPE_OPCODE_recv && wc->opcode != IBV_WC_RECV_RDMA_WITH_IMM)
		pair->untold.message_bytes[RDMASCOPE_OPCODE_recv] += wc->byte_len;
	RDMASCOPE_TRACE(wc, &pair->conn, .opcode = opcode, .status = wc->status,
			.vendor_err = wc->status ? wc->vendor_err : 0);
	if (is_known)
		end_work_through(pair, position,
				 !wc->status			     ? 0
				 : wc->status == IBV_WC_WR_FLUSH_ERR ? ECONNRESET
								     : EIO);
}

void work_completed(const struct queue *queue, const struct ibv_wc *wc)
{
	uint64_t key = pair_key(queue->device_number, wc->qp_num);
	struct pair *pair = table_find(key);

	if (!pair)
		return;
	lock_take(&pair->lock);
	if (pair->key == key)
		take_completion(pair, queue, wc);
	lock_give(&pair->lock);
}
