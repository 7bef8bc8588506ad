// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The fabric that needs no device: its connections, events and registration. */
#include "datapath/fabric/soft.h"

#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#define KEY_MASK ((1U << SOFT_KEY_BITS) - 1)
#define MAX_REGIONS (1U << (32 - SOFT_KEY_BITS))

static void raise_event(struct soft_ep *ep, enum fabric_event_type type)
{
	if (!ep->events)
		TAILQ_INSERT_TAIL(&soft_fabric_of(ep->base.fabric)->eventful, ep, event_link);
	ep->events |= 1U << type;
}

static bool soft_next_event(struct fabric *base, struct fabric_event *event)
{
	struct soft_fabric *fabric = soft_fabric_of(base);
	struct soft_ep *ep = TAILQ_FIRST(&fabric->eventful);

	if (!ep)
		return false;
	/* The types are numbered in the order in which they can happen. */
	*event = (struct fabric_event){
		.type = ffs(ep->events) - 1,
		.ep = &ep->base,
		.private_data = ep->peer_data,
	};
	if (event->type == FABRIC_FAILED)
		event->error = -ECONNREFUSED;
	ep->events &= ep->events - 1;
	if (!ep->events)
		TAILQ_REMOVE(&fabric->eventful, ep, event_link);
	return true;
}

/* Only this thread could make anything happen, so there is nothing to be woken by. */
static void soft_wait(struct fabric *base, uint64_t timeout_ns)
{
	struct soft_fabric *fabric = soft_fabric_of(base);
	struct timespec timeout = { timeout_ns / NS_PER_S, timeout_ns % NS_PER_S };

	if (fabric->head == fabric->tail && TAILQ_EMPTY(&fabric->eventful))
		nanosleep(&timeout, NULL);
}

static int reserve_completions(struct soft_fabric *fabric, size_t count)
{
	size_t needed = fabric->reserved + count;

	if (needed > fabric->capacity) {
		void *grown =
			reallocarray(fabric->completions, 2 * needed, sizeof(*fabric->completions));

		if (!grown)
			return -ENOMEM;
		fabric->completions = grown;
		fabric->capacity = 2 * needed;
	}
	fabric->reserved = needed;
	return 0;
}

static struct soft_ep *ep_create(struct soft_fabric *fabric, const struct fabric_depths *depths)
{
	struct soft_receive *receives = calloc(depths->recv, sizeof(*receives));
	struct soft_ep *ep = malloc(sizeof(*ep));

	if (!ep || !receives || reserve_completions(fabric, depths->send + depths->recv)) {
		free(receives);
		free(ep);
		return NULL;
	}
	*ep = (struct soft_ep){
		.base = { &fabric->base, .local = "local", .peer = "local", .device = "soft0",
			  .port = 1 },
		.depths = *depths,
		.receives = receives,
	};
	return ep;
}

static void soft_ep_destroy(struct fabric_ep *base)
{
	struct soft_fabric *fabric = soft_fabric_of(base->fabric);
	struct soft_ep *ep = soft_ep_of(base);

	if (ep->peer) {
		ep->peer->peer = NULL;
		raise_event(ep->peer, ep->connected ? FABRIC_DISCONNECTED : FABRIC_FAILED);
	}
	if (ep->events)
		TAILQ_REMOVE(&fabric->eventful, ep, event_link);
	soft_compact(fabric, base);
	fabric->reserved -= ep->depths.send + ep->depths.recv;
	for (struct soft_mem *mem = LIST_FIRST(&ep->mems), *next; mem; mem = next) {
		next = LIST_NEXT(mem, link);
		free(mem);
	}
	while (ep->nr_regions)
		free(ep->regions[--ep->nr_regions]);
	free(ep->regions);
	free(ep->receives);
	free(ep);
}

static int soft_listen(struct fabric *base, const struct sockaddr_storage *address,
		       const struct fabric_depths *depths)
{
	struct soft_fabric *fabric = soft_fabric_of(base);

	if (fabric->listening)
		return -EADDRINUSE;
	fabric->listening = true;
	fabric->listen_depths = *depths;
	return 0;
}

static int soft_connect(struct fabric *base, const struct sockaddr_storage *address,
			const struct fabric_depths *depths, const struct fabric_private_data *data,
			struct fabric_ep **result)
{
	struct soft_fabric *fabric = soft_fabric_of(base);
	struct soft_ep *ep = ep_create(fabric, depths);

