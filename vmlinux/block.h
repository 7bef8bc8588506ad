/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* include/linux/blk-mq.h and scatterlist.h */
#ifndef VMLINUX_BLOCK_H
#define VMLINUX_BLOCK_H

#include "vmlinux/core.h"

#define REQ_OP_MASK 0xff
#define REQ_OP_READ 0
#define REQ_OP_WRITE 1
#define REQ_OP_FLUSH 2
#define REQ_OP_DRV_IN 34 /* and up: commands that are passed through */

#define BLK_STS_IOERR 10

struct blk_mq_hw_ctx {
	void *driver_data;
} CORE;

/* The driver's own part lies directly behind it. */
struct request {
	struct blk_mq_hw_ctx *mq_hctx; /* NULL once it is freed */
	__u32 cmd_flags;
	__u64 start_time_ns; /* 0 if the queue keeps no statistics */
} CORE;

struct blk_mq_queue_data {
	struct request *rq;
} CORE;

#define SG_CHAIN 0x1UL
#define SG_FLAGS 0x3UL

struct scatterlist {
	unsigned long page_link;
	unsigned int length;
	__u64 dma_address;
	unsigned int dma_length; /* only with CONFIG_NEED_SG_DMA_LENGTH */
} CORE;

#endif
