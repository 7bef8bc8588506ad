// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Work requests. A chain is translated and posted in batches, with one doorbell each. */
#include "datapath/fabric/verbs.h"

#include <stdlib.h>

#define POST_BATCH 64

static struct ibv_sge sge_of(const struct fabric_wr *wr)
{
	return (struct ibv_sge){
		.addr = (uintptr_t)wr->addr,
		.length = wr->length,
		.lkey = verbs_mem_of(wr->mem)->mr->lkey,
	};
}

static void translate_transfer(const struct verbs_ep *ep, const struct fabric_wr *wr,
			       struct ibv_send_wr *out)
{
	*out->sg_list = sge_of(wr);
	out->num_sge = 1;
	if (wr->opcode == FABRIC_SEND) {
		out->opcode = IBV_WR_SEND;
		/* The device does not check the bounds of inline data. */
		if (wr->length <= ep->max_inline && fabric_mem_holds(wr->mem, wr->addr, wr->length))
			out->send_flags |= IBV_SEND_INLINE;
		return;
	}
	out->opcode = wr->opcode == FABRIC_READ ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE;
	out->wr.rdma.remote_addr = wr->offset;
	out->wr.rdma.rkey = wr->handle;
}

/*
 * Where no window is to be bound or invalidated, an empty RDMA Write stands in. It needs no key,
 * and is ordered, signalled and flushed as the real thing would be.
 */
static int translate_registration(const struct fabric_wr *wr, struct ibv_send_wr *out)
{
	struct verbs_region *region = verbs_region_of(wr->region);

	out->opcode = IBV_WR_RDMA_WRITE;
	if (!region->window)
		return wr->opcode == FABRIC_INV ? verbs_region_withdraw(region) : 0;
	if (wr->opcode == FABRIC_REG) {
		out->opcode = IBV_WR_BIND_MW;
		out->bind_mw.mw = region->window;
		out->bind_mw.rkey = region->key;
		out->bind_mw.bind_info = (struct ibv_mw_bind_info){
			.mr = region->pin->mr,
			.addr = (uintptr_t)region->addr,
			.length = region->length,
			.mw_access_flags = region->access,
		};
	} else if (region->bound) { /* Soft-RoCE does not survive invalidating a free window */
		out->opcode = IBV_WR_LOCAL_INV;
		out->invalidate_rkey = region->key;
	}
	return 0;
}

static int translate(const struct verbs_ep *ep, const struct fabric_wr *wr, struct ibv_send_wr *out,
		     struct ibv_sge *sge)
{
	*out = (struct ibv_send_wr){
		.wr_id = wr->id,
		.next = out + 1,
		.sg_list = sge,
		.send_flags = wr->signaled ? IBV_SEND_SIGNALED : 0,
	};
	if (wr->opcode == FABRIC_REG || wr->opcode == FABRIC_INV)
		return translate_registration(wr, out);
	translate_transfer(ep, wr, out);
	return 0;
}

/* A provider takes a window's current key from the window, and leaves it to us to update that. */
static void note_posted(const struct fabric_wr *wr, const struct ibv_send_wr *posted)
{
	if (posted->opcode == IBV_WR_BIND_MW)
		posted->bind_mw.mw->rkey = posted->bind_mw.rkey;
	if (wr->opcode == FABRIC_REG || wr->opcode == FABRIC_INV)
		verbs_region_of(wr->region)->bound = wr->opcode == FABRIC_REG;
}

/* Moves *@chain past what it has posted. Providers disagree on the sign of their errno. */
static int post_send_batch(struct verbs_ep *ep, struct fabric_wr **chain)
{
	struct ibv_send_wr batch[POST_BATCH], *refused = batch;
	struct ibv_sge sges[POST_BATCH];
	int count = 0, err = 0;

	for (struct fabric_wr *wr = *chain; wr && count < POST_BATCH; wr = wr->next, count++) {
		err = translate(ep, wr, &batch[count], &sges[count]);
		if (err)
			break;
	}
	if (!count)
		return err;
	batch[count - 1].next = NULL;
	err = -abs(ibv_post_send(ep->id->qp, batch, &refused));
	for (int i = 0; i < count && !(err && &batch[i] == refused); i++) {
		note_posted(*chain, &batch[i]);
		*chain = (*chain)->next;
	}
	return err;
}

static int post_recv_batch(struct verbs_ep *ep, struct fabric_wr **chain)
{
	struct fabric_wr *wr = *chain, *sources[POST_BATCH];
	struct ibv_recv_wr batch[POST_BATCH], *refused = NULL;
	struct ibv_sge sges[POST_BATCH];
	int count = 0, err;

	do {
		sources[count] = wr;
		sges[count] = sge_of(wr);
		batch[count] = (struct ibv_recv_wr){
			.wr_id = wr->id,
			.next = &batch[count + 1],
			.sg_list = &sges[count],
			.num_sge = 1,
		};
		wr = wr->next;
	} while (++count < POST_BATCH && wr);
	batch[count - 1].next = NULL;
	err = -abs(ibv_post_recv(ep->id->qp, batch, &refused));
	*chain = err ? sources[refused ? refused - batch : 0] : wr;
	return err;
}

int verbs_post_send(struct fabric_ep *base, struct fabric_wr *wr, struct fabric_wr **bad)
{
	int err = 0;

	while (wr && !err)
		err = post_send_batch(verbs_ep_of(base), &wr);
	*bad = wr;
	return err;
}

int verbs_post_recv(struct fabric_ep *base, struct fabric_wr *wr, struct fabric_wr **bad)
{
	int err = 0;

	while (wr && !err)
		err = post_recv_batch(verbs_ep_of(base), &wr);
	*bad = wr;
	return err;
}
