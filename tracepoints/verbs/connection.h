/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A queue pair as a connection of our tracepoints: its name, its state and its gauges.
 *
 * It becomes one only when an observer sees it post or complete work. Until then it is the `qp`
 * source's, which is right for one that the peer only reads and writes, and for one that the
 * program drives without libibverbs.
 */
#ifndef TRACEPOINTS_VERBS_CONNECTION_H
#define TRACEPOINTS_VERBS_CONNECTION_H

#include <time.h>

#include "objects.h"

/* The time of the latest tick. */
extern HIDDEN _Atomic uint64_t coarse_now_ns;

/* Makes sure of the ticks, whose thread does not outlive a fork. */
extern HIDDEN void (*on_first_use)(void);

static inline uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static inline struct work *work_at(const struct traced_qp *traced, uint32_t position)
{
	return &traced->works[position & traced->mask];
}

/* These take the queue pair's lock. The first returns false if there is no memory. */
bool qp_open(struct traced_qp *traced, const struct ibv_qp *qp, struct queue *send_queue,
	     uint32_t depth, bool signals_all);
void qp_tick(struct traced_qp *traced, unsigned int count);

/* @local may be NULL. */
void qp_modified(struct traced_qp *traced, const struct ibv_qp_attr *attributes, int mask,
		 const union ibv_gid *local);

/* The caller holds the lock for these. */
void qp_begin_use(struct traced_qp *traced);
void qp_close(struct traced_qp *traced);
void qp_forget(struct traced_qp *traced);

#endif
