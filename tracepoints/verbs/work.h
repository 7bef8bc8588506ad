/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Follows work requests from their post to their completion. Each one of the send queue is a
 * request. That queue completes in order, so the completion of one also ends those before it.
 */
#ifndef TRACEPOINTS_VERBS_WORK_H
#define TRACEPOINTS_VERBS_WORK_H

#include "connection.h"

void work_make_room(struct traced_qp *traced);

/*
 * The caller holds the lock for these two. It notes a post before it makes it, since another thread
 * can poll the completion before the post returns.
 */
static inline void work_post(struct traced_qp *traced, struct work work)
{
	if (__builtin_expect(!traced->is_used, 0))
		qp_begin_use(traced);
	if (__builtin_expect(traced->nr_posted - traced->nr_ended > traced->mask, 0))
		work_make_room(traced);
	*work_at(traced, traced->nr_posted++) = work;
	traced->unreported.posts[work.posted_ns != 0]++;
}

/* The provider has refused @count of them, from position @first on. */
void work_refused(struct traced_qp *traced, uint32_t first, uint32_t count, int err);

/*
 * Of @wc it reads the id, the status and the QP number; and the opcode and length, or the vendor's
 * error.
 */
void work_completed(const struct queue *queue, const struct ibv_wc *wc);

#endif