	if (!ep)
		return -ENOMEM;
	ep->peer = fabric->listening ? ep_create(fabric, &fabric->listen_depths) : NULL;
	if (ep->peer) {
		ep->peer->peer = ep;
		ep->peer->peer_data = *data;
		raise_event(ep->peer, FABRIC_REQUEST);
	} else {
		raise_event(ep, FABRIC_FAILED);
	}
	*result = &ep->base;
	return 0;
}

static int soft_accept(struct fabric_ep *base, const struct fabric_private_data *data)
{
	struct soft_ep *ep = soft_ep_of(base);

	if (!ep->peer)
		return -ECONNRESET;
	ep->connected = ep->peer->connected = true;
	ep->peer->peer_data = *data;
	raise_event(ep->peer, FABRIC_ESTABLISHED);
	raise_event(ep, FABRIC_ESTABLISHED);
	return 0;
}

/* The endpoints of requests that nobody has seen are still ours. */
static void soft_close(struct fabric *base)
{
	struct soft_fabric *fabric = soft_fabric_of(base);

	for (struct soft_ep *ep = TAILQ_FIRST(&fabric->eventful), *next; ep; ep = next) {
		next = TAILQ_NEXT(ep, event_link);
		soft_ep_destroy(&ep->base);
	}
	free(fabric->completions);
	free(fabric);
}

static int soft_mem_register(struct fabric_ep *base, void *addr, size_t length,
			     struct fabric_mem **result)
{
	struct soft_mem *mem = malloc(sizeof(*mem));

	if (!mem)
		return -ENOMEM;
	*mem = (struct soft_mem){ .base = { addr, length }, .ep = soft_ep_of(base) };
	LIST_INSERT_HEAD(&mem->ep->mems, mem, link);
	*result = &mem->base;
	return 0;
}

static void soft_mem_deregister(struct fabric_ep *ep, struct fabric_mem *base)
{
	struct soft_mem *mem = container_of(base, struct soft_mem, base);

	LIST_REMOVE(mem, link);
	free(mem);
}

static int soft_region_create(struct fabric_ep *base, struct fabric_region **result)
{
	struct soft_ep *ep = soft_ep_of(base);
	struct soft_region **regions, *region;

	if (ep->nr_regions == MAX_REGIONS)
		return -ENOMEM;
	regions = reallocarray(ep->regions, ep->nr_regions + 1, sizeof(struct soft_region *));
	if (!regions)
		return -ENOMEM;
	ep->regions = regions;
	region = calloc(1, sizeof(*region));
	if (!region)
		return -ENOMEM;
	region->handle = ep->nr_regions << SOFT_KEY_BITS;
	regions[ep->nr_regions++] = region;
	*result = &region->base;
	return 0;
}

static int soft_map(struct fabric_ep *ep, struct fabric_region *base, const struct fabric_sg *sg,
		    int nents, enum fabric_access access)
{
	struct soft_region *region = soft_region_of(base);

	region->addr = sg->addr;
	region->access = access;
	return fabric_sg_run(sg, nents, &region->length);
}

static int soft_load(struct fabric_ep *ep, struct fabric_region *base, int nents)
{
	struct soft_region *region = soft_region_of(base);

	region->handle = (region->handle & ~KEY_MASK) | ((region->handle + 1) & KEY_MASK);
	base->handle = region->handle;
	base->length = region->length;
	base->offset = (uintptr_t)region->addr;
	return nents;
}

static void soft_unmap(struct fabric_ep *ep, struct fabric_region *base)
{
	soft_region_of(base)->length = 0;
}

static const struct fabric_ops soft_ops = {
	.close = soft_close,
	.listen = soft_listen,
	.connect = soft_connect,
	.accept = soft_accept,
	.ep_destroy = soft_ep_destroy,
	.mem_register = soft_mem_register,
	.mem_deregister = soft_mem_deregister,
	.region_create = soft_region_create,
	.wait = soft_wait,
	.map = soft_map,
	.load = soft_load,
	.unmap = soft_unmap,
	.post_send = soft_post_send,
	.post_recv = soft_post_recv,
	.poll = soft_poll,
	.next_event = soft_next_event,
};

int fabric_soft_open(struct fabric **fabric)
{
	struct soft_fabric *soft = calloc(1, sizeof(*soft));

	if (!soft)
		return -ENOMEM;
	soft->base.ops = &soft_ops;
	TAILQ_INIT(&soft->eventful);
	*fabric = &soft->base;
	return 0;
}
