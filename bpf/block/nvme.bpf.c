// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `nvme` source: the NVMe-oF host on RDMA, with a stats entry for each nvme_rdma_ctrl. */
#include "bpf/block/nvme_multipath.bpf.h"

#include "bpf/lib/logins.bpf.h"
#include "bpf/lib/round_trip.bpf.h"

#define NS_PER_S 1000000000ULL

static __always_inline bool is_live(const struct nvme_rdma_ctrl *ctrl)
{
	return (int)BPF_CORE_READ(ctrl, ctrl.state) == STATE(LIVE);
}

/* The driver lists a controller once its first attempt has succeeded. */
static __always_inline bool was_ever_up(const struct nvme_rdma_ctrl *ctrl)
{
	return BPF_CORE_READ(ctrl, list.next) != &ctrl->list;
}

static __always_inline enum conn_state state_of(const struct conn_stats *stats)
{
	const struct nvme_rdma_ctrl *ctrl = (void *)stats->key;
	int state = BPF_CORE_READ(ctrl, ctrl.state);

	if (stats->gave_up)
		return CONN_given_up;
	if (state == STATE(LIVE))
		return CONN_up;
	if (state == STATE(RESETTING) || (state == STATE(CONNECTING) && was_ever_up(ctrl)))
		return CONN_down;
	return CONN_unknown;
}

static __always_inline void own_tag_sets(const struct nvme_rdma_ctrl *ctrl)
{
	block_priv((__u64)&ctrl->tag_set, (__u64)ctrl);
	block_priv((__u64)&ctrl->admin_tag_set, (__u64)ctrl);
}

/* Of paths that went down before we came, only their attempts tell which did so last. */
static __always_inline void backdate_outage(struct conn_stats *stats, const struct nvme_ctrl *ctrl)
{
	__u64 down_for_ns = NS_PER_S * BPF_CORE_READ(ctrl, nr_reconnects) *
			    BPF_CORE_READ(ctrl, opts, reconnect_delay);

	if (stats->down_ns > down_for_ns)
		stats->down_ns -= down_for_ns;
}

__noinline int open_controller(__u64 key)
{
	const struct nvme_rdma_ctrl *ctrl = (void *)key;
	struct conn_stats *stats = key ? stats_open(key) : NULL;
	struct nvme_priv *priv;

	if (!stats)
		return 0;
	priv = &stats->priv;
	bpf_probe_read_kernel_str(priv->identity.nqn, sizeof(priv->identity.nqn),
				  BPF_CORE_READ(ctrl, ctrl.opts, subsysnqn));
	priv->identity.instance = BPF_CORE_READ(ctrl, ctrl.instance);
	priv->identity.is_bound = BPF_CORE_READ(ctrl, src_addr.ss_family) != 0;
	read_address(&priv->ends.local, &ctrl->src_addr, false);
	read_address(&priv->ends.peer, &ctrl->addr, true);
	/* A controller that is down keeps a pointer to an id that has been freed. */
	if (is_live(ctrl))
		read_port(stats, BPF_CORE_READ(ctrl, queues, cm_id));
	stats_set_state(stats, state_of(stats));
	backdate_outage(stats, &ctrl->ctrl);
	own_tag_sets(ctrl);
	recheck_paths();
	stats_publish(stats);
	return 0;
}

static __always_inline struct conn_stats *controller(const struct nvme_rdma_ctrl *ctrl)
{
	return stats_find_or(ctrl, open_controller(address_of(ctrl)));
}

static __always_inline struct conn_stats *controller_of(const struct nvme_rdma_queue *queue)
{
	return controller(FAST_READ(queue, ctrl));
}

static __always_inline const struct nvme_rdma_request *rdma_part(__u64 request)
{
	return (void *)request + bpf_core_type_size(struct request);
}

/* A controller that is down fires no hook. The tool reads its state, which comes here. */
SEC("fentry/nvme_sysfs_show_state" GIVES(idle_connections))
int BPF_PROG(shared_controller_shown, const struct device *device)
{
	const struct nvme_ctrl *ctrl = (void *)address_of(device->driver_data);

	if (kernel_text_begins(BPF_CORE_READ(ctrl, ops, name), "rdma"))
		controller((void *)key_of(ctrl));
	return 0;
}

SEC("fentry/nvme_rdma_cm_handler" GIVES(causes))
int BPF_PROG(cm_event, const struct rdma_cm_id *id, const struct rdma_cm_event *event)
{
	stats_cm_event(controller_of(id->context), id, event);
	return 0;
}

