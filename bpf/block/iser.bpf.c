// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `iser` source: the iSER initiator, with a stats entry for each iscsi_session. */
#include "bpf/abi/block.h"

#define STATS_PRIV struct iser_priv
#include "bpf/block/scsi.bpf.h"

#include "bpf/block/scatter.bpf.h"
#include "bpf/lib/round_trip.bpf.h"

#include "vmlinux/iser.h"

#define STATE(name) KERNEL(iscsi_state, ISCSI_STATE_##name)

static __always_inline bool session_is_down(const struct conn_stats *stats)
{
	const struct iscsi_session *session = (void *)stats->key;

	return BPF_CORE_READ(session, state) != STATE(LOGGED_IN);
}

#define name_attempt(stats, id) read_port(stats, (void *)(id))
#include "bpf/block/iser_failures.bpf.h"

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

static __always_inline __u64 key_of(const struct iser_conn *iser)
{
	const struct iscsi_conn *conn = FAST_READ(iser, iscsi_conn);

	return (__u64)FAST_READ(conn, session);
}

/* Only a command, a login and sysfs open a stats entry. A late completion must not. */
static __always_inline struct conn_stats *session_of(const struct iser_conn *iser)
{
	return stats_find(key_of(iser));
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

	stats_cm_ending(session_of((void *)address_of(id->context)), event->event);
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

enum direction { DIRECTION_in, DIRECTION_out };

#define BUFFER_FIELD(task, direction, field) \
	((direction) ? FAST_READ(task, data[1].field) : FAST_READ(task, data[0].field))

/* A command has data in one direction at most. Returns false if the driver has mapped none. */
static __always_inline bool find_direction(const struct iscsi_iser_task *task,
					   enum direction *direction)
{
	*direction = FAST_READ(task, dir[0]) ? DIRECTION_in : DIRECTION_out;
	return *direction == DIRECTION_in || FAST_READ(task, dir[1]);
}

/* Returns how many there are. iSER has no bounce buffer: the device takes a gap, or refuses it. */
__noinline int check_entries(struct conn_stats *stats, __u64 list, __u32 entries)
{
	struct scatter_walk walk = { .next = (void *)list, .entries = entries };

	visit_entries(&walk);
	if (walk.has_sg_gap)
		stats_report(stats, &(struct cause){ .kind = EVENT_alignment_violation,
						     .note = NOTE_not_bounced });
	return (int)walk.walked;
}

/* Before the command is posted, while its list is still there. */
static __always_inline void check_buffer(struct conn_stats *stats, struct percpu_counters *percpu,
					 const struct iscsi_iser_task *task)
{
	enum direction direction;
	__u32 entries;

	if (!bpf_core_field_exists(task->data[0].dma_nents) || !find_direction(task, &direction))
		return;
	entries = BUFFER_FIELD(task, direction, dma_nents);
	if (entries > 1)
		entries = check_entries(stats, (__u64)BUFFER_FIELD(task, direction, sg), entries);
	count(MARKED_COUNTER(counters_in(stats, percpu), scatter_entries), entries);
}

static __always_inline int posting(const struct iser_conn *iser,
				   const struct iser_tx_desc *descriptor, bool signaled)
{
	const struct iscsi_iser_task *task =
		core_container_of(address_of(descriptor), struct iscsi_iser_task, desc);
	bool is_command = (int)descriptor->type == KERNEL(iser_desc_type, ISCSI_TX_SCSI_COMMAND);
	__u64 key = key_of(iser), now;
	struct conn_stats *stats = stats_find_or(key, is_command ? open_session(key) : 0);
	struct percpu_counters *percpu;

	if (!stats)
		return 0;
	percpu = percpu_of(stats);
	if (is_command) {
		check_buffer(stats, percpu, task);
		now = block_dispatched(request_before(FAST_READ(task, sc)), UNTYPED, key, true);
	} else {
		stats->priv.is_posting = true;
		now = bpf_ktime_get_ns();
	}
	stats_posting(stats, percpu, signaled, address_of(&descriptor->cqe), now);
	return 0;
}

SEC("fentry/iser_post_send")
int BPF_PROG(posting___args2, const struct iser_conn *iser, const struct iser_tx_desc *descriptor)
{
	return posting(iser, descriptor, true);
}

SEC("fentry/iser_post_send")
int BPF_PROG(posting___args3, const struct iser_conn *iser, const struct iser_tx_desc *descriptor,
	     bool signaled)
{
	return posting(iser, descriptor, signaled);
}

/* These two can also fail before they post. The session's lock lets one of them run at a time. */
static __always_inline int other_pdu_sent(const struct iscsi_conn *conn, int err)
{
	struct conn_stats *stats = stats_find((__u64)conn->session);

	if (!stats)
		return 0;
	if (err && stats->priv.is_posting)
		stats_failure(stats, EVENT_post_error, err, 0);
	stats->priv.is_posting = false;
	return 0;
}

SEC("fexit/iser_send_control" GIVES(post_errors))
int BPF_PROG(control_sent, const struct iscsi_conn *conn, void *task, int err)
{
	return other_pdu_sent(conn, err);
}

SEC("fexit/iser_send_data_out" GIVES(post_errors))
int BPF_PROG(data_sent, const struct iscsi_conn *conn, void *task, void *header, int err)
{
	return other_pdu_sent(conn, err);
}

static __always_inline struct conn_stats *stats_of_completion(const struct ib_cq *cq,
							      const struct ib_wc *wc)
{
	return session_of(wc->qp->qp_context);
}

COMPLETION("fentry/iser_", task_rsp, recv)
COMPLETION("fentry/iser_", login_rsp, recv)
SEND_COMPLETION("fentry/iser_", cmd_comp)
SEND_COMPLETION("fentry/iser_", ctrl_comp)
SEND_COMPLETION("fentry/iser_", dataout_comp)
COMPLETION("fentry/iser_", reg_comp, reg)

/* Protection information has a list of its own, which is mapped after that of the data. */
static __always_inline bool has_unmapped_protection(const struct iscsi_iser_task *task)
{
	return (BPF_CORE_READ(task, prot[0].data_len) && !BPF_CORE_READ(task, prot[0].dma_nents)) ||
	       (BPF_CORE_READ(task, prot[1].data_len) && !BPF_CORE_READ(task, prot[1].dma_nents));
}

/* Only the second step of mapping has DMA addresses. A command that has failed is requeued. */
__noinline int command_failed(__u64 address, int err)
{
	const struct iscsi_iser_task *task = (void *)address;
	struct conn_stats *stats = session_of(BPF_CORE_READ(task, iser_conn));
	enum direction direction;
	__u32 entries;

	if ((int)BPF_CORE_READ(task, status) != KERNEL(iser_task_status, ISER_TASK_STATUS_INIT)) {
		stats_failure(stats, EVENT_post_error, err, 0);
		return 0;
	}
	if (!stats || !find_direction(task, &direction))
		return 0;
	entries = has_unmapped_protection(task) ? 0 : BUFFER_FIELD(task, direction, dma_nents);
	if (entries)
		check_buffer(stats, NULL, task);
	stats_failure(stats, entries ? EVENT_maperr : EVENT_sgerr, err,
		      entries ?: BUFFER_FIELD(task, direction, size));
	return 0;
}

SEC("fexit/iser_send_command" GIVES(post_errors, map_errors, alignment, scatter_entries,
				    bounced_bytes))
int BPF_PROG(command_sent, const struct iscsi_conn *conn, const struct iscsi_task *task, int err)
{
	return unlikely(err) ? command_failed(address_of(task->dd_data), err) : 0;
}
