// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "watch.h"

#include "datapath/fabric/soft.h"

static struct fabric_ops ops;
static const struct fabric_ops *below;

static struct watched {
	struct fabric_ep *ep; /* the client's */
	uint32_t granted, unanswered;
	int mapped;
} watched;

static int watch_connect(struct fabric *fabric, const struct sockaddr_storage *address,
			 const struct fabric_depths *depths, const struct fabric_private_data *data,
			 struct fabric_ep **ep)
{
	int err = below->connect(fabric, address, depths, data, ep);

	watched = (struct watched){ .ep = *ep, .granted = 1 };
	return err;
}

static void watch_ep_destroy(struct fabric_ep *ep)
{
	if (ep == watched.ep)
		watched = (struct watched){};
	below->ep_destroy(ep);
}

static void note_send(struct fabric_ep *ep, const struct fabric_wr *wr)
{
	struct xdr_stream xdr = xdr_over(wr->addr, wr->length);
	struct rpcrdma_header header;

	assert_int_equal(rpcrdma_header_decode(&header, &xdr), 0);
	if (ep == watched.ep) {
		watched.unanswered++;
		assert_in_range(watched.unanswered, 1, watched.granted);
	} else if (watched.ep && soft_ep_of(ep)->peer == soft_ep_of(watched.ep)) {
		watched.unanswered--;
		watched.granted = header.credits;
	}
}

static int watch_post_send(struct fabric_ep *ep, struct fabric_wr *chain, struct fabric_wr **bad)
{
	for (const struct fabric_wr *wr = chain; wr; wr = wr->next)
		if (wr->opcode == FABRIC_SEND)
			note_send(ep, wr);
	return below->post_send(ep, chain, bad);
}

static int watch_map(struct fabric_ep *ep, struct fabric_region *region, const struct fabric_sg *sg,
		     int nents, enum fabric_access access)
{
	int mapped = below->map(ep, region, sg, nents, access);

	watched.mapped += mapped > 0;
	return mapped;
}

static void watch_unmap(struct fabric_ep *ep, struct fabric_region *region)
{
	assert_false(soft_region_of(region)->valid);
	watched.mapped--;
	below->unmap(ep, region);
}

void watch_attach(void)
{
	watched = (struct watched){};
	below = rig.faults.below;
	ops = *below;
	ops.connect = watch_connect;
	ops.ep_destroy = watch_ep_destroy;
	ops.post_send = watch_post_send;
	ops.map = watch_map;
	ops.unmap = watch_unmap;
	rig.loop.fabric->ops = &ops;
	/* Faults stay on top, so that only what reaches the fabric is counted. */
	fault_layer_insert(&rig.faults, rig.loop.fabric);
}

int watch_mapped_regions(void)
{
	return watched.mapped;
}

size_t watch_reachable(const char *addr, size_t length)
{
	const struct soft_ep *ep = watched.ep ? soft_ep_of(watched.ep) : NULL;
	size_t reachable = 0;

	for (uint32_t i = 0; ep && i < ep->nr_regions; i++) {
		const struct soft_region *region = ep->regions[i];
		uintptr_t start = MAX((uintptr_t)region->addr, (uintptr_t)addr);
		uintptr_t end =
			MIN((uintptr_t)region->addr + region->length, (uintptr_t)addr + length);

		if (region->valid && start < end)
			reachable += end - start;
	}
	return reachable;
}
