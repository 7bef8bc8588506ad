/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* include/linux/blk-mq.h, blk_types.h, sbitmap.h and scatterlist.h */
#ifndef VMLINUX_BLOCK_H
#define VMLINUX_BLOCK_H

#include "vmlinux/core.h"

#define REQ_OP_MASK 0xff

enum req_op {
	REQ_OP_READ,
	REQ_OP_WRITE,
	REQ_OP_FLUSH,
	REQ_OP_DISCARD,
	REQ_OP_SECURE_ERASE = 5,
	REQ_OP_ZONE_APPEND = 7,
	REQ_OP_WRITE_ZEROES = 9,
	REQ_OP_DRV_IN = 34, /* and up: commands that are passed through */
};

#define BLK_STS_IOERR 10
#define BLK_STS_ZONE_RESOURCE 14 /* until 6.9 */
#define BLK_STS_INVAL 19

enum mq_rq_state { MQ_RQ_IN_FLIGHT = 1 };

struct block_device {
	struct gendisk *bd_disk;
	struct device bd_device;
	__u64 bd_start_sect;
	__u32 bd_dev;
	atomic_t bd_openers; /* of the whole disk, also while only a partition is open */
} CORE;

struct gendisk {
	char disk_name[32];
	struct request_queue *queue;
	void *private_data;
	struct block_device *part0;
	__u64 diskseq; /* no other disk gets it, whereas addresses and names are used again */
} CORE;

struct blkcg {
	struct cgroup_subsys_state {
		struct cgroup *cgroup;
	} CORE css;
} CORE;

struct blkcg_gq {
	struct blkcg *blkcg;
} CORE;

struct bio_vec {
	struct page *bv_page;
} CORE;

enum req_flag_bits { __REQ_FUA = 17, __REQ_PREFLUSH };

struct bio {
	struct bio *bi_next;
	struct block_device *bi_bdev;
	__u32 bi_opf;
	__u8 bi_status;
	struct bvec_iter {
		__u64 bi_sector;
		unsigned int bi_size, bi_idx;
	} CORE bi_iter;
	struct bio_vec *bi_io_vec;
	struct blkcg_gq *bi_blkg; /* with CONFIG_BLK_CGROUP */
	void *bi_private;	  /* of a piece that was split off, the bio that it came from */
	struct bio_issue {
		__u64 value;
	} CORE bi_issue; /* with CONFIG_BLK_CGROUP, until 6.17 */
} CORE;

#define BIO_ISSUE_TIME_MASK ((1ULL << 51) - 1)

/* A bit is in use if it is set in `word`, and not in `cleared`. */
struct sbitmap_word {
	unsigned long word, cleared;
} CORE;

struct sbitmap {
	unsigned int depth;
	unsigned int shift; /* each word has 2^shift bits */
	unsigned int map_nr;
	struct sbitmap_word *map;
} CORE;

struct sbitmap_queue {
	struct sbitmap sb;
} CORE;

struct blk_mq_tags {
	unsigned int nr_reserved_tags;
	struct sbitmap_queue bitmap_tags;
	struct sbitmap_queue __bitmap_tags; /* until 5.15, when bitmap_tags pointed here */
	struct request **static_rqs;
} CORE;

struct blk_mq_tag_set {
	unsigned int nr_hw_queues;
	struct blk_mq_tags **tags;
	struct list_head tag_list; /* of request_queue */
} CORE;

struct blk_mq_hw_ctx {
	struct request_queue *queue;
	void *driver_data;
	struct blk_mq_tags *tags, *sched_tags;
} CORE;

struct request_queue {
	void *elevator;
	struct gendisk *disk;
	unsigned int nr_hw_queues;
	struct xarray hctx_table; /* from 5.18 to 6.18; otherwise the next */
	struct blk_mq_hw_ctx **queue_hw_ctx;
	struct blk_mq_tag_set *tag_set;
	struct list_head tag_set_list;
	unsigned int required_elevator_features; /* it went with BLK_STS_ZONE_RESOURCE, in 6.10 */
} CORE;

/* The driver's own part lies directly behind it. */
struct request {
	struct request_queue *q;
	struct blk_mq_hw_ctx *mq_hctx; /* NULL once it is freed */
	__u32 cmd_flags;
	int tag, internal_tag;	 /* the driver's, and the scheduler's */
	unsigned int __data_len; /* still to be completed */
	struct bio *bio, *biotail;
	struct block_device *part; /* NULL unless statistics are kept of it */
	__u64 start_time_ns;
	enum mq_rq_state state;
	void *end_io_data;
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
