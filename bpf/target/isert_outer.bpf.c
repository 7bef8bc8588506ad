// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `isert` source at level `outer`. A vendor replaces ib_isert, and leaves LIO as it is. */
#include <linux/types.h>

#define HAS_NO_BTF
#define TRANSPORT_MODULE MODULE_ib_isert
int open_initiator(__u64 address);
#define open_initiator_of(command) open_initiator((__u64)conn_of_command((void *)(command)))
struct se_cmd;
static const struct iscsit_conn *conn_of_command(const struct se_cmd *command);
#include "bpf/target/isert.bpf.h"

#define STATE(name) KERNEL(target_conn_state_table, TARG_CONN_STATE_##name)

/* That of the queue whose commands are being adopted. Only the tool's one thread does so. */
static __u64 adopted_conn;

/* A login has its name only once it is complete, and a discovery has none. */
__noinline int open_initiator(__u64 address)
{
	const struct iscsit_conn *conn = (void *)address;
	const struct se_session *session = BPF_CORE_READ(conn, sess, se_sess);
	const struct se_node_acl *acl = BPF_CORE_READ(session, se_node_acl);
	struct conn_stats *stats;

	if (!acl || !is_on_iser(conn) || BPF_CORE_READ(conn, conn_state) != STATE(LOGGED_IN))
		return 0;
	stats = initiator_open_at((__u64)BPF_CORE_READ(conn, context), &conn->local_sockaddr,
				  &conn->login_sockaddr);
	if (!stats)
		return 0;
	BPF_CORE_READ_STR_INTO(&stats->priv.identity.initiator, acl, initiatorname);
	session_read_target(stats, session);
	return stats_publish(stats);
}

static __always_inline struct conn_stats *stats_of_queue(__u64 isert)
{
	adopted_conn = find_linked_object(isert, MAX_SEARCHED_WORDS,
					  bpf_core_field_offset(struct iscsit_conn, context));
	return stats_find_or(isert, open_initiator(adopted_conn));
}

static __always_inline const struct iscsit_conn *conn_of_queue(__u64 isert)
{
	return (void *)adopted_conn;
}

/* Before it waits for the commands that are still at the backing store. */
ON_ENTRY("isert_wait_conn", closing, 1)
{
	const struct iscsit_conn *conn = (void *)call->args[0];
	struct conn_stats *stats = stats_find((__u64)BPF_CORE_READ(conn, context));

	if (stats)
		transport_collect(stats->key);
	return initiator_hung_up(stats, BPF_CORE_READ(conn, conn_state) == STATE(IN_LOGOUT));
}

ON_ENTRY("isert_free_conn", destroyed, 1)
{
	const struct iscsit_conn *conn = (void *)call->args[0];

	return transport_retire((__u64)BPF_CORE_READ(conn, context));
}
