// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The verbs that make, change and destroy. Each returns what the real one did, with its errno. */
#include <errno.h>
#include <stdlib.h>

#include "connection.h"
#include "hooks.h"
#include "registry.h"
#include "symbols.h"
#include "tracepoints/announce.h"

#define NEEDED_OF_COMPLETIONS (IBV_WC_EX_WITH_QP_NUM | IBV_WC_EX_WITH_BYTE_LEN)

static void restore_errno(const int *saved)
{
	errno = *saved;
}

/* From here to the end of the block. */
#define KEEP_ERRNO __attribute__((cleanup(restore_errno), unused)) const int saved_errno = errno

/* NULL if we leave it alone. */
static const struct device *device_of(const struct ibv_context *context)
{
	return context->ops.post_send == hooked_post_send ? table_find(DEVICE_KEY(context)) : NULL;
}

static void *real_verb(enum symbol symbol, const struct ibv_context *context, const void *caller)
{
	KEEP_ERRNO;
	const struct device *device = device_of(context);

	return device ? device->verbs[symbol]
		      : real_symbol(symbol, &(struct origin){ { context->ops.poll_cq,
								context->device, caller } });
}

/* For a call on an object of @context. It exists, since some libibverbs has made that context. */
#define REAL(name, context) \
	((typeof(&(name)))real_verb(SYMBOL_##name, context, __builtin_return_address(0)))

/* A queue that we did not see made may be polled in ways that we do not see either. */
static struct traced_qp *add_qp(const struct ibv_qp *qp, uint32_t depth, bool signals_all)
{
	KEEP_ERRNO;
	struct queue *queue = qp && qp->send_cq ? table_find(QUEUE_KEY(qp->send_cq)) : NULL;

	return queue && queue->context == qp->context ? qp_add(qp, queue, depth, signals_all)
						      : NULL;
}

static struct queue *add_queue(const struct ibv_cq *cq)
{
	KEEP_ERRNO;
	const struct device *device = cq ? device_of(cq->context) : NULL;

	return device ? queue_add(cq, device) : NULL;
}

static struct ibv_qp *hooked_create_qp_ex(struct ibv_context *context,
					  struct ibv_qp_init_attr_ex *attributes)
{
	const struct device *device = table_find(DEVICE_KEY(context));
	struct ibv_qp *qp = device->create_qp_ex(context, attributes);
	struct traced_qp *traced = add_qp(qp, attributes->cap.max_send_wr, attributes->sq_sig_all);

	if (traced && attributes->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
		hook_extended_qp(traced, (struct ibv_qp_ex *)qp);
	return qp;
}

/* Only the fields that its comp_mask names are there, so a copy could read past the program's. */
static struct ibv_cq_init_attr_ex widened(const struct ibv_cq_init_attr_ex *asked)
{
	return (struct ibv_cq_init_attr_ex){
		.cqe = asked->cqe,
		.cq_context = asked->cq_context,
		.channel = asked->channel,
		.comp_vector = asked->comp_vector,
		.wc_flags = asked->wc_flags | NEEDED_OF_COMPLETIONS,
		.comp_mask = asked->comp_mask,
		.flags = asked->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS ? asked->flags : 0,
		.parent_domain =
			asked->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD ? asked->parent_domain : NULL,
	};
}

static struct ibv_cq_ex *hooked_create_cq_ex(struct ibv_context *context,
					     struct ibv_cq_init_attr_ex *asked)
{
	const uint32_t understood = IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD;
	const struct device *device = table_find(DEVICE_KEY(context));
	struct ibv_cq_init_attr_ex attributes = widened(asked);
	struct ibv_cq_ex *cq = NULL;
	struct queue *queue;

	if (!(asked->comp_mask & ~understood))
		cq = device->create_cq_ex(context, &attributes);
	if (!cq)
		return device->create_cq_ex(context, asked);
	queue = add_queue(ibv_cq_ex_to_cq(cq));
	if (queue)
		hook_extended_cq(queue, cq);
	return cq;
}

static void set_armed(const struct ibv_cq *cq, bool is_armed)
{
	struct queue *queue = table_find(QUEUE_KEY(cq));

	if (queue)
		queue->is_armed = is_armed && queue->channel_fd >= 0;
}

/* A Send's completion is not solicited, and so would not end that kind of wait. */
static int hooked_req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
	const struct device *device = table_find(DEVICE_KEY(cq->context));

	set_armed(cq, !solicited_only);
	return device->req_notify_cq(cq, solicited_only);
}

/* A context that has been closed leaves its record to the next one at that address. */
static struct device *add_device(const struct ibv_context *context, const struct origin *origin)
{
	struct device fresh = { .post_send = context->ops.post_send,
				.poll_cq = context->ops.poll_cq,
				.req_notify_cq = context->ops.req_notify_cq };
	static uint32_t nr_devices;
	struct device *device;

	for (int symbol = 0; symbol < NR_SYMBOLS; symbol++)
		fresh.verbs[symbol] = real_symbol(symbol, origin);
	pthread_mutex_lock(&registry_lock);
	device = table_find(DEVICE_KEY(context));
	device = device ? device : malloc(sizeof(*device));
	fresh.number = ++nr_devices;
	if (device)
		*device = fresh;
	if (device && table_put(DEVICE_KEY(context), device)) {
		free(device);
		device = NULL;
	}
	pthread_mutex_unlock(&registry_lock);
	return device;
}

static void hook_context(struct ibv_context *context, const struct origin *origin)
{
	struct verbs_context *with_qp = verbs_get_ctx_op(context, create_qp_ex);
	struct verbs_context *with_cq = verbs_get_ctx_op(context, create_cq_ex);
	struct device *device = add_device(context, origin);

	if (!device)
		return;
	context->ops.post_send = hooked_post_send;
	context->ops.poll_cq = hooked_poll_cq;
	context->ops.req_notify_cq = hooked_req_notify_cq;
	if (with_qp) {
		device->create_qp_ex = with_qp->create_qp_ex;
		with_qp->create_qp_ex = hooked_create_qp_ex;
	}
	if (with_cq) {
		device->create_cq_ex = with_cq->create_cq_ex;
		with_cq->create_cq_ex = hooked_create_cq_ex;
	}
}

static bool is_wanted;

static void begin(void)
{
	is_wanted = !program_traces_itself();
	if (!is_wanted)
		return;
	registry_begin();
	rdmascope_announce();
}

/* libibverbs keeps a pointer to the provider's table of functions right behind each device. */
static const void *provider_of(const struct ibv_device *device)
{
	return device ? *(const void *const *)(device + 1) : NULL;
}

/* A program that probes for this function finds ours, though it may have no libibverbs. */
EXPORTED struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	static pthread_once_t begun = PTHREAD_ONCE_INIT;
	const struct origin origin = { { device, provider_of(device),
					 __builtin_return_address(0) } };
	typeof(&ibv_open_device) real = real_symbol(SYMBOL_ibv_open_device, &origin);
	struct ibv_context *context = NULL;

	if (real)
		context = real(device);
	else
		errno = ENOSYS;
	if (context) {
		KEEP_ERRNO;

		pthread_once(&begun, begin);
		if (is_wanted && !device_of(context))
			hook_context(context, &origin);
	}
	return context;
}

EXPORTED struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
				      struct ibv_comp_channel *channel, int comp_vector)
{
	struct ibv_cq *cq =
		REAL(ibv_create_cq, context)(context, cqe, cq_context, channel, comp_vector);

