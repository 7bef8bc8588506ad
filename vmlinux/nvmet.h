/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* drivers/nvme/target/nvmet.h and rdma.c, and include/linux/nvme.h */
#ifndef VMLINUX_NVMET_H
#define VMLINUX_NVMET_H

#include "vmlinux/block.h"
#include "vmlinux/rdma.h"

/* Of the register CC. */
#define NVME_CC_ENABLE 0x1
#define NVME_CC_SHUTDOWN 0xc000

#define NVME_FABRICS_COMMAND 0x7f
#define NVME_ASYNC_EVENT_REQUEST 0x0c

enum nvmet_rdma_queue_state { NVMET_RDMA_Q_LIVE = 1 };

struct nvmet_subsys {
	char *subsysnqn;
} CORE;

struct nvmet_ctrl {
	struct nvmet_subsys *subsys;
	struct kref ref;
	__u32 cc;
	bool reset_tbkas; /* there has been traffic since the keep-alive timer last ran */
	struct delayed_work {
		struct work_struct work;
	} CORE ka_work;
	char hostnqn[256];
} CORE;

struct nvmet_sq {
	struct nvmet_ctrl *ctrl; /* from its Connect command until it is taken apart */
	__u16 qid;		 /* 0 is the admin queue */
} CORE;

struct nvme_completion {
	__le16 status; /* above the phase bit */
} CORE;

struct nvme_command {
	struct nvme_common_command {
		__u8 opcode;
		__u32 nsid;
	} CORE common;
} CORE;

struct nvmet_req {
	struct nvme_command *cmd;
	struct nvme_completion *cqe;
	struct nvmet_sq *sq;
	unsigned long transfer_len;
} CORE;

struct nvmet_rdma_rsp {
	struct nvmet_rdma_queue *queue;
	struct nvmet_req req;
	int tag; /* negative if it is none of its queue's */
} CORE;

struct nvmet_rdma_queue {
	struct rdma_cm_id *cm_id;
	enum nvmet_rdma_queue_state state;
	struct nvmet_sq nvme_sq;
	struct nvmet_rdma_rsp *rsps;
	struct sbitmap rsp_tags; /* since 6.13, and in the stable series */
	struct work_struct release_work;
} CORE;

#endif
