/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* drivers/infiniband/ulp/rtrs/rtrs-pri.h and rtrs-clt.h, since paths ceased to be called sessions
 */
#ifndef VMLINUX_RTRS_H
#define VMLINUX_RTRS_H

#include "vmlinux/rdma.h"

enum rtrs_clt_state { RTRS_CLT_RECONNECTING = 2, RTRS_CLT_CONNECTED };
enum dma_data_direction { DMA_TO_DEVICE = 1 };

struct rtrs_con {
	struct rtrs_path *path;
	struct rdma_cm_id *cm_id;
} CORE;

struct rtrs_clt_con {
	struct rtrs_con c;
} CORE;

struct rtrs_path {
	struct __kernel_sockaddr_storage dst_addr, src_addr;
	char sessname[255];
	struct rtrs_con **con;
	unsigned int recon_cnt; /* attempts to connect, the first included */
} CORE;

/* It begins with its rtrs_path, so the two have one address. */
struct rtrs_clt_path {
	struct rtrs_path s;
	enum rtrs_clt_state state;
	struct kobject {
		const char *name;
	} CORE kobj;
	__u8 hca_port; /* these two are unset until the first connection */
	char hca_name[64];
} CORE;

struct rtrs_iu {
	struct ib_cqe cqe;
	enum dma_data_direction direction;
} CORE;

struct rtrs_clt_io_req {
	unsigned int sg_cnt, data_len;
	bool in_use;
	struct rtrs_clt_con *con;
} CORE;

#endif
