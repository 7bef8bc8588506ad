/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* include/rdma/ib_verbs.h and rdma_cm.h */
#ifndef VMLINUX_RDMA_H
#define VMLINUX_RDMA_H

#include "vmlinux/core.h"

#define IB_SEND_SIGNALED 0x2

struct __kernel_sockaddr_storage {
	unsigned short ss_family;
} CORE;

struct ib_device {
	char name[64];
} CORE;

struct ib_cq {
	void *cq_context;
} CORE;

struct ib_qp {
	struct ib_cq *send_cq;
	void *qp_context;
} CORE;

/* An int would not relocate against an enum. */
enum ib_wc_status { IB_WC_SUCCESS };

/* On failure the opcode is not valid, so each program knows its own. */
struct ib_wc {
	enum ib_wc_status status;
	__u32 vendor_err;
	struct ib_qp *qp;
} CORE;

struct ib_send_wr {
	int send_flags;
} CORE;

struct rdma_cm_id {
	struct ib_device *device;
	void *context;
	struct rdma_route {
		struct rdma_addr {
			struct __kernel_sockaddr_storage src_addr, dst_addr;
		} CORE addr;
	} CORE route;
	__u32 port_num;
} CORE;

#endif
