/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * For the `iser` source, at either level: why a session fails, or an attempt to make one.
 *
 * The source defines session_is_down(stats), and name_attempt(stats, id) for a failure that no
 * session claims.
 */
#pragma once

#include "bpf/lib/logins.bpf.h"

#include "vmlinux/iser.h"

static __always_inline bool iscsi_error_is_timeout(int reason)
{
	return reason == KERNEL(iscsi_err, ISCSI_ERR_NOP_TIMEDOUT) ||
	       reason == KERNEL(iscsi_err, ISCSI_ERR_SCSI_EH_SESSION_RST);
}

struct attempt {
	struct address peer;
	struct cause cause;
	bool claimed;
};

__noinline int report_if_waiting(struct conn_stats *stats, struct attempt *attempt)
{
	if (!stats_is_open(stats) || !attempt || !session_is_down(stats) ||
	    !address_equals(&stats->priv.ends.peer, &attempt->peer))
		return 0;
	stats_report(stats, &attempt->cause);
	attempt->claimed = true;
	return 1;
}

DEFINE_STATS_WALK(report_to_waiting_session, attempt, report_if_waiting)

/*
 * iscsid connects first, and names the session afterwards. So a failure goes to a session that is
 * down and has that peer; or else, as in a discovery, to a connection named after the peer alone.
 */
static __always_inline int report_attempt(__u64 id, struct attempt *attempt)
{
	struct conn_stats *stats;

	read_address(&attempt->peer, cm_id_peer(id), true);
	report_to_waiting_session(attempt);
	stats = attempt->claimed ? NULL : stats_open(id);
	if (!stats)
		return 0;
	stats->priv.ends.peer = attempt->peer;
	name_attempt(stats, id);
	stats_publish(stats);
	stats_report(stats, &attempt->cause);
	return stats_retire(id);
}

/*
 * The kernel passes a login's response to iscsid unread, also on TCP. The result's err is 0 unless
 * this is a refusal on iSER.
 */
static __always_inline struct cause cause_of_pdu(__u64 cls, __u64 header)
{
	struct login_response response = {};

	bpf_probe_read_kernel(&response, sizeof(response), (void *)header);
	if ((response.opcode & ISCSI_OPCODE_MASK) != ISCSI_OP_LOGIN_RSP ||
	    !kernel_text_begins(BPF_CORE_READ((struct iscsi_cls_conn *)cls, transport, name),
				"iser"))
		return (struct cause){};
	return cause_of_iscsi_login(response.status_class, response.status_detail);
}
