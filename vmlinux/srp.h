/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* include/scsi/scsi_transport_srp.h, and drivers/infiniband/ulp/srp/ib_srp.h */
#ifndef VMLINUX_SRP_H
#define VMLINUX_SRP_H

#include "vmlinux/rdma.h"
#include "vmlinux/scsi.h"

enum srp_rport_state { SRP_RPORT_RUNNING, SRP_RPORT_LOST = 3 };
enum srp_target_state { SRP_TARGET_REMOVED = 2 };

struct srp_rport {
	void *lld_data; /* the srp_target_port */
	enum srp_rport_state state;
} CORE;

struct srp_device {
	struct ib_device *dev;
} CORE;

struct srp_host {
	struct srp_device *srp_dev;
	__u8 port; /* wider since 6.1 */
} CORE;

struct srp_rdma_ch {
	struct srp_target_port *target;
	struct {
		struct rdma_cm_id *cm_id;
	} CORE rdma_cm;
} CORE;

struct srp_target_port {
	struct srp_rdma_ch *ch;
	enum srp_target_state state;
	union ib_gid sgid;
	__be64 id_ext;
	struct srp_host *srp_host;
	struct Scsi_Host *scsi_host;
	struct srp_rport *rport; /* NULL until it has connected */
	bool using_rdma_cm;
	struct {
		union ib_gid orig_dgid;
	} CORE ib_cm;
	struct {
		union {
			struct __kernel_sockaddr_storage ss;
		} CORE dst;
	} CORE rdma_cm;
	struct work_struct tl_err_work, remove_work;
} CORE;

/* include/rdma/ib_cm.h */
enum ib_cm_event_type { IB_CM_REQ_ERROR, IB_CM_DREQ_RECEIVED = 7, IB_CM_REJ_RECEIVED = 12 };
enum ib_cm_rej_reason { IB_CM_REJ_NO_QP = 1 };

struct ib_cm_id {
	void *context;
} CORE;

struct ib_cm_event {
	enum ib_cm_event_type event;
	union {
		struct ib_cm_rej_event_param {
			enum ib_cm_rej_reason reason;
		} CORE rej_rcvd;
	} CORE param;
} CORE;

#endif
