// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `iser` source at level `outer`. A vendor replaces ib_iser, and leaves libiscsi as it is. */
#include "bpf/abi/block.h"

#define HAS_NO_BTF
#define STATS_PRIV struct outer_priv
#define TRANSPORT_MODULE MODULE_ib_iser
#define TRANSPORT_SEES SEES_ALL_TRAFFIC
#define CONTEXT_WORDS 0 /* a context is the iser_conn itself */
#include "bpf/block/outer_scsi.bpf.h"

#define session_is_down(stats) state_is_down((stats)->gauges.state)
#define name_attempt(stats, id) ((stats)->priv.is_attempt = true)
#include "bpf/block/iser_failures.bpf.h"

#define NR_AGES 16

/* The mark is the session's age, plus NR_AGES so that it is never 0. The anchor is its iser_conn.
 */
static __always_inline void on_connection_set(struct conn_stats *stats, int folder)
{
	const struct iscsi_cls_session *cls;
	const struct iscsi_session *session;
	__u64 mark;

	if (folder < 0 || !bpf_core_field_exists(struct iscsi_cls_session, dev) ||
	    !bpf_core_field_exists(struct iscsi_session, age))
		return;
	cls = core_container_of(kobject_of(folder), struct iscsi_cls_session, dev);
	session = BPF_CORE_READ(cls, dd_data);
	set_anchor(stats, (__u64)BPF_CORE_READ(session, leadconn, dd_data));
	mark = NR_AGES + BPF_CORE_READ(session, age);
	if (stats->priv.mark)
		stats->priv.reconnects += (mark - stats->priv.mark) % NR_AGES;
	stats->priv.mark = mark;
}

static __always_inline __u64 iser_conn_of(__u64 cls)
{
	const struct iscsi_conn *conn = BPF_CORE_READ((struct iscsi_cls_conn *)cls, dd_data);

	return (__u64)BPF_CORE_READ(conn, dd_data);
}

/* The arguments are (cls_conn, reason). */
ON_ENTRY("iscsi_conn_error_event" GIVES(causes), shared_connection_failed, 2)
{
	if (!iscsi_error_is_timeout((int)call->args[1]))
		return 0;
	return report_timeout(stats_find(key_of_anchor(iser_conn_of(call->args[0]))));
}

ON_TRACEPOINT("cm_event_handler" GIVES(causes), cm_event, 2)
{
	struct attempt attempt = { .cause = cm_failure_of(call) };

	if (!attempt.cause.err || !cm_id_is_of(call->args[0], "ib_iser"))
		return 0;
	return report_attempt(call->args[0], &attempt);
}

/* The arguments begin with (cls_conn, header). An iser_conn begins with its rdma_cm_id. */
ON_ENTRY("iscsi_recv_pdu" GIVES(causes), shared_pdu_received, 2)
{
	struct attempt attempt = { .cause = cause_of_pdu(call->args[0], call->args[1]) };
	__u64 iser = iser_conn_of(call->args[0]), id = word_at(iser, 0);

	return attempt.cause.err && cm_id_context(id) == iser ? report_attempt(id, &attempt) : 0;
}

static __always_inline int map_step_ended(const struct pt_regs *regs, enum event_kind kind)
{
	int err = (int)PT_REGS_RC(regs);

	return unlikely(err) ? issue_failed(kind, err) : 0;
}

SEC("kretprobe/iser_dma_map_task_data" GIVES(map_errors))
int shared_mapped(const struct pt_regs *regs)
{
	return map_step_ended(regs, EVENT_sgerr);
}

SEC("kretprobe/iser_reg_mem_fastreg" GIVES(map_errors))
int shared_registered(const struct pt_regs *regs)
{
	return map_step_ended(regs, EVENT_maperr);
}
