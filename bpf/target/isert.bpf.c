// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `isert` source: LIO's iSER target, with a stats entry for each isert_conn. */
#define TARGET_MODULE "ib_isert"
#include "bpf/target/isert.bpf.h"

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
	stats = initiator_open(key, (__u64)BPF_CORE_READ(isert, cm_id));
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

static __always_inline const struct iscsit_conn *conn_of_queue(__u64 isert)
{
	return BPF_CORE_READ((struct isert_conn *)isert, conn);
}

static __always_inline struct conn_stats *stats_of_queue(__u64 isert)
{
	return initiator_of((void *)isert);
}

/* Before it waits for the commands that are still at the backing store. */
SEC("fentry/isert_wait_conn")
int BPF_PROG(closing, const struct iscsit_conn *conn)
{
	const struct isert_conn *isert = (void *)address_of(conn->context);

	return initiator_hung_up(stats_find((__u64)isert), BPF_CORE_READ(isert, logout_posted));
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
