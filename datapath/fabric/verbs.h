/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The fabric on libibverbs and librdmacm, in four parts:
 *   verbs.c         connections and their events
 *   verbs_cq.c      devices, completion queues and waiting
 *   verbs_memory.c  registration
 *   verbs_post.c    work requests
 */
#ifndef DATAPATH_VERBS_H
#define DATAPATH_VERBS_H

#include <errno.h>
#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>
#include <sys/queue.h>

#include "datapath/fabric/fabric.h"

#define VERBS_MAX_DEVICES 64

struct verbs_cq;
struct verbs_device;

struct verbs_fabric {
	struct fabric base;
	struct rdma_event_channel *channel;
	struct rdma_cm_id *listener;
	struct fabric_depths accepted_depths;
	bool event_waits;	  /* wait() saw the channel readable, or more may follow the last */
	uint64_t channel_read_ns; /* when it was last found empty, by the coarse clock */

	struct verbs_device *devices[VERBS_MAX_DEVICES]; /* those that have an endpoint */
	int nr_devices;
	TAILQ_HEAD(, verbs_cq) cqs; /* of all devices */
};

struct verbs_mem {
	struct fabric_mem base;
	struct ibv_mr *mr;
	uint32_t nr_pins;
	LIST_ENTRY(verbs_mem) link;
};

struct verbs_region {
	struct fabric_region base;
	char *addr;
	uint32_t length;
	unsigned int access; /* enum ibv_access_flags */
	uint32_t key;

	/* With memory windows. */
	struct ibv_mw *window;
	struct verbs_pin *pin; /* from map() to unmap() */
	bool bound;	       /* its last work request was a FABRIC_REG */

	/* Without: a registration of its own, from load() until its FABRIC_INV is posted. */
	struct ibv_mr *exposed;

	SLIST_ENTRY(verbs_region) link;
};

/* Keeps exactly one range in memory, for windows to be bound to. It has no remote access itself. */
struct verbs_pin {
	struct ibv_mr *mr;
	struct verbs_mem *mem; /* while set, the range cannot be freed, so the pin can be reused */
	uint32_t users;
	LIST_ENTRY(verbs_pin) link;
};

LIST_HEAD(verbs_pins, verbs_pin);

enum verbs_state { VERBS_CONNECTING, VERBS_REQUESTED, VERBS_ACCEPTED, VERBS_UP, VERBS_ENDED };

struct verbs_ep {
	struct fabric_ep base;
	struct rdma_cm_id *id;
	enum verbs_state state;
	struct fabric_depths depths;
	struct fabric_private_data greeting; /* held until the route is known */

	struct ibv_pd *pd; /* its own, so that no other peer can use its keys */
	uint32_t max_inline;
	bool has_windows;

	struct verbs_cq *cq;
	uint32_t qp_num;
	LIST_ENTRY(verbs_ep) cq_link;

	LIST_HEAD(, verbs_mem) mems;
	SLIST_HEAD(, verbs_region) regions;
	struct verbs_pins *pins; /* hashed by address; allocated with the first window */
	uint32_t nr_pin_buckets;
};

#define verbs_fabric_of(fabric) container_of(fabric, struct verbs_fabric, base)
#define verbs_ep_of(ep) container_of(ep, struct verbs_ep, base)
#define verbs_mem_of(mem) container_of(mem, struct verbs_mem, base)
#define verbs_region_of(region) container_of(region, struct verbs_region, base)

/* After a call that failed. Not every provider sets errno. */
static inline int verbs_errno(void)
{
	int err = -errno;

	return err < 0 ? err : -EIO;
}

/* Finds room for all that @ep can have outstanding. Sets ep->cq, ep->has_windows and *@out. */
int verbs_cq_reserve(struct verbs_ep *ep, struct ibv_cq **out);
/* From now on, completions of its queue pair name @ep. */
void verbs_cq_attach(struct verbs_ep *ep);
/* Undoes both, once the queue pair is gone, and drops the completions that it left. */
void verbs_cq_release(struct verbs_ep *ep);
int verbs_poll(struct fabric *base, struct fabric_wc *wc, int max);
void verbs_wait(struct fabric *base, uint64_t timeout_ns);
int verbs_set_nonblocking(int fd);

int verbs_mem_register(struct fabric_ep *base, void *addr, size_t length, struct fabric_mem **out);
void verbs_mem_deregister(struct fabric_ep *base, struct fabric_mem *mem_base);
int verbs_region_create(struct fabric_ep *base, struct fabric_region **out);
int verbs_map(struct fabric_ep *base, struct fabric_region *region_base, const struct fabric_sg *sg,
	      int nents, enum fabric_access access);
int verbs_load(struct fabric_ep *base, struct fabric_region *region_base, int nents);
void verbs_unmap(struct fabric_ep *base, struct fabric_region *region_base);
/* Without windows, this is the invalidation. */
int verbs_region_withdraw(struct verbs_region *region);
/* A bound window holds its queue pair, and a queue pair may use memory: free them in that order. */
void verbs_regions_free(struct verbs_ep *ep);
void verbs_memory_free(struct verbs_ep *ep);

int verbs_post_send(struct fabric_ep *base, struct fabric_wr *wr, struct fabric_wr **bad);
int verbs_post_recv(struct fabric_ep *base, struct fabric_wr *wr, struct fabric_wr **bad);

#endif
