// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * As much of libibverbs as verbs_user needs, for a machine without a device. Each post succeeds at
 * once, and moves nothing. With MOCK_VERBS_SILENT set, none ever completes or fills the queue.
 * Its locks spin, as a real provider's do.
 */
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdlib.h>

#undef ibv_reg_mr

#define ROOM 64

struct queue {
	struct ibv_cq_ex cq;
	pthread_spinlock_t lock;
	struct ibv_wc completions[ROOM], current;
	unsigned int nr_added, nr_taken;
};

struct pair {
	struct ibv_qp_ex qp;
	pthread_spinlock_t lock;
	struct ibv_send_wr built;
};

static bool is_silent;

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *request, struct ibv_send_wr **refused)
{
	struct queue *queue = (struct queue *)qp->send_cq;
	bool is_full;

	pthread_spin_lock(&queue->lock);
	is_full = queue->nr_added - queue->nr_taken == ROOM;
	if (is_full)
		*refused = request;
	else if (request->send_flags & IBV_SEND_SIGNALED && !is_silent)
		queue->completions[queue->nr_added++ % ROOM] = (struct ibv_wc){
			.wr_id = request->wr_id,
			.opcode = request->opcode == IBV_WR_RDMA_READ ? IBV_WC_RDMA_READ
								      : IBV_WC_RDMA_WRITE,
			.qp_num = qp->qp_num,
		};
	pthread_spin_unlock(&queue->lock);
	return is_full ? ENOMEM : 0;
}

static int poll_cq(struct ibv_cq *cq, int wanted, struct ibv_wc *completions)
{
	struct queue *queue = (struct queue *)cq;
	int count = 0;

	pthread_spin_lock(&queue->lock);
	while (count < wanted && queue->nr_taken != queue->nr_added)
		completions[count++] = queue->completions[queue->nr_taken++ % ROOM];
	pthread_spin_unlock(&queue->lock);
	return count;
}

static int next_poll(struct ibv_cq_ex *cq)
{
	struct queue *queue = (struct queue *)cq;

	if (queue->nr_taken == queue->nr_added)
		return ENOENT;
	queue->current = queue->completions[queue->nr_taken++ % ROOM];
	cq->wr_id = queue->current.wr_id;
	return 0;
}

static void end_poll(struct ibv_cq_ex *cq)
{
	pthread_spin_unlock(&((struct queue *)cq)->lock);
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attributes)
{
	int err;

	pthread_spin_lock(&((struct queue *)cq)->lock);
	err = next_poll(cq);
	if (err)
		end_poll(cq);
	return err;
}

static enum ibv_wc_opcode read_opcode(struct ibv_cq_ex *cq)
{
	return ((struct queue *)cq)->current.opcode;
}

static uint32_t read_qp_num(struct ibv_cq_ex *cq)
{
	return ((struct queue *)cq)->current.qp_num;
}

/* As a real provider does, it offers only what was asked for. */
static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context,
				      struct ibv_cq_init_attr_ex *asked)
{
	struct queue *queue = calloc(1, sizeof(*queue));

	pthread_spin_init(&queue->lock, PTHREAD_PROCESS_PRIVATE);
	queue->cq = (struct ibv_cq_ex){
		.context = context,
		.start_poll = start_poll,
		.next_poll = next_poll,
		.end_poll = end_poll,
		.read_opcode = read_opcode,
		.read_qp_num = asked->wc_flags & IBV_WC_EX_WITH_QP_NUM ? read_qp_num : NULL,
	};
	return &queue->cq;
}

static void wr_start(struct ibv_qp_ex *qp)
{
	pthread_spin_lock(&((struct pair *)qp)->lock);
}

static void build(struct ibv_qp_ex *qp, enum ibv_wr_opcode opcode)
{
	((struct pair *)qp)->built = (struct ibv_send_wr){ .wr_id = qp->wr_id,
							   .opcode = opcode,
							   .send_flags = qp->wr_flags };
}

static void wr_rdma_read(struct ibv_qp_ex *qp, uint32_t key, uint64_t address)
{
	build(qp, IBV_WR_RDMA_READ);
}

static void wr_rdma_write(struct ibv_qp_ex *qp, uint32_t key, uint64_t address)
{
	build(qp, IBV_WR_RDMA_WRITE);
}

static void wr_set_sge(struct ibv_qp_ex *qp, uint32_t key, uint64_t address, uint32_t length)
{
}

static int wr_complete(struct ibv_qp_ex *qp)
{
	struct pair *pair = (struct pair *)qp;
	struct ibv_send_wr *refused;
	int err = post_send(&qp->qp_base, &pair->built, &refused);

	pthread_spin_unlock(&pair->lock);
	return err;
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *asked)
{
	static uint32_t last_number;
	struct pair *pair = calloc(1, sizeof(*pair));

	pthread_spin_init(&pair->lock, PTHREAD_PROCESS_PRIVATE);
	pair->qp = (struct ibv_qp_ex){
		.qp_base = { .context = context,
			     .send_cq = asked->send_cq,
			     .recv_cq = asked->recv_cq,
			     .qp_num = ++last_number },
		.wr_start = wr_start,
		.wr_rdma_read = wr_rdma_read,
		.wr_rdma_write = wr_rdma_write,
		.wr_set_sge = wr_set_sge,
		.wr_complete = wr_complete,
	};
	/* What is posted and not signalled takes no room here. */
	asked->cap.max_send_wr = 4096;
	return &pair->qp.qp_base;
}

struct ibv_device **ibv_get_device_list(int *num_devices)
{
	static struct ibv_device device = { .name = "mock0" }, *devices[] = { &device, NULL };

	is_silent = getenv("MOCK_VERBS_SILENT");
	*num_devices = 1;
	return devices;
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	struct verbs_context *extended = malloc(sizeof(*extended));

	*extended = (struct verbs_context){
		.create_qp_ex = create_qp_ex,
		.create_cq_ex = create_cq_ex,
		.sz = sizeof(*extended),
		.context = { .device = device,
			     .ops = { .poll_cq = poll_cq, .post_send = post_send },
			     .abi_compat = __VERBS_ABI_IS_EXTENDED },
	};
	return &extended->context;
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	struct ibv_pd *domain = calloc(1, sizeof(*domain));

	domain->context = context;
	return domain;
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
	return calloc(1, sizeof(struct ibv_mr));
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
			     struct ibv_comp_channel *channel, int comp_vector)
{
	return ibv_cq_ex_to_cq(create_cq_ex(context, &(struct ibv_cq_init_attr_ex){}));
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
	struct ibv_qp_init_attr_ex asked = { .send_cq = qp_init_attr->send_cq,
					     .recv_cq = qp_init_attr->recv_cq };
	struct ibv_qp *qp = create_qp_ex(pd->context, &asked);

	qp_init_attr->cap.max_send_wr = asked.cap.max_send_wr;
	return qp;
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
	return 0;
}

int ibv_query_gid(struct ibv_context *context, uint8_t port_num, int index, union ibv_gid *gid)
{
	*gid = (union ibv_gid){ .raw = { [10] = 0xff, 0xff, 192, 0, 2, 1 } };
	return 0;
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
	free(qp);
	return 0;
}

int ibv_destroy_cq(struct ibv_cq *cq)
{
	free(cq);
	return 0;
}
