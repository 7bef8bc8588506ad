// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Connections, through librdmacm. */
#include "datapath/fabric/verbs.h"

#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RESOLVE_TIMEOUT_MS 2000
#define LISTEN_BACKLOG 1024
#define INLINE_BYTES 256 /* enough for a call whose payload is in a chunk */
#define TRANSPORT_RETRIES 7
#define RNR_RETRY_FOREVER 7

static void spell_address(char *text, size_t size, const struct sockaddr *address)
{
	if (getnameinfo(address, sizeof(struct sockaddr_storage), text, size, NULL, 0,
			NI_NUMERICHOST))
		text[0] = '\0';
}

static void ep_describe(struct verbs_ep *ep)
{
	struct fabric_ep *base = &ep->base;

	spell_address(base->local, sizeof(base->local), rdma_get_local_addr(ep->id));
	spell_address(base->peer, sizeof(base->peer), rdma_get_peer_addr(ep->id));
	snprintf(base->device, sizeof(base->device), "%s",
		 ibv_get_device_name(ep->id->verbs->device));
	base->port = ep->id->port_num;
}

static struct verbs_ep *ep_create(struct verbs_fabric *fabric, enum verbs_state state,
				  const struct fabric_depths *depths)
{
	struct verbs_ep *ep = calloc(1, sizeof(*ep));

	if (ep) {
		ep->base.fabric = &fabric->base;
		ep->state = state;
		ep->depths = *depths;
	}
	return ep;
}

static int ep_create_qp(struct verbs_ep *ep, struct ibv_cq *cq, uint32_t max_inline)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC,
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { .max_send_wr = ep->depths.send,
			 .max_recv_wr = ep->depths.recv,
			 .max_send_sge = 1,
			 .max_recv_sge = 1,
			 .max_inline_data = max_inline },
	};

	if (rdma_create_qp(ep->id, ep->pd, &attr))
		return verbs_errno();
	ep->max_inline = max_inline;
	verbs_cq_attach(ep);
	return 0;
}

/* Once the device is known. ep_destroy() tidies up after a failure. */
static int ep_create_queues(struct verbs_ep *ep)
{
	struct ibv_cq *cq;
	int err;

	ep->pd = ibv_alloc_pd(ep->id->verbs);
	if (!ep->pd)
		return verbs_errno();
	err = verbs_cq_reserve(ep, &cq);
	if (err)
		return err;
	/* No attribute tells how much a device can take inline. */
	return ep_create_qp(ep, cq, INLINE_BYTES) ? ep_create_qp(ep, cq, 0) : 0;
}

static void verbs_ep_destroy(struct fabric_ep *base)
{
	struct verbs_ep *ep = verbs_ep_of(base);

	if (ep->state == VERBS_REQUESTED)
		rdma_reject(ep->id, NULL, 0);
	else if (ep->id->qp)
		rdma_disconnect(ep->id);
	verbs_regions_free(ep);
	if (ep->id->qp)
		rdma_destroy_qp(ep->id);
	verbs_memory_free(ep);
	verbs_cq_release(ep);
	if (ep->pd)
		ibv_dealloc_pd(ep->pd);
	rdma_destroy_id(ep->id);
	free(ep);
}

static bool is_wildcard(const struct sockaddr_storage *address)
{
	if (address->ss_family == AF_INET6)
		return IN6_IS_ADDR_UNSPECIFIED(&((const struct sockaddr_in6 *)address)->sin6_addr);
	return ((const struct sockaddr_in *)address)->sin_addr.s_addr == htonl(INADDR_ANY);
}

/* A port that is taken on every address fails like an address that no device has. */
static int explain_unavailable(struct rdma_cm_id *id, struct sockaddr_storage address)
{
	((struct sockaddr_in *)&address)->sin_port = 0; /* sin6_port is in the same place */
	if (rdma_bind_addr(id, (struct sockaddr *)&address))
		return -EADDRNOTAVAIL;
	return -EADDRINUSE;
}

static int bind_and_listen(struct rdma_cm_id *id, const struct sockaddr_storage *address)
{
	if (rdma_bind_addr(id, (struct sockaddr *)address))
		return errno == EADDRNOTAVAIL ? explain_unavailable(id, *address) : verbs_errno();
	/* The kernel binds a loopback address to no device, and would then listen on them all. */
	if (!id->verbs && !is_wildcard(address))
		return -EADDRNOTAVAIL;
	return rdma_listen(id, LISTEN_BACKLOG) ? verbs_errno() : 0;
}

