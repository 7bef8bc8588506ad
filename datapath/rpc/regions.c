// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* How a client lets the server reach a call's memory, for that call only. */
#include <errno.h>

#include "datapath/rpc/slot.h"
#include "tracepoints/joint.h"

void rpc_call_gather(const struct rpc_call *call, char *to)
{
	for (int i = 0; i < call->nents; i++)
		to = mempcpy(to, call->payload[i].addr, call->payload[i].length);
}

void rpc_call_scatter(const struct rpc_call *call, const char *from, uint32_t length)
{
	for (const struct fabric_sg *sg = call->payload; length; sg++) {
		uint32_t part = MIN(length, sg->length);

		memcpy(sg->addr, from, part);
		from += part;
		length -= part;
	}
}

/* Leaves a region at the head of the idle list. */
static int find_idle_region(struct rpc_client *client)
{
	struct fabric_region *region;
	int err;

	if (client->idle_regions)
		return 0;
	err = ep_call(client->conn.ep, region_create, &region);
	if (err)
		return err;
	region->next = NULL;
	client->idle_regions = region;
	return 0;
}

static void give_region(struct rpc_client *client, struct rpc_slot *slot)
{
	struct fabric_region *region = client->idle_regions;

	client->idle_regions = region->next;
	region->next = NULL;
	*slot->regions_end = region;
	slot->regions_end = &region->next;
}

/* Both steps of registration. Returns how many entries the region covers. */
static int load_region(struct rpc_client *client, struct rpc_slot *slot,
		       struct fabric_region *region, const struct fabric_sg *sg, int nents,
		       enum fabric_access access)
{
	struct rpc_conn *conn = &client->conn;
	int mapped = ep_call(conn->ep, map, region, sg, nents, access);

	if (mapped <= 0) {
		/* Upper layers retry EIO on another path, which is futile for unreachable memory.
		 */
		int status = mapped == -EREMOTEIO ? EREMOTEIO : EIO;

		RDMASCOPE_TRACE(sgerr, &conn->trace, .status = status, .xid = slot->xid,
				.nents = nents);
		return -status;
	}
	if (ep_call(conn->ep, load, region, mapped) != mapped) {
		ep_call(conn->ep, unmap, region);
		RDMASCOPE_TRACE(maperr, &conn->trace, .status = EIO, .xid = slot->xid,
				.nents = mapped);
		return -EIO;
	}
	return mapped;
}

int rpc_slot_expose(struct rpc_client *client, struct rpc_slot *slot, const struct fabric_sg *sg,
		    int nents, enum fabric_access access, struct rpcrdma_chunk *chunk)
{
	chunk->present = true;
	for (int done = 0, taken; done < nents; done += taken) {
		int err = find_idle_region(client);
		struct fabric_region *region = client->idle_regions;

		if (err)
			return err;
		region->tag = slot->call->tag;
		taken = load_region(client, slot, region, sg + done, nents - done, access);
		if (taken < 0) {
			slot->explained = true;
			return taken;
		}
		give_region(client, slot);
		chunk->segments[chunk->count++] =
			(struct rpcrdma_segment){ region->handle, region->length, region->offset };
	}
	return 0;
}

/* Peer-to-peer memory is left to fail in mapping: the processor cannot be trusted to copy it. */
static bool needs_bounce(const struct fabric_sg *sg, int nents)
{
	bool has_gap = false;

	for (int i = 0; i < nents; i++) {
		if (sg[i].p2p)
			return false;
		has_gap |=
			i && !rdmascope_joint_is_good((uintptr_t)sg[i - 1].addr + sg[i - 1].length,
						      (uintptr_t)sg[i].addr);
	}
	return has_gap;
}

int rpc_slot_expose_payload(struct rpc_client *client, struct rpc_slot *slot,
			    enum fabric_access access, struct rpcrdma_chunk *chunk)
{
	const struct rpc_call *call = slot->call;
	struct fabric_sg bounce = { .length = slot->payload_length };
	int err;

	if (!needs_bounce(call->payload, call->nents))
		return rpc_slot_expose(client, slot, call->payload, call->nents, access, chunk);
	err = rpc_scratch_reserve(&slot->bounce, client->conn.ep, bounce.length);
	if (err)
		return err;
	bounce.addr = slot->bounce.addr;
	/* A resend finds the copy made, and is not another violation. */
	if (!slot->bounced) {
		RDMASCOPE_TRACE(alignment_violation, &client->conn.trace, .xid = slot->xid,
				.bytes = bounce.length);
		if (access == FABRIC_REMOTE_READ)
			rpc_call_gather(call, bounce.addr);
		slot->bounced = true;
	}
	return rpc_slot_expose(client, slot, &bounce, 1, access, chunk);
}

struct fabric_wr *rpc_slot_chain_regions(struct rpc_client *client, struct rpc_slot *slot,
					 enum fabric_opcode opcode)
{
	struct fabric_wr *wr = NULL;

	for (struct fabric_region *region = slot->regions; region; region = region->next) {
		wr = rpc_conn_chain(&client->conn, opcode, slot->xid, slot->index);
		wr->region = region;
	}
	return wr;
}

void rpc_slot_unmap(struct rpc_client *client, struct rpc_slot *slot)
{
	while (slot->regions) {
		struct fabric_region *region = slot->regions;

		slot->regions = region->next;
		ep_call(client->conn.ep, unmap, region);
		region->next = client->idle_regions;
		client->idle_regions = region;
	}
}
