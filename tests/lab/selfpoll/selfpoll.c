// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A kernel user of RDMA that polls by itself, for a guest after wire_up. It connects 192.0.2.2 to
 * 192.0.2.1. Writing N to its parameter `rounds` posts N chains of an RDMA Write and a Send, and
 * the server answers nothing.
 *
 * As in Lustre, one completion queue serves both directions, and a worker polls it. With late=1 the
 * client is like BeeGFS: its Sends have a queue of their own, which it polls only before a post, or
 * when 0 is written to `rounds`.
 */
#include <linux/inet.h>
#include <linux/module.h>
#include <rdma/rdma_cm.h>

#define PORT 9870
#define DEPTH 64
#define PIECE_BYTES 3000 /* a Write has two */
#define MESSAGE_BYTES 100
#define TIMEOUT_MS 10000

struct end {
	struct rdma_cm_id *id;
	struct ib_pd *pd;
	struct ib_cq *cq, *late_cq;
	struct work_struct polling;
	bool is_closing;
	char buffer[2 * PIECE_BYTES];
};

static struct end *client, *server;
static struct rdma_cm_id *listener;
static DECLARE_COMPLETION(step_ended);
static DECLARE_COMPLETION(send_ended);

static bool late;
/* What the module has seen. The last is the status of its first completion that failed. */
static ulong posts, written, sent, received, status;

module_param(late, bool, 0444);
module_param(posts, ulong, 0444);
module_param(written, ulong, 0444);
module_param(sent, ulong, 0444);
module_param(received, ulong, 0444);
module_param(status, ulong, 0444);

/* On rxe a DMA address is a virtual one. */
static struct ib_sge piece_of(const struct end *end, u32 offset, u32 length)
{
	return (struct ib_sge){ (uintptr_t)end->buffer + offset, length, end->pd->local_dma_lkey };
}

static int post_receive(struct end *end)
{
	struct ib_sge room = piece_of(end, 0, MESSAGE_BYTES);

	return ib_post_recv(end->id->qp, &(struct ib_recv_wr){ .sg_list = &room, .num_sge = 1 },
			    NULL);
}

static void drain(struct end *end, struct ib_cq *cq)
{
	struct ib_wc wc;

	while (ib_poll_cq(cq, 1, &wc) > 0) {
		if (wc.status) {
			status = status ?: wc.status;
		} else if (wc.opcode == IB_WC_RECV) {
			received += wc.byte_len;
			post_receive(end);
		} else {
			complete(&send_ended);
		}
	}
}

static void poll_all(struct work_struct *work)
{
	struct end *end = container_of(work, struct end, polling);

	if (READ_ONCE(end->is_closing))
		return;
	ib_req_notify_cq(end->cq, IB_CQ_NEXT_COMP);
	drain(end, end->cq);
}

static void on_completion(struct ib_cq *cq, void *end)
{
	if (cq == ((struct end *)end)->cq)
		schedule_work(&((struct end *)end)->polling);
}

static struct ib_cq *create_cq(struct end *end)
{
	const struct ib_cq_init_attr attributes = { .cqe = 4 * DEPTH };
	struct ib_cq *cq = ib_create_cq(end->id->device, on_completion, NULL, end, &attributes);

	if (IS_ERR(cq))
		return NULL;
	ib_req_notify_cq(cq, IB_CQ_NEXT_COMP);
	return cq;
}

static int open_end(struct end *end, bool reaps_late)
{
	struct ib_qp_init_attr attributes = {
		.cap = { 2 * DEPTH, DEPTH, 2, 1 },
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	struct ib_pd *pd = ib_alloc_pd(end->id->device, IB_PD_UNSAFE_GLOBAL_RKEY);
	int err;

	if (IS_ERR(pd))
		return PTR_ERR(pd);
	end->pd = pd;
	attributes.send_cq = attributes.recv_cq = end->cq = create_cq(end);
	if (reaps_late)
		attributes.send_cq = end->late_cq = create_cq(end);
	err = end->cq && attributes.send_cq ? rdma_create_qp(end->id, pd, &attributes) : -ENOMEM;
	for (int i = 0; i < DEPTH && !err; i++)
		err = post_receive(end);
	return err;
}

static void close_end(struct end *end)
{
	if (end->id && end->id->qp) {
		rdma_disconnect(end->id);
		WRITE_ONCE(end->is_closing, true);
		cancel_work_sync(&end->polling);
		rdma_destroy_qp(end->id);
	}
	if (end->cq)
		ib_destroy_cq(end->cq);
	if (end->late_cq)
		ib_destroy_cq(end->late_cq);
	cancel_work_sync(&end->polling);
	if (end->pd)
		ib_dealloc_pd(end->pd);
	if (end->id)
		rdma_destroy_id(end->id);
}

static struct rdma_conn_param parameters = { .retry_count = 6, .rnr_retry_count = 6 };

static int on_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST && !server->id) {
		server->id = id;
		if (open_end(server, false) || rdma_accept(id, &parameters))
			rdma_reject(id, NULL, 0, 0);
	} else if (id == client->id && !event->status) {
		complete(&step_ended);
	}
	return 0;
}

