// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `iser` source: the iSER initiator, with a stats entry for each iscsi_session. */
#include "bpf/abi/block.h"

#define STATS_PRIV struct iser_priv
#include "bpf/block/scsi.bpf.h"
#include "bpf/lib/round_trip.bpf.h"

#include "tracepoints/joint.h"
#include "vmlinux/iser.h"

#define STATE(name) KERNEL(iscsi_state, ISCSI_STATE_##name)

static __always_inline bool session_is_down(const struct conn_stats *stats)
{
	const struct iscsi_session *session = (void *)stats->key;

	return BPF_CORE_READ(session, state) != STATE(LOGGED_IN);
}

#define name_attempt(stats, id) read_port(stats, (void *)(id))
#include "bpf/block/iser_failures.bpf.h"

#define MAX_ENTRIES 4097 /* 16 MiB, which begin within a page */

static __always_inline __u64 tag_set_of(const struct iscsi_session *session)
{
	const struct Scsi_Host *host = BPF_CORE_READ(session, host);

	return (__u64)&host->tag_set;
}

/* After recovery_tmo the session fails its I/O, but iscsid never stops trying to log in. */
static __always_inline enum conn_state state_of(const struct conn_stats *stats)
{
	const struct iscsi_session *session = (void *)stats->key;
	int state = BPF_CORE_READ(session, state);

	if (state == STATE(LOGGED_IN))
		return CONN_up;
	if (state == STATE(FAILED) || state == STATE(IN_RECOVERY) ||
	    state == STATE(RECOVERY_FAILED))
		return stats->priv.is_logging_out ? CONN_unknown : CONN_down;
	return CONN_unknown;
}

/* iscsid sets the portal as text, and it outlasts the connection. */
__noinline int open_session(__u64 key)
{
	const struct iscsi_session *session = (void *)key;
	const struct iscsi_conn *conn = BPF_CORE_READ(session, leadconn);
	const struct iser_conn *iser = BPF_CORE_READ(conn, dd_data);
	const struct rdma_cm_id *id = BPF_CORE_READ(iser, ib_conn.cma_id);
	const char *target = BPF_CORE_READ(session, targetname);
	const char *portal = BPF_CORE_READ(conn, persistent_address);
	struct conn_stats *stats = target && portal ? stats_open(key) : NULL;
	struct iser_priv *priv;

	if (!stats)
		return 0;
	priv = &stats->priv;
	bpf_probe_read_kernel_str(priv->identity.iqn, sizeof(priv->identity.iqn), target);
	bpf_probe_read_kernel_str(priv->identity.portal, sizeof(priv->identity.portal), portal);
	priv->identity.portal_port = BPF_CORE_READ(conn, persistent_port);
	priv->identity.session_id = BPF_CORE_READ(session, cls_session, sid);
	if (id)
		read_address(&priv->ends.peer, &id->route.addr.dst_addr, true);
	read_port(stats, id);
	stats->priv.is_logging_out = false;
	block_priv(tag_set_of(session), key);
	stats_publish(stats);
	return 0;
}

/* Only a command, a login and sysfs open a stats entry. A late completion must not. */
static __always_inline struct conn_stats *session_of(const struct iser_conn *iser,
						     enum typing typing)
{
	const struct iscsi_conn *conn = PEEK(typing, iser, iscsi_conn);

	return stats_find((__u64)PEEK(typing, conn, session));
}

/* An idle session fires no hook. The tool reads its target's name, which comes here. */
SEC("fentry/iscsi_session_get_param" GIVES(idle_connections))
int BPF_PROG(shared_session_shown, const struct iscsi_cls_session *cls)
{
	__u64 key = address_of(cls->dd_data);

	if (!stats_find(key) && kernel_text_begins(cls->transport->name, "iser"))
		open_session(key);
	return 0;
}

SEC("fentry/iscsi_iser_conn_start")
int BPF_PROG(logged_in, const struct iscsi_cls_conn *cls)
{
	const struct iscsi_conn *conn = cls->dd_data;
	__u64 key = (__u64)BPF_CORE_READ(conn, session);
	struct conn_stats *stats;

	open_session(key);
	stats = stats_find(key);
	if (stats)
		stats_connected(stats, BPF_CORE_READ(conn, stop_stage) == STOP_CONN_RECOVER);
	return 0;
}

