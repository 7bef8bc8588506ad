// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "datapath/fabric/fault.h"

#include <errno.h>

/* In the byte of a handle that is its key, so that the handle still names the same region. */
#define WRONG_KEY_BIT 0x80

static const struct fabric_ops *below(const struct fabric_ep *ep)
{
	return container_of(ep->fabric->ops, struct fault_layer, ops)->below;
}

static bool strikes(void *tag, enum fabric_fault fault)
{
	enum fabric_fault *planted = tag;

	if (!planted || *planted != fault)
		return false;
	*planted = FABRIC_FAULT_NONE;
	return true;
}

static int fault_map(struct fabric_ep *ep, struct fabric_region *region, const struct fabric_sg *sg,
		     int nents, enum fabric_access access)
{
	if (strikes(region->tag, FABRIC_FAULT_MAP))
		return -ENOMEM;
	return below(ep)->map(ep, region, sg, nents, access);
}

static int fault_load(struct fabric_ep *ep, struct fabric_region *region, int nents)
{
	int loaded = below(ep)->load(ep, region, nents);

	if (strikes(region->tag, FABRIC_FAULT_KEY))
		region->handle ^= WRONG_KEY_BIT;
	return strikes(region->tag, FABRIC_FAULT_SHORT_MAP) ? loaded - 1 : loaded;
}

/* Like a provider, posts the part of the chain that precedes what it refuses. */
static int fault_post_send(struct fabric_ep *ep, struct fabric_wr *wr, struct fabric_wr **bad)
{
	struct fabric_wr **link = &wr, *refused;
	int err;

	while (*link && !strikes((*link)->tag, FABRIC_FAULT_POST))
		link = &(*link)->next;
	refused = *link;
	*link = NULL;
	err = wr ? below(ep)->post_send(ep, wr, bad) : 0;
	*link = refused;
	if (err || !refused)
		return err;
	*bad = refused;
	return -ENOMEM;
}

void fault_layer_insert(struct fault_layer *layer, struct fabric *fabric)
{
	layer->below = fabric->ops;
	layer->ops = *fabric->ops;
	layer->ops.map = fault_map;
	layer->ops.load = fault_load;
	layer->ops.post_send = fault_post_send;
	fabric->ops = &layer->ops;
}
