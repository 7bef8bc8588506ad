/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What we put in place of a provider's functions for posting and polling. */
#ifndef TRACEPOINTS_VERBS_HOOKS_H
#define TRACEPOINTS_VERBS_HOOKS_H

#include "objects.h"

int hooked_post_send(struct ibv_qp *qp, struct ibv_send_wr *first, struct ibv_send_wr **refused);
int hooked_poll_cq(struct ibv_cq *cq, int wanted, struct ibv_wc *completions);

void hook_extended_cq(struct queue *queue, struct ibv_cq_ex *cq);
void hook_extended_qp(struct traced_qp *traced, struct ibv_qp_ex *qp);

/* Before ibv_modify_qp(), in which a provider may change its functions. */
void unhook_builders(struct traced_qp *traced, struct ibv_qp_ex *qp);

#endif