static int verbs_listen(struct fabric *base, const struct sockaddr_storage *address,
			const struct fabric_depths *depths)
{
	struct verbs_fabric *fabric = verbs_fabric_of(base);
	struct rdma_cm_id *id;
	int err;

	if (rdma_create_id(fabric->channel, &id, NULL, RDMA_PS_TCP))
		return verbs_errno();
	err = bind_and_listen(id, address);
	if (err) {
		rdma_destroy_id(id);
		return err;
	}
	fabric->listener = id;
	fabric->accepted_depths = *depths;
	return 0;
}

static int verbs_connect(struct fabric *base, const struct sockaddr_storage *address,
			 const struct fabric_depths *depths, const struct fabric_private_data *data,
			 struct fabric_ep **out)
{
	struct verbs_fabric *fabric = verbs_fabric_of(base);
	struct verbs_ep *ep = ep_create(fabric, VERBS_CONNECTING, depths);
	int err;

	if (!ep)
		return -ENOMEM;
	if (rdma_create_id(fabric->channel, &ep->id, ep, RDMA_PS_TCP)) {
		err = verbs_errno();
		free(ep);
		return err;
	}
	if (rdma_resolve_addr(ep->id, NULL, (struct sockaddr *)address, RESOLVE_TIMEOUT_MS)) {
		err = verbs_errno();
		verbs_ep_destroy(&ep->base);
		return err;
	}
	spell_address(ep->base.peer, sizeof(ep->base.peer), (const struct sockaddr *)address);
	ep->greeting = *data;
	*out = &ep->base;
	return 0;
}

/* Each side's rnr_retry_count governs the other's queue pair. */
static int ep_send_request(struct verbs_ep *ep)
{
	struct rdma_conn_param param = {
		.private_data = ep->greeting.bytes,
		.private_data_len = ep->greeting.length,
		.responder_resources = RDMA_MAX_RESP_RES,
		.retry_count = TRANSPORT_RETRIES,
		.rnr_retry_count = RNR_RETRY_FOREVER,
	};
	int err = ep_create_queues(ep);

	if (err)
		return err;
	return rdma_connect(ep->id, &param) ? verbs_errno() : 0;
}

/* With no RNR retry, a peer that exceeds its credits loses the connection. */
static int verbs_accept(struct fabric_ep *base, const struct fabric_private_data *data)
{
	struct verbs_ep *ep = verbs_ep_of(base);
	struct rdma_conn_param param = {
		.private_data = data->bytes,
		.private_data_len = data->length,
		.initiator_depth = RDMA_MAX_INIT_DEPTH,
	};

	if (rdma_accept(ep->id, &param))
		return verbs_errno();
	ep->state = VERBS_ACCEPTED;
	return 0;
}

/* What the connection manager said, copied, since an id cannot be destroyed before the ack. */
struct cm_news {
	enum rdma_cm_event_type type;
	struct rdma_cm_id *id;
	int status;
};

static bool read_news(struct verbs_fabric *fabric, struct cm_news *news, struct fabric_event *event)
{
	struct fabric_private_data *data = &event->private_data;
	const struct rdma_conn_param *param;
	struct rdma_cm_event *cm;

	if (rdma_get_cm_event(fabric->channel, &cm))
		return false;
	*news = (struct cm_news){ .type = cm->event, .id = cm->id, .status = cm->status };
	*event = (struct fabric_event){};
	param = &cm->param.conn;
	if (param->private_data) {
		data->length = param->private_data_len < sizeof(data->bytes)
				       ? param->private_data_len
				       : sizeof(data->bytes);
		memcpy(data->bytes, param->private_data, data->length);
	}
	rdma_ack_cm_event(cm);
	return true;
}

/* These return whether they have filled in @event for the user. */

static bool on_request(struct verbs_fabric *fabric, struct rdma_cm_id *id,
		       struct fabric_event *event)
{
	struct verbs_ep *ep = ep_create(fabric, VERBS_REQUESTED, &fabric->accepted_depths);

	if (!ep) {
		rdma_reject(id, NULL, 0);
		rdma_destroy_id(id);
		return false;
	}
	ep->id = id;
	id->context = ep;
	if (ep_create_queues(ep)) {
		verbs_ep_destroy(&ep->base);
		return false;
	}
	ep_describe(ep);
	event->type = FABRIC_REQUEST;
	event->ep = &ep->base;
	return true;
}

