// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `isert` source: LIO's iSER target, with a stats entry for each isert_conn. */
#define TARGET_MODULE "ib_isert"
#define LIO_FABRIC "iSCS"
#include "bpf/target/lio.bpf.h"

static __always_inline const struct se_session *session_of(const struct isert_conn *isert)
{
	return BPF_CORE_READ(isert, conn, sess, se_sess);
}

/* A login has its name only once it is complete, and a discovery has none. */
__noinline int open_initiator(__u64 key)
{
	const struct isert_conn *isert = (void *)key;
	const struct se_session *session = session_of(isert);
	const struct se_node_acl *acl = BPF_CORE_READ(session, se_node_acl);
	int state = BPF_CORE_READ(isert, state);
	struct conn_stats *stats;

	if (!acl || state != KERNEL(iser_conn_state, ISER_CONN_FULL_FEATURE))
		return 0;
	stats = initiator_open(key, BPF_CORE_READ(isert, cm_id));
	if (!stats)
		return 0;
	BPF_CORE_READ_STR_INTO(&stats->priv.identity.initiator, acl, initiatorname);
	session_read_target(stats, session);
	return stats_publish(stats);
}

static __always_inline struct conn_stats *initiator_of(const struct isert_conn *isert)
{
	return stats_find_or(isert, open_initiator(address_of(isert)));
}

static __always_inline __u64 key_of_command(const struct se_cmd *command)
{
	const struct iscsit_cmd *iscsi = core_container_of(command, struct iscsit_cmd, se_cmd);

	return (__u64)BPF_CORE_READ(iscsi, conn, context);
}

static __always_inline struct conn_stats *stats_of_queue(__u64 isert)
{
	return initiator_of((void *)isert);
}

static __always_inline bool adopt_if_served(__u64 isert, __u32 tag)
{
	const struct se_session *session = session_of((void *)isert);
	__u64 size = bpf_core_type_size(struct iscsit_cmd) + bpf_core_type_size(struct isert_cmd);
	const struct iscsit_cmd *first = BPF_CORE_READ(session, sess_cmd_map);

	if (tag >= nr_tags(session))
		return false;
	adopt_command((__u64)&first->se_cmd + tag * size);
	return true;
}

/* Before it waits for the commands that are still at the backing store. */
SEC("fentry/isert_wait_conn")
int BPF_PROG(closing, const struct iscsit_conn *conn)
{
	const struct isert_conn *isert = (void *)address_of(conn->context);

	return initiator_hung_up(stats_find((__u64)isert), BPF_CORE_READ(isert, logout_posted));
}

/* LIO sends only its refusals this way, also on TCP. */
SEC("fentry/iscsit_tx_login_rsp" GIVES(causes))
int BPF_PROG(shared_login_refused, const struct iscsit_conn *conn, __u8 class, __u8 detail)
{
	const struct isert_conn *isert = (void *)address_of(conn->context);
	const struct iscsit_transport *transport = (void *)address_of(conn->conn_transport);
	struct cause cause = cause_of_iscsi_login(class, detail);

	if (!cause.err || !kernel_text_begins(transport->name, "IB/i"))
		return 0;
	return initiator_refused((__u64)BPF_CORE_READ(isert, cm_id), &cause);
}

SEC("fentry/isert_free_conn")
int BPF_PROG(destroyed, const struct iscsit_conn *conn)
{
	return stats_retire(address_of(conn->context));
}

static __always_inline struct conn_stats *stats_of_completion(const struct ib_cq *cq,
							      const struct ib_wc *wc)
{
	return initiator_of(wc->qp->qp_context);
}

/* It is essential, since it opens the stats entry. */
COMPLETION_GIVING("fentry/isert_", recv_done, recv, "", (void)0)
COMPLETION("fentry/isert_", send_done, send)
COMPLETION("fentry/isert_", rdma_read_done, read)
COMPLETION("fentry/isert_", rdma_write_done, write)
