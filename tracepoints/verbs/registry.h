/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Adds and removes our records, and ticks the queue pairs from a thread of its own. */
#ifndef TRACEPOINTS_VERBS_REGISTRY_H
#define TRACEPOINTS_VERBS_REGISTRY_H

#include "objects.h"

/* For the table, the lists and the spares. A queue pair's lock may be taken inside it. */
extern HIDDEN pthread_mutex_t registry_lock;

/* Once, before the rest. */
void registry_begin(void);

/* These return NULL if there is no memory, and the program then goes on unobserved. */
struct queue *queue_add(const struct ibv_cq *cq, const struct device *device);
struct traced_qp *qp_add(const struct ibv_qp *qp, struct queue *send_queue, uint32_t depth,
			 bool signals_all);

/* After the object has been destroyed, so that only its address is left. */
void queue_remove(struct queue *queue, const struct ibv_cq *cq);
void qp_remove(struct traced_qp *traced, const struct ibv_qp *qp);

#endif
