/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* drivers/infiniband/ulp/rtrs/rtrs-pri.h and rtrs-clt.h, since paths ceased to be called sessions
 */
#ifndef VMLINUX_RTRS_H
#define VMLINUX_RTRS_H

#include "vmlinux/block.h"
#include "vmlinux/rdma.h"

enum rtrs_clt_state {
	RTRS_CLT_CONNECTING,
	RTRS_CLT_CONNECTING_ERR,
	RTRS_CLT_RECONNECTING,
	RTRS_CLT_CONNECTED,
	RTRS_CLT_CLOSING,
	RTRS_CLT_CLOSED,
	RTRS_CLT_DEAD,
};
enum dma_data_direction { DMA_TO_DEVICE = 1 };

struct rtrs_con {
	struct rtrs_path *path;
	struct rdma_cm_id *cm_id;
} CORE;

struct rtrs_clt_con {
	struct rtrs_con c;
} CORE;

struct rtrs_ib_dev {
	struct ib_device *ib_dev;
} CORE;

struct rtrs_path {
	struct rtrs_ib_dev *dev;
	struct __kernel_sockaddr_storage dst_addr, src_addr;
	char sessname[255];
	struct rtrs_con **con;
	unsigned int recon_cnt; /* attempts to connect, the first included */
} CORE;

/* drivers/block/rnbd/rnbd-clt.h */
struct rnbd_clt_session {
	struct blk_mq_tag_set tag_set;
} CORE;

struct rtrs_clt_sess {
	unsigned int max_reconnect_attempts;
	void *priv; /* the rnbd_clt_session */
} CORE;

/* It begins with its rtrs_path, so the two have one address. */
struct rtrs_clt_path {
	struct rtrs_path s;
	struct rtrs_clt_sess *clt;
	struct rtrs_clt_io_req *reqs;
	unsigned long queue_depth;
	unsigned int reconnect_attempts;
	enum rtrs_clt_state state;
	struct kobject kobj;
	__u8 hca_port; /* these two are unset until the first connection */
	char hca_name[64];
} CORE;

struct rtrs_iu {
	struct ib_cqe cqe;
	enum dma_data_direction direction;
} CORE;

struct rtrs_clt_io_req {
	unsigned int sg_cnt;
	void *priv; /* the rnbd_iu, which for I/O lies directly behind its request */
	bool in_use;
	struct rtrs_clt_con *con;
} CORE;

#endif