/*
 * A target may hang up first at a logout, which libiscsi takes for a failure. This function
 * overwrites the state that tells the two apart, and then calls the next hook, so we must look at
 * its entry.
 */
SEC("fentry/iscsi_conn_failure")
int BPF_PROG(connection_failing, const struct iscsi_conn *conn)
{
	struct conn_stats *stats = stats_find((__u64)conn->session);

	if (stats && conn->session->state == STATE(LOGGING_OUT))
		stats->cause_reported = stats->priv.is_logging_out = true;
	return 0;
}

/* Every failure comes here, whereas libiscsi has the above inlined in its own timeouts. */
SEC("fentry/iscsi_conn_error_event" GIVES(causes))
int BPF_PROG(connection_failed, const struct iscsi_cls_conn *cls, int reason)
{
	const struct iscsi_conn *conn = cls->dd_data;
	struct conn_stats *stats = stats_find((__u64)BPF_CORE_READ(conn, session));

	if (!stats)
		return 0;
	if (iscsi_error_is_timeout(reason))
		stats_disconnected(stats, ETIMEDOUT, NOTE_timeout);
	else
		stats_recovering(stats);
	return 0;
}

SEC("fentry/iscsi_free_session")
int BPF_PROG(destroyed, const struct iscsi_cls_session *cls)
{
	return stats_retire(address_of(cls->dd_data));
}

SEC("fentry/iser_cma_handler" GIVES(causes))
int BPF_PROG(cm_event, const struct rdma_cm_id *id, const struct rdma_cm_event *event)
{
	struct attempt attempt = { .cause = cm_failure(event->event, event->status) };

	stats_cm_ending(session_of((void *)address_of(id->context), UNTYPED), event->event);
	return attempt.cause.err ? report_attempt(address_of(id), &attempt) : 0;
}

SEC("fentry/iscsi_recv_pdu" GIVES(causes))
int BPF_PROG(shared_pdu_received, const struct iscsi_cls_conn *cls, const void *header)
{
	const struct iser_conn *iser = BPF_CORE_READ((struct iscsi_conn *)cls->dd_data, dd_data);
	struct attempt attempt = { .cause = cause_of_pdu(address_of(cls), address_of(header)) };

	if (!attempt.cause.err)
		return 0;
	return report_attempt((__u64)BPF_CORE_READ(iser, ib_conn.cma_id), &attempt);
}

SEC("run/state")
int sample_state(const struct sample *ctx)
{
	struct conn_stats *stats = stats_for_sample(ctx->key, ctx->now_ns);

	block_begin_sample(ctx->now_ns);
	if (!stats)
		return 0;
	stats_sampled(stats, state_of(stats));
	return block_priv(tag_set_of((void *)ctx->key), ctx->key);
}

SEC("run/in_flight" GIVES(in_flight, age))
int sample_rq_state(const struct sample *ctx)
{
	sample_tag_set(tag_set_of((void *)ctx->key));
	return record_stalled_request(ctx->key);
}

SEC("fentry/iser_send_command")
int BPF_PROG(dispatched, const struct iscsi_conn *conn, const struct iscsi_task *task)
{
	const struct request *request = request_before((void *)address_of(task->sc));
	struct conn_stats *stats =
		stats_find_or(conn->session, open_session(address_of(conn->session)));

	if (stats)
		block_dispatched(request, UNTYPED, stats->key, true);
	return 0;
}

SEC("fentry/iser_post_send" GIVES(posts, signaling, round_trip))
int BPF_PROG(posting___args2, const struct iser_conn *iser, const struct iser_tx_desc *descriptor)
{
	return stats_posting(session_of(iser, UNTYPED), true, address_of(&descriptor->cqe));
}

SEC("fentry/iser_post_send" GIVES(posts, signaling, round_trip))
int BPF_PROG(posting___args3, const struct iser_conn *iser, const struct iser_tx_desc *descriptor,
	     bool signaled)
{
	return stats_posting(session_of(iser, UNTYPED), signaled, address_of(&descriptor->cqe));
}

/* A command whose post or mapping fails is requeued. */
static __always_inline int posted(const struct iser_conn *iser, int err)
{
	if (err)
		stats_failure(session_of(iser, UNTYPED), EVENT_post_error, err, 0);
	return 0;
}

