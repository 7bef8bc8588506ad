// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Registration. User space has no fast-registration work request, so a region is a type 2 memory
 * window, which is bound and invalidated on the send queue. On a device with none, or with
 * RDMASCOPE_NO_WINDOWS set, it is an ibv_reg_mr() of its own, at two system calls a request.
 *
 * Soft-RoCE checks an access against the registration beneath a window, and not against the window.
 * So a window is never bound to a whole fabric_mem, but to a pin of exactly its range. Callers
 * reuse their buffers, and pins are cached.
 */
#include "datapath/fabric/verbs.h"

#include <stdlib.h>

#define PINS_PER_BUCKET 8
#define GOLDEN_RATIO_64 0x9e3779b97f4a7c15ULL

static struct verbs_pins *bucket_of(struct verbs_ep *ep, const char *addr)
{
	return &ep->pins[((uintptr_t)addr * GOLDEN_RATIO_64 >> 32) % ep->nr_pin_buckets];
}

static void pin_disown(struct verbs_pin *pin)
{
	if (pin->mem)
		pin->mem->nr_pins--;
	pin->mem = NULL;
}

static void pin_free(struct verbs_pin *pin)
{
	LIST_REMOVE(pin, link);
	free(pin);
}

/* If an invalidation was flushed, its window still holds the pin until the endpoint ends. */
static void pin_retire(struct verbs_pin *pin)
{
	pin_disown(pin);
	if (!pin->users && !ibv_dereg_mr(pin->mr))
		pin_free(pin);
}

/* Finds the range's pin, or else makes room for it. */
static struct verbs_pin *pin_find(struct verbs_pins *bucket, const char *addr, size_t length)
{
	struct verbs_pin *pin, *oldest_idle = NULL;
	int count = 0;

	LIST_FOREACH(pin, bucket, link) {
		if (pin->mem && pin->mr->addr == addr && pin->mr->length == length)
			return pin;
		if (!pin->users)
			oldest_idle = pin;
		count++;
	}
	if (count >= PINS_PER_BUCKET && oldest_idle)
		pin_retire(oldest_idle);
	return NULL;
}

static struct verbs_mem *mem_holding(struct verbs_ep *ep, const char *addr, size_t length)
{
	struct verbs_mem *mem;

	LIST_FOREACH(mem, &ep->mems, link)
		if (fabric_mem_holds(&mem->base, addr, length))
			break;
	return mem;
}

/* Sets errno if it fails. */
static struct verbs_pin *pin_create(struct verbs_ep *ep, const struct verbs_region *region)
{
	struct verbs_mem *mem = mem_holding(ep, region->addr, region->length);
	/* A buffer from elsewhere that the peer only reads may be read-only. */
	bool writable = mem || region->access & IBV_ACCESS_REMOTE_WRITE;
	unsigned int access = IBV_ACCESS_MW_BIND | (writable ? IBV_ACCESS_LOCAL_WRITE : 0);
	struct verbs_pin *pin = calloc(1, sizeof(*pin));

	if (!pin)
		return NULL;
	pin->mr = ibv_reg_mr(ep->pd, region->addr, region->length, access);
	if (!pin->mr) {
		free(pin);
		return NULL;
	}
	pin->mem = mem;
	if (mem)
		mem->nr_pins++;
	LIST_INSERT_HEAD(bucket_of(ep, region->addr), pin, link);
	return pin;
}

int verbs_mem_register(struct fabric_ep *base, void *addr, size_t length, struct fabric_mem **out)
{
	struct verbs_ep *ep = verbs_ep_of(base);
	struct verbs_mem *mem = calloc(1, sizeof(*mem));

	if (!mem)
		return -ENOMEM;
	mem->mr = ibv_reg_mr(ep->pd, addr, length, IBV_ACCESS_LOCAL_WRITE);
	if (!mem->mr) {
		int err = verbs_errno();

		free(mem);
		return err;
	}
	mem->base = (struct fabric_mem){ .addr = addr, .length = length };
	LIST_INSERT_HEAD(&ep->mems, mem, link);
	*out = &mem->base;
	return 0;
}

static void mem_free(struct verbs_mem *mem)
{
	ibv_dereg_mr(mem->mr);
	free(mem);
}

void verbs_mem_deregister(struct fabric_ep *base, struct fabric_mem *mem_base)
{
	struct verbs_ep *ep = verbs_ep_of(base);
	struct verbs_mem *mem = verbs_mem_of(mem_base);
	struct verbs_pin *pin, *next;

	for (uint32_t i = 0; mem->nr_pins && i < ep->nr_pin_buckets; i++) {
		for (pin = LIST_FIRST(&ep->pins[i]); pin; pin = next) {
			next = LIST_NEXT(pin, link);
			if (pin->mem == mem)
				pin_retire(pin);
		}
	}
	LIST_REMOVE(mem, link);
	mem_free(mem);
}