static bool on_end(struct verbs_ep *ep, int err, struct fabric_event *event)
{
	event->type = ep->state == VERBS_UP ? FABRIC_DISCONNECTED : FABRIC_FAILED;
	event->error = err;
	ep->state = VERBS_ENDED;
	return true;
}

static bool on_news(struct verbs_ep *ep, const struct cm_news *news, struct fabric_event *event)
{
	int err;

	event->ep = &ep->base;
	switch (news->type) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		ep_describe(ep);
		err = rdma_resolve_route(ep->id, RESOLVE_TIMEOUT_MS) ? verbs_errno() : 0;
		return err && on_end(ep, err, event);
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		err = ep_send_request(ep);
		return err && on_end(ep, err, event);
	case RDMA_CM_EVENT_ESTABLISHED:
		ep->state = VERBS_UP;
		event->type = FABRIC_ESTABLISHED;
		return true;
	case RDMA_CM_EVENT_REJECTED:
		event->reject_reason = news->status > 0 ? news->status : 0;
		return on_end(ep, -ECONNREFUSED, event);
	case RDMA_CM_EVENT_DISCONNECTED:
		return on_end(ep, -ECONNRESET, event);
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
	case RDMA_CM_EVENT_ADDR_CHANGE:
		return on_end(ep, -ENODEV, event);
	case RDMA_CM_EVENT_ADDR_ERROR:
	case RDMA_CM_EVENT_ROUTE_ERROR:
	case RDMA_CM_EVENT_CONNECT_ERROR:
	case RDMA_CM_EVENT_UNREACHABLE:
		return on_end(ep, news->status < 0 ? news->status : -EHOSTUNREACH, event);
	default:
		return false;
	}
}

/* Unless wait() saw an event, the channel is read once in each tick of the kernel's clock. */
static bool verbs_next_event(struct fabric *base, struct fabric_event *event)
{
	struct verbs_fabric *fabric = verbs_fabric_of(base);
	uint64_t now = datapath_clock_ns(CLOCK_MONOTONIC_COARSE);
	struct cm_news news;

	if (!fabric->event_waits && now == fabric->channel_read_ns)
		return false;
	fabric->event_waits = true;
	while (read_news(fabric, &news, event)) {
		struct verbs_ep *ep = news.id->context; /* NULL for the listener */

		if (news.type == RDMA_CM_EVENT_CONNECT_REQUEST) {
			if (on_request(fabric, news.id, event))
				return true;
		} else if (ep && ep->state != VERBS_ENDED && on_news(ep, &news, event)) {
			return true;
		}
	}
	fabric->event_waits = false;
	fabric->channel_read_ns = now;
	return false;
}

static void verbs_close(struct fabric *base)
{
	struct verbs_fabric *fabric = verbs_fabric_of(base);

	if (fabric->listener)
		rdma_destroy_id(fabric->listener);
	if (fabric->channel)
		rdma_destroy_event_channel(fabric->channel);
	free(fabric);
}

static const struct fabric_ops verbs_ops = {
	.close = verbs_close,
	.listen = verbs_listen,
	.connect = verbs_connect,
	.accept = verbs_accept,
	.ep_destroy = verbs_ep_destroy,
	.mem_register = verbs_mem_register,
	.mem_deregister = verbs_mem_deregister,
	.region_create = verbs_region_create,
	.wait = verbs_wait,
	.map = verbs_map,
	.load = verbs_load,
	.unmap = verbs_unmap,
	.post_send = verbs_post_send,
	.post_recv = verbs_post_recv,
	.poll = verbs_poll,
	.next_event = verbs_next_event,
};

/* Asked first, because librdmacm would complain on standard error. */
static bool host_has_device(void)
{
	int count = 0;
	struct ibv_device **devices = ibv_get_device_list(&count);

	if (devices)
		ibv_free_device_list(devices);
	return count > 0;
}

int fabric_verbs_open(struct fabric **fabric)
{
	struct verbs_fabric *verbs;
	int err;

	if (!host_has_device())
		return -ENODEV;
	verbs = calloc(1, sizeof(*verbs));
	if (!verbs)
		return -ENOMEM;
	verbs->base.ops = &verbs_ops;
	TAILQ_INIT(&verbs->cqs);
	verbs->channel = rdma_create_event_channel();
	err = verbs->channel ? verbs_set_nonblocking(verbs->channel->fd) : verbs_errno();
	if (err) {
		verbs_close(&verbs->base);
		return err;
	}
	*fabric = &verbs->base;
	return 0;
}
