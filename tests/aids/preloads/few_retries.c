// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Preloaded: Soft-RoCE takes a retry_cnt of 7 to mean "for ever", where an adapter gives up. */
#include <dlfcn.h>
#include <infiniband/verbs.h>

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
	typeof(&ibv_modify_qp) next = dlvsym(RTLD_NEXT, "ibv_modify_qp", "IBVERBS_1.1");

	if (attr_mask & IBV_QP_RETRY_CNT) {
		attr->retry_cnt = 6;
		attr->timeout = 17;
	}
	return next(qp, attr, attr_mask);
}
