/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* More of include/rdma/ib_verbs.h, and drivers/infiniband/core/cma_priv.h */
#ifndef VMLINUX_QUEUE_PAIRS_H
#define VMLINUX_QUEUE_PAIRS_H

#include "vmlinux/rdma.h"
#include "vmlinux/task.h"

#define IB_QP_STATE (1 << 0)
#define IB_QP_AV (1 << 7)
#define IB_AH_GRH 1
#define RLIMIT_MEMLOCK 8

enum ib_qp_state { IB_QPS_RESET };
enum ib_event_type { IB_EVENT_CQ_ERR };

struct rdma_ah_attr {
	struct ib_global_route {
		union ib_gid dgid;
	} CORE grh;
	__u32 port_num;
	__u8 ah_flags;
	struct ib_ah_attr {
		__u16 dlid;
	} CORE ib;
} CORE;

struct ib_qp_attr {
	enum ib_qp_state qp_state;
	__u32 rq_psn, sq_psn;
	struct rdma_ah_attr ah_attr;
} CORE;

struct ib_event {
	struct ib_device *device;
	union {
		struct ib_cq *cq;
		struct ib_qp *qp;
	} CORE element;
	enum ib_event_type event;
} CORE;

/* It begins with its rdma_cm_id, so the two have one address. */
struct rdma_id_private {
	struct rdma_cm_id id;
	void *bind_list; /* NULL in one that a listener has spawned */
	__u32 qp_num;
	struct rdma_restrack_entry res;
} CORE;

#endif
