// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The `srp` source: the SRP initiator, with a stats entry for each srp_target_port.
 *
 * It has no round trip, since the driver polls for the completion of a Send only when it next
 * sends.
 */
#include "bpf/abi/block.h"

#define STATS_PRIV struct srp_priv
#include "bpf/block/scsi.bpf.h"

#include "vmlinux/srp.h"

static __always_inline __u64 key_of(const struct Scsi_Host *host)
{
	return address_of(host) + bpf_core_field_offset(struct Scsi_Host, hostdata);
}

static __always_inline __u64 tag_set_of(const struct srp_target_port *target)
{
	const struct Scsi_Host *host = BPF_CORE_READ(target, scsi_host);

	return (__u64)&host->tag_set;
}

static __always_inline bool is_removed(const struct srp_target_port *target)
{
	return (int)BPF_CORE_READ(target, state) == KERNEL(srp_target_state, SRP_TARGET_REMOVED);
}

/* After fast_io_fail_tmo it fails its I/O, and goes on trying until dev_loss_tmo. */
static __always_inline enum conn_state state_of(const struct conn_stats *stats)
{
	const struct srp_target_port *target = (void *)stats->key;
	const struct srp_rport *rport = BPF_CORE_READ(target, rport);

	if (stats->gave_up)
		return CONN_given_up;
	if (!rport || is_removed(target))
		return CONN_unknown;
	return (int)BPF_CORE_READ(rport, state) == KERNEL(srp_rport_state, SRP_RPORT_RUNNING)
		       ? CONN_up
		       : CONN_down;
}

static __always_inline void read_ends(struct conn_stats *stats,
				      const struct srp_target_port *target)
{
	const struct srp_host *host = BPF_CORE_READ(target, srp_host);
	struct endpoints *ends = &stats->priv.ends;

	stats_set_port(stats, BPF_CORE_READ(host, srp_dev, dev),
		       BPF_CORE_READ_BITFIELD_PROBED(host, port));
	if (!BPF_CORE_READ(target, using_rdma_cm)) {
		read_gid(&ends->local, &target->sgid);
		read_gid(&ends->peer, &target->ib_cm.orig_dgid);
		return;
	}
	read_address(&ends->peer, &target->rdma_cm.dst.ss, true);
	/* While it is down, the driver frees its ids and makes new ones. */
	if (state_of(stats) == CONN_up)
		read_port(stats, BPF_CORE_READ(target, ch, rdma_cm.cm_id));
}

__noinline int open_target(__u64 key)
{
	const struct srp_target_port *target = (void *)key;
	struct conn_stats *stats = is_removed(target) ? NULL : stats_open(key);

	if (!stats)
		return 0;
	stats->priv.identity.id_ext = bpf_be64_to_cpu(BPF_CORE_READ(target, id_ext));
	stats->priv.identity.host_number = BPF_CORE_READ(target, scsi_host, host_no);
	read_ends(stats, target);
	stats_set_state(stats, state_of(stats));
	block_priv(tag_set_of(target), key);
	return stats_publish(stats);
}

static __always_inline struct conn_stats *target_port(__u64 key)
{
	return stats_find_or(key, open_target(key));
}

/* Only a command and sysfs open a stats entry. A first connect that fails frees its port unseen. */
static __always_inline struct conn_stats *target_of(const struct srp_rdma_ch *channel)
{
	return stats_find((__u64)BPF_CORE_READ(channel, target));
}

/* An idle port fires no hook. The tool reads its id, which comes here. */
SEC("fentry/id_ext_show" GIVES(idle_connections))
int BPF_PROG(shared_target_shown, const struct device *device)
{
	target_port(key_of(core_container_of(address_of(device), struct Scsi_Host, shost_dev)));
	return 0;
}

static __always_inline void report_first_attempt(__u64 key, const struct rdma_cm_id *id,
						 const struct cause *failure)
{
	struct conn_stats *stats = target_port(key);

	if (!stats)
		return;
	read_port(stats, id);
	stats_publish(stats);
	stats_connect_failed(stats, *failure);
	stats_retire(key);
}

SEC("fentry/srp_rdma_cm_handler" GIVES(causes))
int BPF_PROG(cm_event, const struct rdma_cm_id *id, const struct rdma_cm_event *event)
{
	const struct srp_rdma_ch *channel = id->context;
	const struct srp_target_port *target = BPF_CORE_READ(channel, target);
	struct cause failure = cm_failure(event->event, event->status);

	if (failure.err && !BPF_CORE_READ(target, rport))
		report_first_attempt((__u64)target, (void *)address_of(id), &failure);
	else
		stats_cm_event(target_of(channel), id, event);
	return 0;
}

