/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* drivers/nvme/host/nvme.h, fabrics.h and rdma.c */
#ifndef VMLINUX_NVME_H
#define VMLINUX_NVME_H

#include "vmlinux/rdma.h"

#define NVME_RDMA_Q_LIVE (1UL << 1)

enum nvme_ctrl_state { NVME_CTRL_LIVE = 1 };

struct device {
	void *driver_data;
} CORE;

struct nvme_ctrl_ops {
	const char *name;
} CORE;

struct nvmf_ctrl_options {
	char *subsysnqn;
} CORE;

struct nvme_ctrl {
	enum nvme_ctrl_state state;
	const struct nvme_ctrl_ops *ops;
	int instance;
	struct nvmf_ctrl_options *opts;
} CORE;

struct nvme_rdma_queue {
	struct nvme_rdma_ctrl *ctrl;
	unsigned long flags;
	struct rdma_cm_id *cm_id;
} CORE;

struct nvme_rdma_ctrl {
	struct nvme_rdma_queue *queues;
	struct work_struct {
		atomic_long_t data;
	} CORE err_work;
	struct __kernel_sockaddr_storage addr, src_addr; /* the second is set by host_traddr */
	struct nvme_ctrl ctrl;
} CORE;

struct nvme_rdma_request {
	struct nvme_rdma_qe {
		void *data;
	} CORE sqe;
	struct nvme_rdma_queue *queue;
	struct nvme_rdma_sgl {
		int nents;
	} CORE data_sgl;
} CORE;

#endif
