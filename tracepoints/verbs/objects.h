/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Our record of each device, completion queue and queue pair of the program. The table finds each
 * by the address of libibverbs's own.
 *
 * A provider holds its queue's lock while it calls us, between wr_start and wr_complete and between
 * start_poll and end_poll. So we never call a provider while we hold a queue pair's `lock`.
 */
#ifndef TRACEPOINTS_VERBS_OBJECTS_H
#define TRACEPOINTS_VERBS_OBJECTS_H

#include <infiniband/verbs.h>
#include <pthread.h>

#include "lock.h"
#include "symbols.h"
#include "table.h"
#include "tracepoints/trace.h"

#define HIDDEN __attribute__((visibility("hidden")))

/* The functions are the provider's, in whose place we have put ours. */
struct device {
	uint32_t number;	 /* of our own choosing */
	void *verbs[NR_SYMBOLS]; /* of the copy of libibverbs that opened it */
	typeof(((struct ibv_context_ops *)NULL)->post_send) post_send;
	typeof(((struct ibv_context_ops *)NULL)->poll_cq) poll_cq;
	typeof(((struct ibv_context_ops *)NULL)->req_notify_cq) req_notify_cq;
	typeof(((struct verbs_context *)NULL)->create_qp_ex) create_qp_ex;
	typeof(((struct verbs_context *)NULL)->create_cq_ex) create_cq_ex;
};

/* Never freed, since a queue pair may still point to it. */
struct queue {
	const struct ibv_cq *cq; /* NULL while it is spare */
	const struct ibv_context *context;
	typeof(((struct ibv_context_ops *)NULL)->poll_cq) poll_cq;
	typeof(((struct ibv_cq_ex *)NULL)->start_poll) start_poll;
	typeof(((struct ibv_cq_ex *)NULL)->next_poll) next_poll;
	_Atomic uint64_t emptied_ns; /* about when it was last known to be empty */
	uint32_t device_number;
	int channel_fd;	      /* or -1 */
	atomic_bool is_armed; /* so its next completion will make that readable */
	struct queue *next_spare;
};

/*
 * A program polls all the time, so most queues are found faster than by the table. A slot is never
 * NULL once a device is open, and may hold another queue, or none that is in use.
 */
#define NR_QUEUE_SLOTS 1024
extern HIDDEN struct queue *_Atomic queue_slots[NR_QUEUE_SLOTS];
#define QUEUE_SLOT(cq) queue_slots[(uintptr_t)(cq) / sizeof(void *) % NR_QUEUE_SLOTS]

/* A work request of the send queue. */
struct work {
	uint64_t id;
	uint64_t posted_ns; /* 0 unless it is signalled */
	uint32_t bytes;
	uint8_t opcode; /* enum rdmascope_opcode, or WORK_REFUSED */
};

#define WORK_REFUSED RDMASCOPE_NR_OPCODES

/* Never freed, since a poll may find it just as another thread destroys its queue pair. */
struct traced_qp {
	struct lock lock;
	/* Keeps our posts in the provider's order. Held until we know whether it took them. */
	struct lock post_lock;
	uint64_t key; /* qp_key(); 0 while it is spare */
	uint32_t number;
	bool signals_all;
	uint8_t header_bytes; /* that the length of each Receive includes */
	struct queue *send_queue;

	/* What has been posted and not seen to end, in a ring that grows as needed. */
	struct work *works;
	uint32_t mask, nr_posted, nr_ended;

	/* Between wr_start and wr_complete, under the provider's lock. */
	struct work *batch;
	uint32_t batch_length, batch_room;
	atomic_bool is_hooked;	   /* read before that lock is taken */
	struct ibv_qp_ex provider; /* only its functions */

	bool is_used;	 /* an observer has seen it work, and so it is a connection */
	bool is_stopped; /* by the program */
	bool has_failed;
	uint64_t last_ended_ns;
	struct unreported {
		uint32_t posts[2];	   /* unsignalled, signalled */
		uint64_t message_bytes[2]; /* by opcode: send, recv */
	} unreported;
	struct rdmascope_identity identity;
	struct traced_qp *next, *previous;
	struct rdmascope_conn conn;
};

/* Another kind of object may reuse an address unseen, so a key says which kind it is for. */
#define DEVICE_KEY(context) ((uintptr_t)(context) + 2)
#define QUEUE_KEY(cq) ((uintptr_t)(cq) + 4)
#define QP_KEY(qp) ((uintptr_t)(qp))

/* The program may have destroyed ours by a way that we do not see. */
static inline struct traced_qp *qp_of(const struct ibv_qp *qp)
{
	struct traced_qp *traced = table_find(QP_KEY(qp));

	return traced && traced->number == qp->qp_num ? traced : NULL;
}

/* An odd number is none of those. */
static inline uint64_t qp_key(uint32_t device_number, uint32_t qp_number)
{
	return (uint64_t)device_number << 25 | (uint64_t)qp_number << 1 | 1;
}

#endif