/* On InfiniBand, where SRP usually does without the IP connection manager. */
SEC("fentry/srp_ib_cm_handler" GIVES(causes))
int BPF_PROG(ib_cm_event, const struct ib_cm_id *id, const struct ib_cm_event *event)
{
	const struct srp_rdma_ch *channel = id->context;
	const struct srp_target_port *target = BPF_CORE_READ(channel, target);
	struct conn_stats *stats = target_of(channel);
	struct cause failure = {};
	int type = event->event;

	if (type == KERNEL(ib_cm_event_type, IB_CM_DREQ_RECEIVED))
		stats_cm_ending(stats, CM_EVENT(DISCONNECTED));
	else if (type == KERNEL(ib_cm_event_type, IB_CM_REJ_RECEIVED))
		failure =
			cm_failure(CM_EVENT(REJECTED), BPF_CORE_READ(event, param.rej_rcvd.reason));
	else if (type == KERNEL(ib_cm_event_type, IB_CM_REQ_ERROR))
		failure = cm_failure(CM_EVENT(UNREACHABLE), -ETIMEDOUT);
	if (failure.err && !BPF_CORE_READ(target, rport))
		report_first_attempt((__u64)target, NULL, &failure);
	else if (failure.err && stats)
		stats_keep_attempt(stats, &failure);
	return 0;
}

/* The target has hung up, or a work request has failed. */
SEC("fentry/srp_tl_err_work")
int BPF_PROG(failed, const struct work_struct *work)
{
	struct conn_stats *stats = stats_find(
		(__u64)core_container_of(address_of(work), struct srp_target_port, tl_err_work));

	if (stats && state_of(stats) != CONN_unknown)
		stats_recovering(stats);
	return 0;
}

/* The last resort of SCSI's error handler, after a command has timed out. */
SEC("fentry/srp_reset_host" GIVES(causes))
int BPF_PROG(timed_out, const struct scsi_cmnd *command)
{
	struct conn_stats *stats = stats_find(key_of(command->device->host));

	if (stats)
		stats_disconnected(stats, ETIMEDOUT, NOTE_timeout);
	return 0;
}

/* The driver's result is a sum over its channels, so only the connection manager's errno tells. */
SEC("fexit/srp_reconnect_rport")
int BPF_PROG(attempted, const struct srp_rport *rport, int result)
{
	stats_attempted(stats_find(address_of(rport->lld_data)), result ? -ECONNRESET : 0, true);
	return 0;
}

/* People come here too, through the file `delete`, but then the port is not lost. */
SEC("fentry/srp_rport_delete")
int BPF_PROG(deleting, const struct srp_rport *rport)
{
	struct conn_stats *stats = stats_find(address_of(rport->lld_data));

	if (stats)
		stats->gave_up = (int)rport->state == KERNEL(srp_rport_state, SRP_RPORT_LOST);
	return 0;
}

SEC("fexit/srp_remove_work")
int BPF_PROG(destroyed, const struct work_struct *work)
{
	return stats_retire(
		(__u64)core_container_of(address_of(work), struct srp_target_port, remove_work));
}

SEC("run/state")
int sample_state(const struct sample *ctx)
{
	struct conn_stats *stats = stats_for_sample(ctx->key, ctx->now_ns);

	block_begin_sample(ctx->now_ns);
	if (stats)
		stats_sampled(stats, state_of(stats));
	return 0;
}

SEC("run/in_flight" GIVES(in_flight, age))
int sample_rq_state(const struct sample *ctx)
{
	sample_tag_set(tag_set_of((void *)ctx->key));
	return record_stalled_request(ctx->key);
}

SEC("fentry/srp_queuecommand")
int BPF_PROG(dispatched, const struct Scsi_Host *host, const struct scsi_cmnd *command)
{
	const struct conn_stats *stats = target_port(key_of(host));

	if (stats)
		block_dispatched(request_before((void *)address_of(command)), UNTYPED, stats->key,
				 true);
	return 0;
}

/* Every Send is signalled. A command whose post fails is tried again. */
SEC("fexit/srp_post_send" GIVES(posts, signaling, post_errors))
int BPF_PROG(posted, const struct srp_rdma_ch *channel, void *unit, int length, int err)
{
	struct conn_stats *stats = target_of(channel);

	if (stats)
		stats_post(stats, true);
	if (err)
		stats_failure(stats, EVENT_post_error, err, 0);
	return 0;
}

static __always_inline struct conn_stats *stats_of_completion(const struct ib_cq *cq,
							      const struct ib_wc *wc)
{
	return target_of(cq->cq_context);
}

COMPLETION("fentry/srp_", recv_done, recv)
COMPLETION("fentry/srp_", send_done, send)
COMPLETION("fentry/srp_", reg_mr_err_done, reg)
COMPLETION("fentry/srp_", inv_rkey_err_done, inv)
