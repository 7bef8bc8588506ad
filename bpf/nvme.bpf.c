// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `nvme` source: the NVMe-oF host's RDMA transport, with an account for each nvme_rdma_ctrl. */
#include "bpf/block.bpf.h"

#include "vmlinux/nvme.h"

static __always_inline bool is_live(const struct nvme_rdma_ctrl *ctrl)
{
	return BPF_CORE_READ(ctrl, ctrl.state) == NVME_CTRL_LIVE;
}

__noinline int open_controller(__u64 key)
{
	const struct nvme_rdma_ctrl *ctrl = (void *)key;
	struct account *account = key ? account_open(key) : NULL;
	struct origin *origin;

	if (!account)
		return 0;
	origin = &account->origin;
	bpf_probe_read_kernel_str(origin->name, sizeof(origin->name),
				  BPF_CORE_READ(ctrl, ctrl.opts, subsysnqn));
	origin->index = BPF_CORE_READ(ctrl, ctrl.instance);
	origin->is_bound = BPF_CORE_READ(ctrl, src_addr.ss_family) != 0;
	read_address(&origin->local, &ctrl->src_addr, false);
	read_address(&origin->peer, &ctrl->addr, true);
	/* A controller that is down keeps a pointer to an id that has been freed. */
	if (is_live(ctrl))
		read_port(account, BPF_CORE_READ(ctrl, queues, cm_id));
	account_publish(account);
	return 0;
}

static __always_inline struct account *controller(const struct nvme_rdma_ctrl *ctrl)
{
	struct account *account = account_find((__u64)ctrl);

	if (account)
		return account;
	open_controller((__u64)ctrl);
	return account_find((__u64)ctrl);
}

static __always_inline struct account *controller_of(const struct nvme_rdma_queue *queue)
{
	return controller(BPF_CORE_READ(queue, ctrl));
}

static __always_inline const struct nvme_rdma_request *rdma_part(__u64 request)
{
	return (void *)request + bpf_core_type_size(struct request);
}

/* A controller that is down fires no hook. The tool reads its state, which comes here. */
SEC("fentry/nvme_sysfs_show_state")
int BPF_PROG(controller_shown, const struct device *device)
{
	const struct nvme_ctrl *ctrl = (void *)address_of(device->driver_data);

	if (kernel_text_begins(BPF_CORE_READ(ctrl, ops, name), "rdma"))
		controller(core_container_of(ctrl, struct nvme_rdma_ctrl, ctrl));
	return 0;
}

SEC("fentry/nvme_rdma_cm_handler")
int BPF_PROG(cm_event, const struct rdma_cm_id *id, const struct rdma_cm_event *event)
{
	account_cm_event(controller_of(id->context), id, event);
	return 0;
}

SEC("fexit/nvme_rdma_setup_ctrl")
int BPF_PROG(connected, const struct nvme_rdma_ctrl *ctrl, bool is_new, int result)
{
	/* A positive result is the status of an NVMe command. */
	account_attempted(controller((void *)address_of(ctrl)), result > 0 ? -EIO : result,
			  !is_new);
	return 0;
}

SEC("fentry/nvme_rdma_timeout")
int BPF_PROG(timed_out, const struct request *request)
{
	const struct nvme_rdma_request *rdma = rdma_part(address_of(request));
	const struct nvme_rdma_ctrl *ctrl = BPF_CORE_READ(rdma, queue, ctrl);
	struct account *account = controller(ctrl);

	if (account && is_live(ctrl))
		account_disconnected(account, ETIMEDOUT, NOTE_timeout);
	return 0;
}

SEC("fentry/nvme_rdma_error_recovery_work")
int BPF_PROG(recovering, const struct work_struct *work)
{
	struct account *account =
		controller(core_container_of(address_of(work), struct nvme_rdma_ctrl, err_work));

	if (account)
		account_disconnected(account, ECONNRESET, NOTE_no_cause);
	return 0;
}

SEC("fentry/nvme_rdma_free_ctrl")
int BPF_PROG(destroyed, const struct nvme_ctrl *ctrl)
{
	return account_retire(
		(__u64)core_container_of(address_of(ctrl), struct nvme_rdma_ctrl, ctrl));
}

SEC("raw_tp")
int sample(const struct sample *ctx)
{
	return flights_sample(ctx, !is_live((void *)ctx->key));
}

SEC("fentry/nvme_rdma_queue_rq")
int BPF_PROG(dispatched, const struct blk_mq_hw_ctx *hctx, const struct blk_mq_queue_data *data)
{
	const struct account *account = controller_of(hctx->driver_data);
	const struct request *request = data->rq;

	if (account)
		block_dispatched(account, (__u64)request, request->cmd_flags,
				 request->start_time_ns);
	return 0;
}

/*
 * The two steps of mapping are inlined, so we know them by how they fail. The driver turns a failed
 * DMA mapping into a path error, and a failed registration into an I/O error. A failed post can
 * give either, but has explained itself by then.
 */
static __always_inline int mapping_failed(__u64 request, enum event_kind kind)
{
	const struct nvme_rdma_request *rdma = rdma_part(request);
	const struct nvme_rdma_queue *queue = BPF_CORE_READ(rdma, queue);
	struct flight *flight = flight_find(request);

	if (!flight || flight->explained || !is_live(BPF_CORE_READ(queue, ctrl)) ||
	    !(BPF_CORE_READ(queue, flags) & NVME_RDMA_Q_LIVE))
		return 0;
	flight->explained = true;
	account_failure(account_find(flight->key), kind, EIO, BPF_CORE_READ(rdma, data_sgl.nents));
	return 0;
}

SEC("fentry/nvme_host_path_error")
int BPF_PROG(path_error, const struct request *request)
{
	return mapping_failed(address_of(request), EVENT_sgerr);
}

SEC("fexit/nvme_rdma_queue_rq")
int BPF_PROG(refused, void *hctx, const struct blk_mq_queue_data *data, __u8 status)
{
	return status == BLK_STS_IOERR ? mapping_failed(address_of(data->rq), EVENT_maperr) : 0;
}

/* Every Send is signalled. */
SEC("fexit/nvme_rdma_post_send")
int BPF_PROG(posted, const struct nvme_rdma_queue *queue, const struct nvme_rdma_qe *element,
	     void *sge, __u32 nr_sges, void *first, int err)
{
	struct account *account = controller_of(queue);

	if (account)
		account_post(account, true);
	if (!err)
		return 0;
	account_failure(account, EVENT_post_error, err, 0);
	flight_explain((__u64)request_before(
		core_container_of(address_of(element), struct nvme_rdma_request, sqe)));
	return 0;
}

#define COMPLETION(handler, opcode)                                                           \
	SEC("fentry/nvme_rdma_" #handler)                                                     \
	int BPF_PROG(handler, void *cq, const struct ib_wc *wc)                               \
	{                                                                                     \
		account_wc(controller_of(wc->qp->qp_context), RDMASCOPE_OPCODE_##opcode, wc); \
		return 0;                                                                     \
	}

COMPLETION(recv_done, recv)
COMPLETION(send_done, send)
COMPLETION(async_done, send)
COMPLETION(memreg_done, reg)
COMPLETION(sig_done, reg)
COMPLETION(inv_rkey_done, inv)
