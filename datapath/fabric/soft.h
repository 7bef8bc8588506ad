/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Private to the soft fabric, whose work is done by the time it has been posted. */
#ifndef DATAPATH_SOFT_H
#define DATAPATH_SOFT_H

#include <sys/queue.h>

#include "datapath/fabric/fabric.h"

/* A handle is a region's index above a key that changes with each registration. */
#define SOFT_KEY_BITS 16

struct soft_mem {
	struct fabric_mem base;
	struct soft_ep *ep;
	LIST_ENTRY(soft_mem) link;
};

struct soft_region {
	struct fabric_region base;
	char *addr;
	uint32_t length;
	uint32_t handle;
	enum fabric_access access;
	bool valid;
};

struct soft_receive {
	uint64_t id;
	char *addr;
	uint32_t length;
	bool protected; /* the buffer lies inside its memory */
};

struct soft_completion {
	struct fabric_wc wc;
	uint32_t sends; /* places in the send queue that polling it frees; 0 for a Receive */
};

struct soft_ep {
	struct fabric_ep base;
	struct soft_ep *peer; /* NULL once that has gone */
	bool connected;
	bool failed;
	struct fabric_depths depths;
	struct fabric_depths used; /* posted, and not yet polled */
	uint32_t silent_sends;	   /* since the last that completed */

	struct soft_receive *receives; /* a ring of depths.recv */
	uint32_t first_receive, nr_receives;

	struct soft_region **regions;
	uint32_t nr_regions;
	LIST_HEAD(, soft_mem) mems;

	unsigned int events; /* a bit for each fabric_event_type that waits */
	struct fabric_private_data peer_data;
	TAILQ_ENTRY(soft_ep) event_link;
};

struct soft_fabric {
	struct fabric base;
	bool listening;
	struct fabric_depths listen_depths;
	TAILQ_HEAD(, soft_ep) eventful;

	/* Has room for all that the endpoints' queues hold, so it cannot overflow. */
	struct soft_completion *completions;
	size_t head, tail, capacity, reserved;
};

static inline struct soft_fabric *soft_fabric_of(struct fabric *fabric)
{
	return container_of(fabric, struct soft_fabric, base);
}

static inline struct soft_ep *soft_ep_of(struct fabric_ep *ep)
{
	return container_of(ep, struct soft_ep, base);
}

static inline struct soft_region *soft_region_of(struct fabric_region *region)
{
	return container_of(region, struct soft_region, base);
}

int soft_post_send(struct fabric_ep *base, struct fabric_wr *wr, struct fabric_wr **bad);
int soft_post_recv(struct fabric_ep *base, struct fabric_wr *wr, struct fabric_wr **bad);
int soft_poll(struct fabric *base, struct fabric_wc *wc, int max);

/* Drops the completions of @gone, if not NULL, and moves the others to the front. */
void soft_compact(struct soft_fabric *fabric, const struct fabric_ep *gone);

#endif
