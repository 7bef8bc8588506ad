/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* include/target/, and the headers of drivers/infiniband/ulp/isert and srpt */
#ifndef VMLINUX_LIO_H
#define VMLINUX_LIO_H

#include "vmlinux/block.h"
#include "vmlinux/rdma.h"

/* Of transport_state. */
#define CMD_T_COMPLETE (1 << 2)
#define CMD_T_SENT (1 << 4) /* to the backing store */

enum iser_conn_state { ISER_CONN_FULL_FEATURE = 3 };
enum target_conn_state_table { TARG_CONN_STATE_LOGGED_IN = 5, TARG_CONN_STATE_IN_LOGOUT };
enum rdma_ch_state { CH_LIVE = 1 };

struct target_core_fabric_ops {
	const char *fabric_name;
} CORE;

struct se_node_acl {
	struct list_head acl_sess_list;
	char initiatorname[224];
} CORE;

struct se_wwn {
	struct config_group {
		struct config_item {
			char *ci_name;
		} CORE cg_item;
	} CORE wwn_group;
} CORE;

struct se_portal_group {
	struct se_wwn *se_tpg_wwn;
	const struct target_core_fabric_ops *se_tpg_tfo;
} CORE;

struct se_session {
	struct se_node_acl *se_node_acl; /* NULL in a discovery session */
	struct se_portal_group *se_tpg;
	void *fabric_sess_ptr; /* of SRP, its channel */
	struct list_head sess_acl_list;
	void *sess_cmd_map; /* iSCSI's commands, one for each tag */
	struct sbitmap_queue sess_tag_pool;
} CORE;

struct se_cmd {
	struct se_session *se_sess;
	__u8 scsi_status;
	__u32 data_length;
	__u64 orig_fe_lun;
	void *sense_buffer;
	const struct target_core_fabric_ops *se_tfo;
	unsigned char *t_task_cdb;
	unsigned int transport_state;
	struct kref cmd_kref;
} CORE;

struct iscsit_session {
	struct se_session *se_sess;
} CORE;

struct iscsit_transport {
	char name[16];
	int priv_size; /* of its own part of a command */
} CORE;

struct iscsit_conn {
	struct iscsit_transport *conn_transport;
	struct iscsit_session *sess;
	__u8 conn_state;
	struct __kernel_sockaddr_storage login_sockaddr, local_sockaddr; /* the first is the peer */
	void *context; /* the isert_conn, if that is its transport */
} CORE;

/* Its isert_cmd lies directly behind it. */
struct iscsit_cmd {
	struct iscsit_conn *conn;
	struct se_cmd se_cmd;
} CORE;

struct isert_conn {
	enum iser_conn_state state;
	struct iscsit_conn *conn;
	struct rdma_cm_id *cm_id;
	bool logout_posted;
} CORE;

/* An initiator's port and a target's, with a channel for each of the initiator's queues. */
struct srpt_nexus {
	struct list_head ch_list;
	__u8 i_port_id[16];
} CORE;

struct srpt_port {
	union ib_gid gid;
} CORE;

struct srpt_rdma_ch {
	struct srpt_nexus *nexus;
	struct ib_qp *qp;
	struct {
		struct rdma_cm_id *cm_id;
	} CORE rdma_cm;
	struct srpt_port *sport;
	enum rdma_ch_state state;
	struct srpt_send_ioctx **ioctx_ring; /* one for each tag */
	bool using_rdma_cm;
	struct se_session *sess;
	struct work_struct release_work;
} CORE;

struct srpt_send_ioctx {
	struct srpt_rdma_ch *ch;
	struct se_cmd cmd;
} CORE;

#endif
