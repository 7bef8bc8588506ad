/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* drivers/nvme/host/nvme.h, fabrics.h and rdma.c */
#ifndef VMLINUX_NVME_H
#define VMLINUX_NVME_H

#include "vmlinux/block.h"
#include "vmlinux/rdma.h"

enum nvme_rdma_queue_flags { NVME_RDMA_Q_LIVE = 1 };
enum nvme_ctrl_state { NVME_CTRL_LIVE = 1, NVME_CTRL_RESETTING, NVME_CTRL_CONNECTING };
enum nvme_ana_state { NVME_ANA_OPTIMIZED = 1, NVME_ANA_NONOPTIMIZED };

struct nvme_ctrl_ops {
	const char *name;
} CORE;

struct nvmf_ctrl_options {
	char *subsysnqn;
	int reconnect_delay; /* in seconds */
} CORE;

struct nvme_ctrl {
	enum nvme_ctrl_state state;
	const struct nvme_ctrl_ops *ops;
	int instance;
	struct nvmf_ctrl_options *opts;
	int nr_reconnects; /* attempts since it went down */
	struct list_head namespaces;
} CORE;

/* The disk that people use, above its paths. */
struct nvme_ns_head {
	struct list_head list; /* of nvme_ns */
	struct bio_list {
		struct bio *head;
	} CORE requeue_list; /* with CONFIG_NVME_MULTIPATH */
} CORE;

/* A namespace as one controller reaches it: a path. */
struct nvme_ns {
	struct list_head list, siblings;
	struct nvme_ctrl *ctrl;
	struct nvme_ns_head *head;
	enum nvme_ana_state ana_state; /* with CONFIG_NVME_MULTIPATH */
} CORE;

struct nvme_ana_group_desc {
	__u32 nnsids;
	__u8 state;
} CORE;

struct nvme_rdma_queue {
	struct nvme_rdma_ctrl *ctrl;
	unsigned long flags;
	struct rdma_cm_id *cm_id;
} CORE;

struct nvme_rdma_ctrl {
	struct nvme_rdma_queue *queues;
	struct blk_mq_tag_set tag_set, admin_tag_set;
	struct list_head list; /* empty until the first connect has succeeded */
	struct work_struct err_work;
	struct __kernel_sockaddr_storage addr, src_addr; /* the second is set by host_traddr */
	struct nvme_ctrl ctrl;
} CORE;

struct nvme_rdma_request {
	struct nvme_rdma_qe {
		struct ib_cqe cqe;
	} CORE sqe;
	struct nvme_rdma_queue *queue;
	struct nvme_rdma_sgl {
		int nents;
	} CORE data_sgl;
} CORE;

#endif
