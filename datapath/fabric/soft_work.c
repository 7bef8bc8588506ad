// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Work requests and completions of the soft fabric, by the rules of a reliable connection. */
#include <errno.h>
#include <string.h>

#include "datapath/fabric/soft.h"

void soft_compact(struct soft_fabric *fabric, const struct fabric_ep *gone)
{
	size_t kept = 0;

	for (size_t i = fabric->head; i < fabric->tail; i++)
		if (fabric->completions[i].wc.ep != gone)
			fabric->completions[kept++] = fabric->completions[i];
	fabric->head = 0;
	fabric->tail = kept;
}

static void complete(struct soft_ep *ep, uint64_t id, enum rdmascope_wc_status status,
		     uint32_t length, uint32_t sends)
{
	struct soft_fabric *fabric = soft_fabric_of(ep->base.fabric);

	if (fabric->tail == fabric->capacity)
		soft_compact(fabric, NULL);
	fabric->completions[fabric->tail++] = (struct soft_completion){
		.wc = { .ep = &ep->base, .id = id, .status = status, .length = length },
		.sends = sends,
	};
}

int soft_poll(struct fabric *base, struct fabric_wc *wc, int max)
{
	struct soft_fabric *fabric = soft_fabric_of(base);
	int count = 0;

	while (count < max && fabric->head < fabric->tail) {
		const struct soft_completion *completion = &fabric->completions[fabric->head++];
		struct soft_ep *ep = soft_ep_of(completion->wc.ep);

		ep->used.send -= completion->sends;
		ep->used.recv -= !completion->sends;
		wc[count++] = completion->wc;
	}
	if (fabric->head == fabric->tail)
		fabric->head = fabric->tail = 0;
	return count;
}

static void complete_receive(struct soft_ep *ep, enum rdmascope_wc_status status, uint32_t length)
{
	complete(ep, ep->receives[ep->first_receive].id, status, length, 0);
	if (++ep->first_receive == ep->depths.recv)
		ep->first_receive = 0;
	ep->nr_receives--;
}

static void fail(struct soft_ep *ep)
{
	ep->failed = true;
	while (ep->nr_receives)
		complete_receive(ep, RDMASCOPE_WC_WR_FLUSH_ERR, 0);
}

static bool is_protected(const struct soft_ep *ep, const struct fabric_wr *wr)
{
	return wr->mem && container_of(wr->mem, struct soft_mem, base)->ep == ep &&
	       fabric_mem_holds(wr->mem, wr->addr, wr->length);
}

static enum rdmascope_wc_status deliver(struct soft_ep *peer, const struct fabric_wr *wr)
{
	const struct soft_receive *receive = &peer->receives[peer->first_receive];

	if (!peer->nr_receives)
		return RDMASCOPE_WC_RNR_RETRY_EXC_ERR;
	if (!receive->protected || wr->length > receive->length) {
		complete_receive(peer,
				 receive->protected ? RDMASCOPE_WC_LOC_LEN_ERR
						    : RDMASCOPE_WC_LOC_PROT_ERR,
				 0);
		fail(peer);
		return RDMASCOPE_WC_REM_INV_REQ_ERR;
	}
	memcpy(receive->addr, wr->addr, wr->length);
	complete_receive(peer, RDMASCOPE_WC_SUCCESS, wr->length);
	return RDMASCOPE_WC_SUCCESS;
}

/* Returns the peer's bytes that @wr names, or NULL if it has no right to them. */
static char *reach(const struct soft_ep *peer, const struct fabric_wr *wr,
		   enum fabric_access access)
{
	uint32_t index = wr->handle >> SOFT_KEY_BITS;
	const struct soft_region *region = index < peer->nr_regions ? peer->regions[index] : NULL;
	uint64_t start;

	if (!region || !region->valid || region->handle != wr->handle || !(region->access & access))
		return NULL;
	start = wr->offset - (uintptr_t)region->addr;
	if (start > region->length || wr->length > region->length - start)
		return NULL;
	return region->addr + start;
}

static enum rdmascope_wc_status transfer(struct soft_ep *peer, const struct fabric_wr *wr)
{
	bool reading = wr->opcode == FABRIC_READ;
	char *remote = reach(peer, wr, reading ? FABRIC_REMOTE_READ : FABRIC_REMOTE_WRITE);

	if (!remote) {
		fail(peer);
		return RDMASCOPE_WC_REM_ACCESS_ERR;
	}
	memcpy(reading ? wr->addr : remote, reading ? remote : wr->addr, wr->length);
	return RDMASCOPE_WC_SUCCESS;
}

static enum rdmascope_wc_status set_valid(struct soft_region *region, bool valid)
{
	if (valid && region->valid)
		return RDMASCOPE_WC_MW_BIND_ERR;
	region->valid = valid;
	return RDMASCOPE_WC_SUCCESS;
}

static bool is_local(const struct fabric_wr *wr)
{
	return wr->opcode == FABRIC_REG || wr->opcode == FABRIC_INV;
}

static enum rdmascope_wc_status execute(struct soft_ep *ep, const struct fabric_wr *wr)
{
	if (ep->failed)
		return RDMASCOPE_WC_WR_FLUSH_ERR;
	if (is_local(wr))
		return set_valid(soft_region_of(wr->region), wr->opcode == FABRIC_REG);
	if (!is_protected(ep, wr))
		return RDMASCOPE_WC_LOC_PROT_ERR;
	return wr->opcode == FABRIC_SEND ? deliver(ep->peer, wr) : transfer(ep->peer, wr);
}

static void work(struct soft_ep *ep, const struct fabric_wr *wr)
{
	enum rdmascope_wc_status status;

	/* A dead peer acknowledges nothing. An adapter would still be retrying when it hears why.
	 */
	if (!ep->failed && !is_local(wr) && (!ep->peer || ep->peer->failed))
		return;
	status = execute(ep, wr);
	ep->silent_sends++;
	if (wr->signaled || status) {
		complete(ep, wr->id, status, 0, ep->silent_sends);
		ep->silent_sends = 0;
	}
	if (status)
		fail(ep);
}

int soft_post_send(struct fabric_ep *base, struct fabric_wr *wr, struct fabric_wr **bad)
{
	struct soft_ep *ep = soft_ep_of(base);

	for (; wr; wr = wr->next) {
		if (!ep->connected || ep->used.send == ep->depths.send) {
			*bad = wr;
			return ep->connected ? -ENOMEM : -EINVAL;
		}
		ep->used.send++;
		work(ep, wr);
	}
	return 0;
}

int soft_post_recv(struct fabric_ep *base, struct fabric_wr *wr, struct fabric_wr **bad)
{
	struct soft_ep *ep = soft_ep_of(base);

	for (; wr; wr = wr->next) {
		uint32_t place = ep->first_receive + ep->nr_receives;

		if (ep->used.recv == ep->depths.recv) {
			*bad = wr;
			return -ENOMEM;
		}
		ep->receives[place < ep->depths.recv ? place : place - ep->depths.recv] =
			(struct soft_receive){ wr->id, wr->addr, wr->length, is_protected(ep, wr) };
		ep->used.recv++;
		ep->nr_receives++;
		if (ep->failed)
			fail(ep);
	}
	return 0;
}