static int await_step(int err)
{
	if (err)
		return err;
	return wait_for_completion_timeout(&step_ended, msecs_to_jiffies(TIMEOUT_MS)) ? 0
										      : -ETIMEDOUT;
}

static int post_round(void)
{
	struct ib_sge pieces[] = { piece_of(client, 0, PIECE_BYTES),
				   piece_of(client, PIECE_BYTES, PIECE_BYTES) };
	struct ib_sge message = piece_of(client, 0, MESSAGE_BYTES);
	struct ib_send_wr send = { .wr_id = posts,
				   .sg_list = &message,
				   .num_sge = 1,
				   .opcode = IB_WR_SEND,
				   .send_flags = IB_SEND_SIGNALED };
	const struct ib_rdma_wr write = {
		.wr = { .next = &send,
			.sg_list = pieces,
			.num_sge = 2,
			.opcode = IB_WR_RDMA_WRITE },
		.remote_addr = (uintptr_t)server->buffer,
		.rkey = server->pd->unsafe_global_rkey,
	};
	int err = ib_post_send(client->id->qp, &write.wr, NULL);

	if (err)
		return err;
	posts += 2;
	written += 2 * PIECE_BYTES;
	sent += MESSAGE_BYTES;
	return 0;
}

static int run_rounds(const char *text, const struct kernel_param *parameter)
{
	unsigned int rounds;
	int err = client ? kstrtouint(text, 0, &rounds) : -ENOTCONN;

	if (!err && late)
		drain(client, client->late_cq);
	for (; !err && rounds; rounds--) {
		err = post_round();
		if (!err && !late)
			wait_for_completion_timeout(&send_ended, HZ);
	}
	return err;
}

static const struct kernel_param_ops rounds_ops = { .set = run_rounds };
module_param_cb(rounds, &rounds_ops, NULL, 0200);

static int create_id(struct rdma_cm_id **id)
{
	struct rdma_cm_id *made =
		rdma_create_id(&init_net, on_cm_event, NULL, RDMA_PS_TCP, IB_QPT_RC);

	*id = IS_ERR(made) ? NULL : made;
	return PTR_ERR_OR_ZERO(made);
}

static int connect_ends(void)
{
	struct sockaddr_in from = { AF_INET, 0, { in_aton("192.0.2.2") } };
	struct sockaddr_in to = { AF_INET, htons(PORT), { in_aton("192.0.2.1") } };
	int err = create_id(&listener);

	err = err ?: rdma_bind_addr(listener, (struct sockaddr *)&to);
	err = err ?: rdma_listen(listener, 1);
	err = err ?: create_id(&client->id);
	err = err
		      ?: await_step(rdma_resolve_addr(client->id, (struct sockaddr *)&from,
						      (struct sockaddr *)&to, TIMEOUT_MS));
	err = err ?: await_step(rdma_resolve_route(client->id, TIMEOUT_MS));
	err = err ?: open_end(client, late);
	return err ?: await_step(rdma_connect(client->id, &parameters));
}

static void selfpoll_exit(void)
{
	if (listener)
		rdma_destroy_id(listener);
	close_end(client);
	close_end(server);
	kfree(client);
}

static int __init selfpoll_init(void)
{
	int err;

	client = kcalloc(2, sizeof(*client), GFP_KERNEL);
	if (!client)
		return -ENOMEM;
	server = client + 1;
	INIT_WORK(&client->polling, poll_all);
	INIT_WORK(&server->polling, poll_all);
	err = connect_ends();
	if (err)
		selfpoll_exit();
	return err;
}

module_init(selfpoll_init);
module_exit(selfpoll_exit);
MODULE_LICENSE("Dual BSD/GPL");
MODULE_DESCRIPTION("A kernel user of RDMA that polls by itself, for rdmascope's lab");