SEC("fentry/nvme_start_ctrl")
int BPF_PROG(connected, const struct nvme_ctrl *ctrl)
{
	const struct nvme_rdma_ctrl *rdma = (void *)key_of((void *)address_of(ctrl));

	stats_attempted(stats_find((__u64)rdma), 0, was_ever_up(rdma));
	return 0;
}

/* A positive result is the status of an NVMe command, of which the caller gets EIO. */
static __always_inline int attempt_ended(__u64 ctrl, int result)
{
	struct conn_stats *stats = result ? controller((void *)ctrl) : NULL;
	struct cause refusal = cause_of_nvme_connect(result);

	if (!stats)
		return 0;
	stats_publish(stats);
	stats_attempt_failed(stats, result < 0 ? result : -refusal.err,
			     result < 0 ? NOTE_none : refusal.note);
	return 0;
}

SEC("fexit/nvme_rdma_setup_ctrl" GIVES(causes))
int BPF_PROG(attempted___whole, const struct nvme_rdma_ctrl *ctrl, bool is_new, int result)
{
	return attempt_ended(address_of(ctrl), result);
}

/* For arm64, gcc splits that function after this first step, where nearly every attempt fails. */
SEC("fexit/nvme_rdma_configure_admin_queue" GIVES(causes))
int BPF_PROG(attempted___first_step, const struct nvme_rdma_ctrl *ctrl, bool is_new, int result)
{
	return attempt_ended(address_of(ctrl), result);
}

SEC("fentry/nvme_rdma_timeout" GIVES(causes))
int BPF_PROG(timed_out, const struct request *request)
{
	const struct nvme_rdma_request *rdma = rdma_part(address_of(request));
	const struct nvme_rdma_ctrl *ctrl = BPF_CORE_READ(rdma, queue, ctrl);
	struct conn_stats *stats = controller(ctrl);

	if (stats && is_live(ctrl))
		stats_disconnected(stats, ETIMEDOUT, NOTE_timeout);
	return 0;
}

SEC("fentry/nvme_rdma_error_recovery_work" GIVES(causes))
int BPF_PROG(recovering, const struct work_struct *work)
{
	struct conn_stats *stats =
		controller(core_container_of(address_of(work), struct nvme_rdma_ctrl, err_work));

	if (stats)
		stats_recovering(stats);
	return 0;
}

/* The moment decides which path went down last, so this cannot wait for a sample. */
SEC("fexit/nvme_change_ctrl_state")
int BPF_PROG(state_changed, const struct nvme_ctrl *ctrl)
{
	struct conn_stats *stats = stats_find(key_of((void *)address_of(ctrl)));

	recheck_paths();
	if (stats)
		stats_set_state(stats, state_of(stats));
	return 0;
}

/*
 * The driver calls this after ctrl_loss_tmo, when the target refuses it for good, and when the
 * adapter goes. What `nvme disconnect` asks for goes through nvme_delete_ctrl_sync().
 */
SEC("fentry/nvme_delete_ctrl")
int BPF_PROG(giving_up, const struct nvme_ctrl *ctrl)
{
	struct conn_stats *stats = stats_find(key_of((void *)address_of(ctrl)));

	if (stats && state_of(stats) != CONN_unknown)
		stats->gave_up = true;
	return 0;
}

SEC("fentry/nvme_rdma_free_ctrl")
int BPF_PROG(destroyed, const struct nvme_ctrl *ctrl)
{
	return stats_retire(key_of((void *)address_of(ctrl)));
}

SEC("run/state")
int sample_state(const struct sample *ctx)
{
	struct conn_stats *stats = stats_for_sample(ctx->key, ctx->now_ns);
	const struct nvme_rdma_ctrl *ctrl = (void *)ctx->key;

	if (block_begin_sample(ctx->now_ns))
		waits_sweep();
	if (!stats)
		return 0;
	stats_sampled(stats, state_of(stats));
	if (stats->down_ns)
		recheck_paths();
	own_tag_sets(ctrl);
	return 0;
}

SEC("run/in_flight" GIVES(in_flight, age))
int sample_rq_state(const struct sample *ctx)
{
	const struct nvme_rdma_ctrl *ctrl = (void *)ctx->key;

	sample_tag_set((__u64)&ctrl->tag_set);
	sample_tag_set((__u64)&ctrl->admin_tag_set);
	/* Somebody waits for the first Connect command. A later one is the kernel's own affair. */
	if (!was_ever_up(ctrl))
		sample_reserved_tags(&ctrl->admin_tag_set, ctx->key);
	multipath_sample(&ctrl->ctrl);
	return record_stalled_request(ctx->key);
}

