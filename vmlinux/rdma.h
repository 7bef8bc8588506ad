/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* include/rdma/ib_verbs.h and rdma_cm.h */
#ifndef VMLINUX_RDMA_H
#define VMLINUX_RDMA_H

#include "vmlinux/core.h"

enum ib_send_flags { IB_SEND_SIGNALED = 1 << 1 };

struct __kernel_sockaddr_storage {
	unsigned short ss_family;
} CORE;

enum netdev_cmd { NETDEV_BONDING_FAILOVER = 13 };

struct netdev_notifier_info {
	struct net_device *dev;
} CORE;

struct ib_port_data {
	struct net_device *netdev;
} CORE;

struct ib_device {
	struct ib_port_data *port_data; /* by the port's number */
	char name[64];
} CORE;

enum ib_poll_context { IB_POLL_DIRECT = 3 };
enum ib_qp_type { IB_QPT_UD = 4 };

struct ib_cq {
	struct ib_device *device;
	void *comp_handler;
	enum ib_poll_context poll_ctx;
	struct ib_wc *wc; /* where the core polls into, if it does */
	void *cq_context;
} CORE;

union ib_gid {
	__u8 raw[16];
} CORE;

struct ib_gid_attr {
	struct net_device *ndev;
	struct ib_device *device;
	union ib_gid gid;
} CORE;

enum rdma_restrack_type { RDMA_RESTRACK_QP = 2 };

/* Who made a resource. */
struct rdma_restrack_entry {
	enum rdma_restrack_type type;
	__u32 id;		  /* of a queue pair, its number */
	struct task_struct *task; /* a process; or else */
	const char *kern_name;	  /* a module's name */
} CORE;

struct ib_pd {
	struct ib_device *device;
	struct rdma_restrack_entry res;
} CORE;

struct ib_qp {
	struct ib_device *device;
	struct ib_pd *pd;
	__u32 port;
	__u32 qp_num;
	enum ib_qp_type qp_type;
	const struct ib_gid_attr *av_sgid_attr;
	struct rdma_restrack_entry res;
	struct ib_cq *send_cq, *recv_cq;
	void *qp_context;
} CORE;

/* An int would not relocate against an enum. */
enum ib_wc_status { IB_WC_SUCCESS }; /* the rest are in tracepoints/events.h */
enum ib_wc_opcode {
	IB_WC_RDMA_WRITE = 1,
	IB_WC_RDMA_READ,
	IB_WC_LOCAL_INV = 6,
	IB_WC_REG_MR = 10,
	IB_WC_RECV = 1 << 7
};

struct ib_cqe {
	void *done;
} CORE;

/* On failure the opcode is not valid, so each program knows its own. */
struct ib_wc {
	struct ib_cqe *wr_cqe;
	enum ib_wc_status status;
	enum ib_wc_opcode opcode;
	__u32 vendor_err;
	struct ib_qp *qp;
} CORE;

struct ib_send_wr {
	struct ib_cqe *wr_cqe;
	int send_flags;
} CORE;

struct ib_sge {
	__u32 length;
} CORE;

/* These are fixed by the interface to user space. */
enum {
	IB_WR_RDMA_WRITE,
	IB_WR_RDMA_WRITE_WITH_IMM,
	IB_WR_SEND,
	IB_WR_SEND_WITH_IMM,
	IB_WR_RDMA_READ,
	IB_WR_SEND_WITH_INV = 9,
	IB_WR_RDMA_READ_WITH_INV = 11,
};

/* How an ib_send_wr and an ib_wc begin, so that one call of a helper can read each. */
struct send_wr_start {
	__u64 next, id, sg_list;
	int num_sge, opcode, send_flags;
};

struct wc_start {
	__u64 id;
	__u32 status, opcode, vendor_err, byte_len;
	__u64 qp;
};

struct rdma_cm_id {
	struct ib_device *device;
	void *context;
	struct ib_qp *qp; /* NULL in a process's */
	struct rdma_route {
		struct rdma_addr {
			struct __kernel_sockaddr_storage src_addr, dst_addr;
		} CORE addr;
	} CORE route;
	__u32 port_num;
} CORE;

enum rdma_cm_event_type {
	RDMA_CM_EVENT_ADDR_RESOLVED,
	RDMA_CM_EVENT_ADDR_ERROR,
	RDMA_CM_EVENT_ROUTE_ERROR = 3,
	RDMA_CM_EVENT_CONNECT_REQUEST,
	RDMA_CM_EVENT_CONNECT_ERROR = 6,
	RDMA_CM_EVENT_UNREACHABLE,
	RDMA_CM_EVENT_REJECTED,
	RDMA_CM_EVENT_ESTABLISHED,
	RDMA_CM_EVENT_DISCONNECTED,
	RDMA_CM_EVENT_DEVICE_REMOVAL,
	RDMA_CM_EVENT_ADDR_CHANGE = 14,
};

struct rdma_cm_event {
	enum rdma_cm_event_type event;
	int status; /* a negative errno, or a positive reject reason */
} CORE;

/* How those two begin, for where they have no BTF. That is the same in Linux and in OFED. */
struct cm_id_start {
	__u64 device, context, qp, event_handler;
	char src_addr[128], dst_addr[128];
};

struct cm_event_start {
	int event, status;
};

#endif