	add_queue(cq);
	return cq;
}

EXPORTED int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq,
			      void **cq_context)
{
	int err = REAL(ibv_get_cq_event, channel->context)(channel, cq, cq_context);

	if (!err)
		set_armed(*cq, false);
	return err;
}

EXPORTED int ibv_destroy_cq(struct ibv_cq *cq)
{
	struct queue *queue = table_find(QUEUE_KEY(cq));
	int err = REAL(ibv_destroy_cq, cq->context)(cq);

	if (queue && !err)
		queue_remove(queue, cq);
	return err;
}

EXPORTED struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
	struct ibv_qp *qp = REAL(ibv_create_qp, pd->context)(pd, qp_init_attr);

	add_qp(qp, qp_init_attr->cap.max_send_wr, qp_init_attr->sq_sig_all);
	return qp;
}

static void record_modified(struct traced_qp *traced, struct ibv_qp *qp,
			    const struct ibv_qp_attr *attributes, int mask)
{
	KEEP_ERRNO;
	const struct ibv_ah_attr *path = &attributes->ah_attr;
	typeof(&ibv_query_gid) query_gid = REAL(ibv_query_gid, qp->context);
	union ibv_gid local;
	bool has_local = mask & IBV_QP_AV && query_gid &&
			 !query_gid(qp->context, path->port_num,
				    path->is_global ? path->grh.sgid_index : 0, &local);

	qp_modified(traced, attributes, mask, has_local ? &local : NULL);
}

/* On iWARP, rdma_disconnect() drains the queue pair. */
static bool is_stop(const struct ibv_qp *qp, enum ibv_qp_state state)
{
	return state == IBV_QPS_ERR ||
	       (state == IBV_QPS_SQD && qp->context->device->transport_type == IBV_TRANSPORT_IWARP);
}

/* Another thread can poll the flushes before the call returns, so we note a stop beforehand. */
EXPORTED int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
	static const struct ibv_qp_attr stop = { .qp_state = IBV_QPS_ERR };
	bool stops = attr_mask & IBV_QP_STATE && is_stop(qp, attr->qp_state);
	struct traced_qp *traced = qp_of(qp);
	int err;

	if (traced)
		unhook_builders(traced, (struct ibv_qp_ex *)qp);
	if (traced && stops)
		record_modified(traced, qp, &stop, IBV_QP_STATE);
	err = REAL(ibv_modify_qp, qp->context)(qp, attr, attr_mask);
	if (traced && !stops && !err)
		record_modified(traced, qp, attr, attr_mask);
	return err;
}

EXPORTED int ibv_destroy_qp(struct ibv_qp *qp)
{
	struct traced_qp *traced = qp_of(qp);
	int err = REAL(ibv_destroy_qp, qp->context)(qp);

	if (traced && !err)
		qp_remove(traced, qp);
	return err;
}