static __always_inline __u64 cqe_of(__u64 request)
{
	return (__u64)&rdma_part(request)->sqe.cqe;
}

/*
 * While it is down, a controller sends only the commands that connect it. The round trip begins
 * here, a few microseconds early, which saves a hook at the post.
 */
SEC("fentry/nvme_rdma_queue_rq")
int BPF_PROG(dispatched, const struct blk_mq_hw_ctx *hctx, const struct blk_mq_queue_data *data)
{
	const struct conn_stats *stats = controller_of(hctx->driver_data);
	const struct request *request = data->rq;
	bool can_send;
	__u64 now;

	if (!stats)
		return 0;
	can_send = !stats->down_ns || is_passed_through(request->cmd_flags);
	now = block_dispatched(request, TYPED, stats->key, can_send);
	if (can_send)
		trip_begin(stats, percpu_of(stats), cqe_of(address_of(request)), now);
	return 0;
}

/*
 * The two steps of mapping are inlined, so we know them by how they fail. The driver turns a failed
 * DMA mapping into a path error, and a failed registration into an I/O error. A failed post can
 * give either, but has been reported by then.
 */
static __always_inline int mapping_failed(__u64 request, enum event_kind kind)
{
	const struct nvme_rdma_request *rdma = rdma_part(request);
	const struct nvme_rdma_queue *queue = BPF_CORE_READ(rdma, queue);
	struct rq_state *rq_state = rq_states_find(application_request(request));

	if (!rq_state || rq_state->cause_reported || !is_live(BPF_CORE_READ(queue, ctrl)) ||
	    !(BPF_CORE_READ(queue, flags) & 1UL << KERNEL(nvme_rdma_queue_flags, NVME_RDMA_Q_LIVE)))
		return 0;
	rq_state->cause_reported = true;
	/* Its callers also end round trips, which must not depend on this field. */
	stats_failure(stats_find(rq_state->key), kind, EIO,
		      bpf_core_field_exists(rdma->data_sgl.nents)
			      ? BPF_CORE_READ(rdma, data_sgl.nents)
			      : 0);
	return 0;
}

/* The driver ends in one of these two whenever it does not post a request. */
SEC("fentry/nvme_host_path_error" GIVES(map_errors, round_trip))
int BPF_PROG(path_error, const struct request *request)
{
	trip_cancel(cqe_of(address_of(request)));
	return mapping_failed(address_of(request), EVENT_sgerr);
}

SEC("fexit/nvme_rdma_queue_rq" GIVES(map_errors, round_trip))
int BPF_PROG(refused, void *hctx, const struct blk_mq_queue_data *data, __u8 status)
{
	if (likely(!status))
		return 0;
	trip_cancel(cqe_of(address_of(data->rq)));
	return status == BLK_STS_IOERR ? mapping_failed(address_of(data->rq), EVENT_maperr) : 0;
}

/* Every Send is signalled. */
SEC("fexit/nvme_rdma_post_send" GIVES(posts, signaling, post_errors))
int BPF_PROG(posted, const struct nvme_rdma_queue *queue, const struct nvme_rdma_qe *element,
	     void *sge, __u32 nr_sges, void *first, int err)
{
	struct conn_stats *stats = controller(queue->ctrl);

	if (stats)
		stats_post(stats, true);
	if (likely(!err))
		return 0;
	stats_failure(stats, EVENT_post_error, err, 0);
	rq_state_mark_reported((__u64)request_before(
		core_container_of(address_of(element), struct nvme_rdma_request, sqe)));
	return 0;
}

static __always_inline struct conn_stats *stats_of_completion(const struct ib_cq *cq,
							      const struct ib_wc *wc)
{
	return controller_of(wc->qp->qp_context);
}

COMPLETION("fentry/nvme_rdma_", recv_done, recv)
SEND_COMPLETION("fentry/nvme_rdma_", send_done)
COMPLETION("fentry/nvme_rdma_", async_done, send)
COMPLETION("fentry/nvme_rdma_", memreg_done, reg)
COMPLETION("fentry/nvme_rdma_", sig_done, reg)
COMPLETION("fentry/nvme_rdma_", inv_rkey_done, inv)
