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
	__le16 sq_head; /* 0 while its command is served, and once in each round of the queue */
	__le16 status;	/* above the phase bit */
} CORE;

struct nvme_command {
	struct nvme_common_command {
		__u8 opcode;
		__u32 nsid;
	} CORE common;
} CORE;

#define NVMF_TRTYPE_RDMA 1

struct nvmet_fabrics_ops {
	unsigned int type;
} CORE;

struct nvmet_req {
	const struct nvmet_fabrics_ops *ops;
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

/* These two are as on the wire. */
struct wire_command {
	__u8 opcode, flags;
	__u16 id;
	__u32 nsid;
	__u64 others[3];
	__u32 length; /* of a keyed SGL, only the low three bytes */
	__u8 key[3], sgl_type;
};

struct wire_completion {
	__u64 result;
	__u16 sq_head, sq_id, command_id, status;
};

#define SGL_KEYED 0x40 /* RDMA's alone. The low half of the byte is its subtype. */
#define SGL_IN_CAPSULE 0x01

/* How struct nvmet_req begins, in Linux and in OFED. */
struct nvmet_req_start {
	__u64 cmd, cqe, sq;
};

#endif
