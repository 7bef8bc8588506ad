/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* For the `isert` source, at either level: what the iSCSI target knows of an isert_conn. */
#pragma once

#define LIO_FABRIC "iSCS"
#include "bpf/target/lio.bpf.h"

/* The source defines this, for an isert_conn. */
static const struct iscsit_conn *conn_of_queue(__u64 isert);

static __always_inline bool is_on_iser(const struct iscsit_conn *conn)
{
	const struct iscsit_transport *transport = BPF_CORE_READ(conn, conn_transport);

	return kernel_text_begins(transport->name, "IB/i");
}

static __always_inline const struct iscsit_conn *conn_of_command(const struct se_cmd *command)
{
	return FAST_READ(core_container_of(command, struct iscsit_cmd, se_cmd), conn);
}

static __always_inline __u64 key_of_command(const struct se_cmd *command)
{
	const struct iscsit_conn *conn = conn_of_command(command);

	return (__u64)FAST_READ(conn, context);
}

static __always_inline bool adopt_if_served(__u64 isert, __u32 tag)
{
	const struct iscsit_conn *conn = conn_of_queue(isert);
	const struct se_session *session = BPF_CORE_READ(conn, sess, se_sess);
	const struct iscsit_cmd *first = BPF_CORE_READ(session, sess_cmd_map);
	__u64 size = bpf_core_type_size(struct iscsit_cmd) +
		     BPF_CORE_READ(conn, conn_transport, priv_size);

	if (tag >= nr_tags(session))
		return false;
	adopt_command((__u64)&first->se_cmd + tag * size);
	return true;
}

/* The arguments are (conn, class, detail). LIO sends only its refusals this way, also on TCP. */
ON_ENTRY("iscsit_tx_login_rsp" GIVES(causes), shared_login_refused, 3)
{
	const struct iscsit_conn *conn = (void *)call->args[0];
	struct cause cause = cause_of_iscsi_login(call->args[1], call->args[2]);
	struct conn_stats *stats;

	if (!cause.err || !is_on_iser(conn))
		return 0;
	stats = initiator_open_at((__u64)conn, &conn->local_sockaddr, &conn->login_sockaddr);
#ifndef HAS_NO_BTF
	const struct isert_conn *isert = BPF_CORE_READ(conn, context);

	if (stats)
		read_port(stats, BPF_CORE_READ(isert, cm_id));
#endif
	return initiator_refused(stats, &cause);
}
