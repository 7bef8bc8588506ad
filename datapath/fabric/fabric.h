/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What RPC-over-RDMA needs of a fabric: reliable connections, registration and work requests.
 *
 * A fabric and all that comes from it belong to one thread. Its endpoints share one stream of
 * completions and one of events, so that an idle connection costs nothing. Memory and regions
 * belong to one endpoint, and an endpoint connects once: a reconnect makes all of them anew.
 *
 * An implementation embeds each structure below in its own. Failures are negative errnos.
 */
#ifndef DATAPATH_FABRIC_H
#define DATAPATH_FABRIC_H

#include <sys/socket.h>

#include "datapath/base.h"
#include "tracepoints/events.h"

#define FABRIC_MAX_PRIVATE_DATA 56

/* They are traced as they are. */
enum fabric_opcode {
	FABRIC_SEND = RDMASCOPE_OPCODE_send,
	FABRIC_RECV = RDMASCOPE_OPCODE_recv,
	FABRIC_READ = RDMASCOPE_OPCODE_read,
	FABRIC_WRITE = RDMASCOPE_OPCODE_write,
	FABRIC_REG = RDMASCOPE_OPCODE_reg,
	FABRIC_INV = RDMASCOPE_OPCODE_inv,
};

enum fabric_access { FABRIC_REMOTE_READ = 1, FABRIC_REMOTE_WRITE = 2 };

struct fabric {
	const struct fabric_ops *ops;
};

/* The fabric fills in the addresses and the device as it learns them; until then they are empty. */
struct fabric_ep {
	struct fabric *fabric;
	void *owner;		  /* the user's */
	char local[56], peer[56]; /* numeric, without a port */
	char device[64];
	uint32_t port;
};

/* Long-lived memory for local use. No peer can reach it, except through a region. */
struct fabric_mem {
	char *addr;
	size_t length;
};

struct fabric_sg {
	char *addr;
	uint32_t length; /* not 0 */
	bool p2p;	 /* in another device's memory, which no fabric here can reach */
};

/* Exposes one contiguous range to the peer, from its FABRIC_REG to its FABRIC_INV. */
struct fabric_region {
	/* What to advertise. load() sets these, and the fabric never reads them back. */
	uint32_t handle;
	uint32_t length;
	uint64_t offset;
	/* The user's. */
	struct fabric_region *next;
	void *tag; /* as in struct fabric_wr */
};

struct fabric_wr {
	struct fabric_wr *next;
	uint64_t id; /* all 64 bits come back in the completion */
	enum fabric_opcode opcode;
	bool signaled; /* a Receive, and whatever fails, completes regardless */
	/* SEND, RECV, READ, WRITE: the local buffer, which is not empty and lies inside @mem. */
	char *addr;
	uint32_t length;
	struct fabric_mem *mem;
	/* READ, WRITE: the peer's segment. */
	uint32_t handle;
	uint64_t offset;
	struct fabric_region *region; /* REG, INV */
	void *tag;		      /* for a layer in front of the fabric; a fabric ignores it */
};

struct fabric_wc {
	struct fabric_ep *ep;
	uint64_t id;
	uint32_t status; /* enum rdmascope_wc_status */
	uint32_t vendor_err;
	uint32_t length; /* of a successful Receive */
};

struct fabric_private_data {
	uint8_t length; /* on arrival it may have been padded with zeroes, or cut to fit */
	uint8_t bytes[FABRIC_MAX_PRIVATE_DATA];
};

enum fabric_event_type {
	/* @ep is new. Register memory, post Receives and accept() it, or destroy it to refuse. */
	FABRIC_REQUEST,
	/* On both sides. The accepting side may see a Receive complete first. */
	FABRIC_ESTABLISHED,
	/* The attempt ended with @error: -ECONNREFUSED, -ENODEV, -EHOSTUNREACH, -ETIMEDOUT... */
	FABRIC_FAILED,
	/* The peer has gone. This alone flushes nothing; what is outstanding may never complete. */
	FABRIC_DISCONNECTED,
};

struct fabric_event {
	enum fabric_event_type type;
	struct fabric_ep *ep;
	int error;
	uint32_t reject_reason;
	struct fabric_private_data private_data; /* REQUEST; ESTABLISHED on the connecting side */
};

/* Queue depths. An unsignalled work request holds its place until a later one has been polled. */
struct fabric_depths {
	uint32_t send;
	uint32_t recv;
};

