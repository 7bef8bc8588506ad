// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The `nvmet` source at level `outer`. A vendor replaces all of nvmet, so this reads the commands
 * and completions as they are on the wire, and has a stats entry for each nvmet_ctrl.
 */
#define HAS_NO_BTF
#define TRANSPORT_MODULE MODULE_nvmet_rdma
#include "bpf/target/nvmet.bpf.h"

#define MAX_WORDS_TO_SQ 64   /* in an nvmet_rdma_queue */
#define MAX_WORDS_TO_KREF 96 /* in an nvmet_ctrl, which is far larger */
#define MAX_CTRL_BYTES 2048
#define NQN_SIZE 256
#define SEARCH_EVERY_NS 100000000ULL

/* Of the nvmet_sq in its queue. It is 0 until a command has shown it. */
static __u64 sq_offset;

/* A queue begins with its rdma_cm_id and its queue pair, and the id points to that too. */
__noinline __u64 cm_id_of_queue(__u64 queue)
{
	__u64 id = word_at(queue, 0), qp = word_at(queue, 1);

	return qp && cm_id_qp(id) == qp && word_at(id, 0) == word_at(qp, 0) ? id : 0;
}

/* TCP has data in the capsule too, so the search may be in vain, and is not made for each. */
static __always_inline void find_sq_offset(__u64 sq, __u8 sgl_type)
{
	static __u64 searched_ns;
	__u64 now = bpf_ktime_get_ns();

	if ((sgl_type & 0xf0) != SGL_KEYED &&
	    (sgl_type != SGL_IN_CAPSULE || searched_ns + SEARCH_EVERY_NS > now))
		return;
	searched_ns = now;
	for (__u64 words = 2; words < MAX_WORDS_TO_SQ; words++) {
		if (cm_id_of_queue(sq - 8 * words)) {
			sq_offset = 8 * words;
			return;
		}
	}
}

/* 0 for another transport's. An nvmet_sq begins with its controller. */
#define cm_id_of_sq(sq) (sq_offset ? cm_id_of_queue((sq)-sq_offset) : 0)
#define ctrl_of_sq(sq) word_at(sq, 0)

__noinline int is_nqn(__u64 address)
{
	return kernel_text_begins((char *)address, "nqn.");
}

/* A controller has the subsystem's name and then the host's. New kernels have only the second. */
static __always_inline void read_names(struct conn_stats *stats, __u64 ctrl)
{
	char *host = stats->priv.identity.initiator, *target = stats->priv.identity.target;

	for (__u64 offset = 0; offset < MAX_CTRL_BYTES; offset += 4) {
		if (!is_nqn(ctrl + offset))
			continue;
		if (is_nqn(ctrl + offset + NQN_SIZE)) {
			bpf_probe_read_kernel_str(target, NQN_SIZE, (char *)ctrl + offset);
			offset += NQN_SIZE;
		}
		bpf_probe_read_kernel_str(host, NQN_SIZE, (char *)ctrl + offset);
		return;
	}
}

__noinline int open_host(__u64 sq, __u32 sgl_type)
{
	struct conn_stats *stats;
	__u64 id;

	if (!sq_offset)
		find_sq_offset(sq, sgl_type);
	id = cm_id_of_sq(sq);
	stats = id && ctrl_of_sq(sq) ? initiator_open(ctrl_of_sq(sq), id) : NULL;
	if (!stats)
		return 0;
	read_names(stats, stats->key);
	return stats_publish(stats);
}

/* A host that is idle is found by its keep-alives. */
static __always_inline struct conn_stats *stats_of_queue(__u64 queue)
{
	return sq_offset ? stats_find(ctrl_of_sq(queue + sq_offset)) : NULL;
}

/* Only the driver knows where a queue's commands lie. */
static __always_inline bool adopt_if_served(__u64 queue, __u32 index)
{
	return false;
}

#define read_as(value, address) bpf_probe_read_kernel(value, sizeof(*(value)), (void *)(address))

static __always_inline bool command_is_served(__u64 req)
{
	struct wire_completion completion = {};

	read_as(&completion, word_at(req, offsetof(struct nvmet_req_start, cqe) / 8));
	return !completion.sq_head;
}

/*
 * The arguments are (req, command), and the second checks the first. A request for asynchronous
 * events waits for good, and no I/O command that this target serves has its opcode.
 */
ON_TRACEPOINT("nvmet_req_init", arrived, 2)
{
	struct nvmet_req_start req = {};
	struct wire_command command = {};
	__u64 ctrl;

	read_as(&req, call->args[0]);
	read_as(&command, req.cmd);
	if (req.cmd != call->args[1] || command.opcode == NVME_ASYNC_EVENT_REQUEST)
		return 0;
	ctrl = ctrl_of_sq(req.sq);
	return command_begin(call->args[0],
			     stats_find_or(ctrl, open_host(req.sq, command.sgl_type)));
}

/* The completion's copy of the command's id checks where we have found the two. */
static __always_inline int answered(const __u64 *args)
{
	struct wire_completion completion = {};
	struct nvmet_req_start req = {};
	struct wire_command command = {};
	struct answer answer;
	__u64 ctrl;

	read_as(&req, args[0]);
	read_as(&command, req.cmd);
	if (read_as(&completion, req.cqe) || completion.command_id != command.id)
		return 0;
	ctrl = ctrl_of_sq(req.sq);
	answer =
		(struct answer){ args[0], completion.sq_id ? command.opcode : ADMIN(command.opcode),
				 command.nsid, command.length, completion.status >> 1 };
	if ((command.sgl_type & 0xf0) == SGL_KEYED)
		answer.bytes &= 0xffffff;
	if (unlikely(answer.status) && !ctrl && answer.code == ADMIN(NVME_FABRICS_COMMAND))
		return connect_failed(cm_id_of_sq(req.sq), answer.status);
	return count_answer(stats_find(ctrl), &answer);
}

ON_ANSWER("tp_bare", answered)

__noinline int is_host(__u64 key)
{
	return stats_find(key) != NULL;
}

/* Its argument is a kref, somewhere in the controller. */
ON_ENTRY("nvmet_ctrl_free", destroyed, 1)
{
	__u64 key = call->args[0] & ~7ULL;

	for (int i = 0; i < MAX_WORDS_TO_KREF && !is_host(key); i++)
		key -= 8;
	return transport_retire(key);
}