static int region_add_window(struct verbs_ep *ep, struct verbs_region *region)
{
	if (!ep->pins) {
		ep->pins = calloc(ep->depths.send, sizeof(*ep->pins));
		if (!ep->pins)
			return -ENOMEM;
		ep->nr_pin_buckets = ep->depths.send;
	}
	region->window = ibv_alloc_mw(ep->pd, IBV_MW_TYPE_2);
	if (!region->window)
		return verbs_errno();
	region->key = region->window->rkey;
	return 0;
}

int verbs_region_create(struct fabric_ep *base, struct fabric_region **out)
{
	struct verbs_ep *ep = verbs_ep_of(base);
	struct verbs_region *region = calloc(1, sizeof(*region));
	int err;

	if (!region)
		return -ENOMEM;
	err = ep->has_windows ? region_add_window(ep, region) : 0;
	if (err) {
		free(region);
		return err;
	}
	SLIST_INSERT_HEAD(&ep->regions, region, link);
	*out = &region->base;
	return 0;
}

int verbs_map(struct fabric_ep *base, struct fabric_region *region_base, const struct fabric_sg *sg,
	      int nents, enum fabric_access access)
{
	struct verbs_ep *ep = verbs_ep_of(base);
	struct verbs_region *region = verbs_region_of(region_base);
	int mapped = fabric_sg_run(sg, nents, &region->length);

	if (mapped <= 0)
		return mapped;
	region->addr = sg[0].addr;
	region->access = (access & FABRIC_REMOTE_READ ? IBV_ACCESS_REMOTE_READ : 0) |
			 (access & FABRIC_REMOTE_WRITE ? IBV_ACCESS_REMOTE_WRITE : 0);
	if (!region->window)
		return mapped;
	region->pin = pin_find(bucket_of(ep, region->addr), region->addr, region->length);
	if (!region->pin)
		region->pin = pin_create(ep, region);
	if (!region->pin)
		return verbs_errno();
	region->pin->users++;
	return mapped;
}

int verbs_region_withdraw(struct verbs_region *region)
{
	if (region->exposed && ibv_dereg_mr(region->exposed))
		return verbs_errno();
	region->exposed = NULL;
	return 0;
}

static int region_expose(struct verbs_ep *ep, struct verbs_region *region)
{
	unsigned int local = region->access & IBV_ACCESS_REMOTE_WRITE ? IBV_ACCESS_LOCAL_WRITE : 0;
	int err = verbs_region_withdraw(region);

	if (err)
		return err;
	region->exposed = ibv_reg_mr(ep->pd, region->addr, region->length, region->access | local);
	if (!region->exposed)
		return verbs_errno();
	region->key = region->exposed->rkey;
	return 0;
}

int verbs_load(struct fabric_ep *base, struct fabric_region *region_base, int nents)
{
	struct verbs_region *region = verbs_region_of(region_base);
	int err = 0;

	if (region->window)
		region->key = ibv_inc_rkey(region->key);
	else
		err = region_expose(verbs_ep_of(base), region);
	if (err)
		return err;
	region_base->handle = region->key;
	region_base->length = region->length;
	region_base->offset = (uintptr_t)region->addr;
	return nents;
}

void verbs_unmap(struct fabric_ep *base, struct fabric_region *region_base)
{
	struct verbs_region *region = verbs_region_of(region_base);
	struct verbs_pin *pin = region->pin;

	verbs_region_withdraw(region);
	region->pin = NULL;
	if (pin && !--pin->users && !pin->mem)
		pin_retire(pin);
}

void verbs_regions_free(struct verbs_ep *ep)
{
	struct verbs_region *region, *next;

	for (region = SLIST_FIRST(&ep->regions); region; region = next) {
		next = SLIST_NEXT(region, link);
		if (region->window)
			ibv_dealloc_mw(region->window);
		verbs_region_withdraw(region);
		free(region);
	}
}

void verbs_memory_free(struct verbs_ep *ep)
{
	struct verbs_pin *pin, *next_pin;
	struct verbs_mem *mem, *next_mem;

	for (uint32_t i = 0; i < ep->nr_pin_buckets; i++) {
		for (pin = LIST_FIRST(&ep->pins[i]); pin; pin = next_pin) {
			next_pin = LIST_NEXT(pin, link);
			ibv_dereg_mr(pin->mr);
			free(pin);
		}
	}
	free(ep->pins);
	for (mem = LIST_FIRST(&ep->mems); mem; mem = next_mem) {
		next_mem = LIST_NEXT(mem, link);
		mem_free(mem);
	}
}