struct fabric_ops {
	/* Stops listening, and frees the fabric. Its endpoints must have been destroyed. */
	void (*close)(struct fabric *fabric);

	/* At most once. -ENODEV or -EADDRNOTAVAIL if no device has @address; -EADDRINUSE. */
	int (*listen)(struct fabric *fabric, const struct sockaddr_storage *address,
		      const struct fabric_depths *depths);
	/*
	 * Does not block. After success, ESTABLISHED or FAILED follows, and only after ESTABLISHED
	 * may *@ep be used for anything but ep_destroy(). The accepting side may do RDMA Reads.
	 */
	int (*connect)(struct fabric *fabric, const struct sockaddr_storage *address,
		       const struct fabric_depths *depths, const struct fabric_private_data *data,
		       struct fabric_ep **ep);
	int (*accept)(struct fabric_ep *ep, const struct fabric_private_data *data);
	/*
	 * Disconnects or refuses, and frees @ep with all its memory and regions, mapped or not.
	 * On return the peer can reach nothing, and no completion or event will name @ep again.
	 */
	void (*ep_destroy)(struct fabric_ep *ep);

	/* These four may make system calls. The memory must be writable. */
	int (*mem_register)(struct fabric_ep *ep, void *addr, size_t length,
			    struct fabric_mem **mem);
	void (*mem_deregister)(struct fabric_ep *ep, struct fabric_mem *mem);
	int (*region_create)(struct fabric_ep *ep, struct fabric_region **region);
	/* Sleeps until a completion, an event, a signal or the timeout; not at all if one waits. */
	void (*wait)(struct fabric *fabric, uint64_t timeout_ns);

	/*
	 * Registration, step one: makes the first entries of @sg reachable by the device, and
	 * returns how many, which is fabric_sg_run(). The rest need further regions. A range inside
	 * a fabric_mem of @ep costs a system call at most once; any other is pinned until unmap().
	 */
	int (*map)(struct fabric_ep *ep, struct fabric_region *region, const struct fabric_sg *sg,
		   int nents, enum fabric_access access);
	/*
	 * Step two: loads the @nents mapped entries into @region under a fresh key, and returns how
	 * many it took. A FABRIC_REG, which may be chained before the Send, makes the key valid.
	 */
	int (*load)(struct fabric_ep *ep, struct fabric_region *region, int nents);
	/* Undoes map(), once the region's FABRIC_INV has completed or if no FABRIC_REG was posted.
	 */
	void (*unmap)(struct fabric_ep *ep, struct fabric_region *region);

	/*
	 * Each posts a chain, which the caller may reuse on return. On failure, such as -ENOMEM for
	 * a full queue, *@bad and what follows it were not posted. A failed endpoint takes work and
	 * flushes it.
	 */
	int (*post_send)(struct fabric_ep *ep, struct fabric_wr *wr, struct fabric_wr **bad);
	int (*post_recv)(struct fabric_ep *ep, struct fabric_wr *wr, struct fabric_wr **bad);

	/* Returns how many it stored; fewer than @max only if no more are waiting. */
	int (*poll)(struct fabric *fabric, struct fabric_wc *wc, int max);
	/*
	 * Called on each turn of a busy loop, so it must not make a system call each time. It may
	 * notice an event some milliseconds late, but not one that has ended a wait().
	 */
	bool (*next_event)(struct fabric *fabric, struct fabric_event *event);
};

/* Device soft0, port 1. It connects only to its own listener, and ignores addresses. */
int fabric_soft_open(struct fabric **fabric);

/* libibverbs and librdmacm. -ENODEV if the host has no RDMA device. */
int fabric_verbs_open(struct fabric **fabric);

/* fabric_call(fabric, poll, wc, max); ep_call(ep, post_send, wr, &bad); */
#define fabric_call(fabric_, op, ...) ((fabric_)->ops->op(fabric_, ##__VA_ARGS__))
#define ep_call(ep, op, ...) ((ep)->fabric->ops->op(ep, ##__VA_ARGS__))

/* For map(): counts the leading entries that touch, and sums them. -EREMOTEIO if one is p2p. */
int fabric_sg_run(const struct fabric_sg *sg, int nents, uint32_t *length);

static inline bool fabric_mem_holds(const struct fabric_mem *mem, const char *addr, size_t length)
{
	uintptr_t start = (uintptr_t)addr - (uintptr_t)mem->addr;

	return start <= mem->length && length <= mem->length - start;
}

#endif
