// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `nvmet` source: the NVMe-oF target on RDMA, with a stats entry for each nvmet_ctrl. */
#define TARGET_MODULE "nvmet_rdma"
#include "bpf/target/nvmet.bpf.h"

static __always_inline __u32 code_of(const struct nvmet_req *req, enum typing typing)
{
	const struct nvme_command *command = PEEK(typing, req, cmd);
	const struct nvmet_sq *queue = PEEK(typing, req, sq);
	__u8 opcode = PEEK(typing, command, common.opcode);

	return PEEK(typing, queue, qid) ? opcode : ADMIN(opcode);
}

/* A queue that is being destroyed may point to a controller whose stats entry is retired. */
__noinline int open_host(__u64 address)
{
	const struct nvmet_rdma_queue *queue = (void *)address;
	const struct nvmet_ctrl *ctrl = BPF_CORE_READ(queue, nvme_sq.ctrl);
	int state = BPF_CORE_READ(queue, state);
	struct conn_stats *stats;

	if (!ctrl || state != KERNEL(nvmet_rdma_queue_state, NVMET_RDMA_Q_LIVE))
		return 0;
	stats = initiator_open((__u64)ctrl, (__u64)BPF_CORE_READ(queue, cm_id));
	if (!stats)
		return 0;
	BPF_CORE_READ_STR_INTO(&stats->priv.identity.initiator, ctrl, hostnqn);
	bpf_probe_read_kernel_str(stats->priv.identity.target, sizeof(stats->priv.identity.target),
				  BPF_CORE_READ(ctrl, subsys, subsysnqn));
	return stats_publish(stats);
}

static __always_inline struct conn_stats *host_of(const struct nvmet_rdma_queue *queue)
{
	const struct nvmet_ctrl *ctrl = FAST_READ(queue, nvme_sq.ctrl);

	return stats_find_or(ctrl, open_host(address_of(queue)));
}

/* A request for asynchronous events waits for good, and that is no stall. */
static __always_inline bool command_is_served(__u64 req)
{
	const struct nvmet_rdma_rsp *rsp = core_container_of(req, struct nvmet_rdma_rsp, req);
	const struct nvmet_rdma_queue *queue = BPF_CORE_READ(rsp, queue);
	const struct sbitmap_word *word;
	__u32 shift;
	int tag;

	if (code_of((void *)req, UNTYPED) == ADMIN(NVME_ASYNC_EVENT_REQUEST))
		return false;
	if (!bpf_core_field_exists(queue->rsp_tags))
		return !BPF_CORE_READ((struct nvmet_req *)req, cqe, sq_head);
	tag = BPF_CORE_READ(rsp, tag);
	shift = BPF_CORE_READ(queue, rsp_tags.shift);
	word = (void *)BPF_CORE_READ(queue, rsp_tags.map) +
	       (tag >> shift) * bpf_core_type_size(struct sbitmap_word);
	return tag < 0 || (BPF_CORE_READ(word, word) & ~BPF_CORE_READ(word, cleared)) &
				  1UL << (tag & ((1 << shift) - 1));
}

static __always_inline bool adopt_if_served(__u64 address, __u32 index)
{
	const struct nvmet_rdma_queue *queue = (void *)address;
	const struct nvmet_rdma_rsp *rsp;

	if (!bpf_core_field_exists(queue->rsp_tags) ||
	    index >= BPF_CORE_READ(queue, rsp_tags.depth))
		return false;
	rsp = (void *)BPF_CORE_READ(queue, rsps) +
	      index * bpf_core_type_size(struct nvmet_rdma_rsp);
	if (BPF_CORE_READ(rsp, queue) && command_is_served((__u64)&rsp->req))
		command_adopt((__u64)&rsp->req,
			      stats_find((__u64)BPF_CORE_READ(queue, nvme_sq.ctrl)));
	return true;
}

static __always_inline struct conn_stats *stats_of_queue(__u64 queue)
{
	return host_of((void *)queue);
}

/* For every transport, but only RDMA's completion of a Receive opens a stats entry. */
SEC("tp_btf/nvmet_req_init")
int BPF_PROG(arrived, const struct nvmet_req *req)
{
	return req ? command_begin(address_of(req), stats_find((__u64)req->sq->ctrl)) : 0;
}

/* For every transport too. */
static __always_inline int answered(const __u64 *args)
{
	const struct nvmet_req *req = (void *)args[0];
	const struct nvmet_rdma_rsp *rsp;
	struct answer answer;

	if (!req || req->ops->type != NVMF_TRTYPE_RDMA)
		return 0;
	answer = (struct answer){ address_of(req), code_of(req, TYPED), req->cmd->common.nsid,
				  req->transfer_len, req->cqe->status >> 1 };
	rsp = core_container_of(answer.req, struct nvmet_rdma_rsp, req);
	if (unlikely(answer.status) && !req->sq->ctrl && answer.code == ADMIN(NVME_FABRICS_COMMAND))
		return connect_failed((__u64)BPF_CORE_READ(rsp, queue, cm_id), answer.status);
	return count_answer(stats_find((__u64)req->sq->ctrl), &answer);
}

ON_ANSWER("tp_btf", answered)

SEC("fentry/nvmet_keep_alive_timer" GIVES(causes))
int BPF_PROG(keep_alive_due, const struct work_struct *work)
{
	const struct nvmet_ctrl *ctrl =
		core_container_of(address_of(work), struct nvmet_ctrl, ka_work);
	struct conn_stats *stats = stats_find((__u64)ctrl);

	if (stats && !BPF_CORE_READ(ctrl, reset_tbkas))
		stats_disconnected(stats, ETIMEDOUT, NOTE_no_keep_alive);
	return 0;
}

/*
 * A host that leaves in order drops its I/O queues, then shuts down or disables the controller, and
 * drops the admin queue last.
 */
SEC("fentry/nvmet_rdma_release_queue_work")
int BPF_PROG(queue_released, const struct work_struct *work)
{
	const struct nvmet_rdma_queue *queue =
		core_container_of(address_of(work), struct nvmet_rdma_queue, release_work);
	const struct nvmet_ctrl *ctrl = BPF_CORE_READ(queue, nvme_sq.ctrl);
	__u32 settings_register = BPF_CORE_READ(ctrl, cc);

	if (BPF_CORE_READ(queue, nvme_sq.qid))
		return 0;
	return initiator_hung_up(stats_find((__u64)ctrl),
				 (settings_register & (NVME_CC_ENABLE | NVME_CC_SHUTDOWN)) !=
					 NVME_CC_ENABLE);
}

SEC("fentry/nvmet_ctrl_free")
int BPF_PROG(destroyed, const struct kref *ref)
{
	return stats_retire((__u64)core_container_of(address_of(ref), struct nvmet_ctrl, ref));
}

static __always_inline struct conn_stats *stats_of_completion(const struct ib_cq *cq,
							      const struct ib_wc *wc)
{
	return host_of(wc->qp->qp_context);
}

/* It is essential, since it opens the stats entry. */
COMPLETION_GIVING("fentry/nvmet_rdma_", recv_done, recv, "", (void)0)
COMPLETION("fentry/nvmet_rdma_", send_done, send)
COMPLETION("fentry/nvmet_rdma_", read_data_done, read)
COMPLETION("?fentry/nvmet_rdma_", write_data_done, write)