SEC("fexit/iser_post_send" GIVES(post_errors))
int BPF_PROG(post___args2, const struct iser_conn *iser, void *descriptor, int err)
{
	return posted(iser, err);
}

SEC("fexit/iser_post_send" GIVES(post_errors))
int BPF_PROG(post___args3, const struct iser_conn *iser, void *descriptor, bool signaled, int err)
{
	return posted(iser, err);
}

static __always_inline struct conn_stats *stats_of_completion(const struct ib_cq *cq,
							      const struct ib_wc *wc)
{
	return session_of(wc->qp->qp_context, UNTYPED);
}

COMPLETION("fentry/iser_", task_rsp, recv)
COMPLETION("fentry/iser_", login_rsp, recv)
SEND_COMPLETION("fentry/iser_", cmd_comp)
SEND_COMPLETION("fentry/iser_", ctrl_comp)
SEND_COMPLETION("fentry/iser_", dataout_comp)
COMPLETION("fentry/iser_", reg_comp, reg)

#define BUFFER_FIELD(task, direction, field) \
	((direction) ? (task)->data[1].field : (task)->data[0].field)

static __always_inline int mapped(const struct iscsi_iser_task *task, int direction, int err)
{
	if (err)
		stats_failure(session_of(task->iser_conn, TYPED), EVENT_sgerr, err,
			      BUFFER_FIELD(task, direction, size));
	return 0;
}

SEC("fexit/iser_dma_map_task_data" GIVES(map_errors))
int BPF_PROG(dma_map___args3, const struct iscsi_iser_task *task, int direction, int dma_direction,
	     int err)
{
	return mapped(task, direction, err);
}

SEC("fexit/iser_dma_map_task_data" GIVES(map_errors))
int BPF_PROG(dma_map___args4, const struct iscsi_iser_task *task, void *buffer, int direction,
	     int dma_direction, int err)
{
	return mapped(task, direction, err);
}

struct scatter_walk {
	const struct scatterlist *next;
	__u64 end; /* of the entry before */
	__u32 walked, entries;
	bool has_sg_gap;
};

__noinline int visit_next_entry(struct scatter_walk *walk)
{
	const struct scatterlist *entry;
	unsigned long link;
	__u64 start;

	if (!walk || walk->walked >= walk->entries)
		return false;
	entry = walk->next;
	link = BPF_CORE_READ(entry, page_link);
	if (link & SG_CHAIN)
		entry = (void *)(link & ~SG_FLAGS);
	start = BPF_CORE_READ(entry, dma_address);
	if (walk->walked++ && !rdmascope_joint_is_good(walk->end, start))
		walk->has_sg_gap = true;
	walk->end =
		start + (bpf_core_field_exists(entry->dma_length) ? BPF_CORE_READ(entry, dma_length)
								  : BPF_CORE_READ(entry, length));
	walk->next = (void *)entry + bpf_core_type_size(struct scatterlist);
	return true;
}

DEFINE_LONG_WALK(visit_entries, scatter_walk, visit_next_entry, MAX_ENTRIES)

/* The command has yet to be posted, so its list is still there. */
SEC("fexit/iser_reg_mem_fastreg" GIVES(map_errors, alignment, scatter_entries, bounced_bytes))
int BPF_PROG(registered, const struct iscsi_iser_task *task, int direction, bool all_immediate,
	     int err)
{
	struct conn_stats *stats = session_of(task->iser_conn, TYPED);
	struct scatter_walk walk = { .entries = BUFFER_FIELD(task, direction, dma_nents) };

	if (!stats)
		return 0;
	if (walk.entries > 1) {
		walk.next = (void *)address_of(BUFFER_FIELD(task, direction, sg));
		visit_entries(&walk);
	}
	count(PERCPU_COUNTER(stats, scatter_entries),
	      walk.entries > 1 ? walk.walked : walk.entries);
	/* iSER has no bounce buffer: the device takes the gap, or the registration fails. */
	if (walk.has_sg_gap)
		stats_report(stats, &(struct cause){ .kind = EVENT_alignment_violation,
						     .note = NOTE_not_bounced });
	if (err)
		stats_failure(stats, EVENT_maperr, err, walk.entries);
	return 0;
}
