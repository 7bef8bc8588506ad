/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* include/scsi/libiscsi.h, and drivers/infiniband/ulp/iser/iscsi_iser.h */
#ifndef VMLINUX_ISER_H
#define VMLINUX_ISER_H

#include "vmlinux/rdma.h"
#include "vmlinux/scsi.h"

#define STOP_CONN_RECOVER 3
#define ISCSI_OPCODE_MASK 0x3f
#define ISCSI_OP_LOGIN_RSP 0x23

/* As on the wire. */
struct login_response {
	__u8 opcode, others[35];
	__u8 status_class, status_detail;
};

/* It has no name in the kernel. */
enum iscsi_state {
	ISCSI_STATE_LOGGED_IN = 2,
	ISCSI_STATE_FAILED,
	ISCSI_STATE_IN_RECOVERY = 5,
	ISCSI_STATE_RECOVERY_FAILED,
	ISCSI_STATE_LOGGING_OUT,
};
enum iscsi_err { ISCSI_ERR_SCSI_EH_SESSION_RST = 1021, ISCSI_ERR_NOP_TIMEDOUT };

struct iscsi_transport {
	char *name;
} CORE;

struct iscsi_cls_session {
	struct iscsi_transport *transport;
	int sid;
	void *dd_data; /* the iscsi_session */
	struct device dev;
} CORE;

struct iscsi_cls_conn {
	struct iscsi_transport *transport;
	void *dd_data; /* the iscsi_conn */
} CORE;

struct iscsi_session {
	struct Scsi_Host *host; /* iSER makes one for each session */
	struct iscsi_cls_session *cls_session;
	struct iscsi_conn *leadconn;
	char *targetname;
	int state;
	int age; /* goes up at each login but the first, modulo 16 */
} CORE;

struct iscsi_conn {
	void *dd_data; /* the iser_conn, which is new at each login; NULL in between */
	struct iscsi_session *session;
	int stop_stage;
	char *persistent_address;
	int persistent_port;
} CORE;

struct iscsi_task {
	void *sc;      /* the scsi_cmnd, which lies directly behind its request */
	void *dd_data; /* the iscsi_iser_task */
} CORE;

/* It begins with its ib_conn, so the two have one address. */
struct iser_conn {
	struct ib_conn {
		struct rdma_cm_id *cma_id;
	} CORE ib_conn;
	struct iscsi_conn *iscsi_conn;
} CORE;

enum iser_desc_type { ISCSI_TX_SCSI_COMMAND = 1 };
enum iser_task_status { ISER_TASK_STATUS_INIT }; /* until it has been mapped */

struct iser_tx_desc {
	enum iser_desc_type type;
	struct ib_cqe cqe;
} CORE;

struct iser_data_buf {
	void *sg;
	int size, dma_nents; /* entries before and after mapping */
	unsigned long data_len;
} CORE;

struct iscsi_iser_task {
	struct iser_tx_desc desc;
	enum iser_task_status status;
	int dir[2]; /* set once the driver has tried to map that buffer */
	struct iser_conn *iser_conn;
	void *sc;
	struct iser_data_buf data[2], prot[2]; /* in, out */
} CORE;

#endif
