/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The emitting side of rdmascope's tracepoints.
 *
 * An attached USDT probe traps into the kernel, so a tracepoint only appends a record, and one
 * probe, rdmascope:batch, hands over many. Each event also has an ordinary probe for bpftrace and
 * perf, whose arguments are the connection's id, status, xid, detail and value.
 *
 * Nothing here locks: one thread at a time uses a connection.
 * Defining RDMASCOPE_DISABLE compiles the tracepoints out.
 */
#ifndef RDMASCOPE_TRACE_H
#define RDMASCOPE_TRACE_H

#include <stdbool.h>

#include "events.h"

/* The longest that a transport may wait between two calls of rdmascope_conn_tick(). */
#define RDMASCOPE_TICK_MS 80

/* Called as each batch is sent, so that gauges cost nothing in between. It must not trace. */
typedef struct rdmascope_gauges rdmascope_gauges_fn(void *owner);

/* Private to the library. The batch's pages are first touched when somebody observes. */
struct rdmascope_conn {
	rdmascope_gauges_fn *read_gauges;
	void *owner;
	unsigned int idle_ticks;
	struct rdmascope_batch batch;
};

/* Under `rdmascope run`, a process's first call waits up to 2 s for the tool to attach. */
void rdmascope_conn_open(struct rdmascope_conn *conn, const struct rdmascope_identity *identity,
			 rdmascope_gauges_fn *read_gauges, void *owner);

/* Updates what only a connection attempt tells, such as the device. Name and role must stay. */
void rdmascope_conn_identify(struct rdmascope_conn *conn,
			     const struct rdmascope_identity *identity);

/*
 * rdmascope_conn_declare(conn, RDMASCOPE_TELLS(requests) | RDMASCOPE_TELLS(posts));
 *
 * Right after the open. The other topics then show as unknown, and not as 0. Without this call, a
 * connection is taken to tell them all.
 */
void rdmascope_conn_declare(struct rdmascope_conn *conn, unsigned int topics);

/* A connection opens down. Tell each change, whether or not anybody observes. */
void rdmascope_conn_set_up(struct rdmascope_conn *conn, bool up);

/* Sends what is waiting or, now and then, a bare header. That is how a stall shows. */
void rdmascope_conn_tick(struct rdmascope_conn *conn);

void rdmascope_conn_close(struct rdmascope_conn *conn);

/*
 * RDMASCOPE_TRACE(sgerr, conn, .status = EIO, .xid = xid, .nents = nents);
 *
 * The fields are evaluated only while somebody observes.
 */
#define RDMASCOPE_TRACE(name, conn, ...)    \
	RDMASCOPE_EMIT(name, conn, records, \
		       (struct rdmascope_record){ .event = RDMASCOPE_EVENT_##name, __VA_ARGS__ })

/* The same for a request that has ended, with the fields of struct rdmascope_request. */
#define RDMASCOPE_TRACE_REQUEST(conn, ...) \
	RDMASCOPE_EMIT(request, conn, requests, (struct rdmascope_request){ __VA_ARGS__ })

/*
 * These guard work done only for a tracer. The first holds while this or any other probe is
 * attached, and the second, for the stages' clock readings, while the batch's is.
 */
#define RDMASCOPE_OBSERVED(name) \
	RDMASCOPE_UNLIKELY(((void)sizeof(rdmascope_##name##_semaphore), rdmascope_semaphores))
#define RDMASCOPE_BATCHING() RDMASCOPE_UNLIKELY(rdmascope_batch_semaphore)

/* What follows serves the macros above. */

#ifdef RDMASCOPE_DISABLE
#define RDMASCOPE_UNLIKELY(condition) 0
#else
#define RDMASCOPE_UNLIKELY(condition) __builtin_expect((condition) != 0, 0)
#endif

/*
 * The item goes straight to the batch's next free place. The library is called only if there is
 * more to do: for an error, for the event's own probe, or for the batch's last place.
 */
#define RDMASCOPE_EMIT(name, conn, items, ...)                                                  \
	do {                                                                                    \
		if (RDMASCOPE_OBSERVED(name)) {                                                 \
			struct rdmascope_conn *conn_ = (conn);                                  \
			unsigned long at_ = conn_->batch.header.nr_##items;                     \
			conn_->batch.items[at_] = (__VA_ARGS__);                                \
			if (RDMASCOPE_UNLIKELY(conn_->batch.items[at_].status ||                \
					       rdmascope_##name##_semaphore ||                  \
					       at_ + 1 == sizeof(conn_->batch.items) /          \
								  sizeof(*conn_->batch.items))) \
				rdmascope_emit_##name(conn_);                                   \
			else                                                                    \
				conn_->batch.header.nr_##items = at_ + 1;                       \
		}                                                                               \
	} while (0)

#define RDMASCOPE_PROBES(X) RDMASCOPE_EVENTS(X) X(request, "a request ended; xid, op, bytes")

/*
 * The kernel raises a semaphore while its probe is attached. The events' probes share one under
 * several names, and it lies beside the batch's, so that a tracepoint tests both with one load.
 */
extern __attribute__((visibility("hidden"))) volatile unsigned int rdmascope_semaphores;

#define RDMASCOPE_SEMAPHORE(name) \
	__attribute__((visibility("hidden"))) volatile unsigned short rdmascope_##name##_semaphore

#define RDMASCOPE_DECLARE_PROBE(name, help) \
	extern RDMASCOPE_SEMAPHORE(name);   \
	void rdmascope_emit_##name(struct rdmascope_conn *conn);

RDMASCOPE_PROBES(RDMASCOPE_DECLARE_PROBE)
extern RDMASCOPE_SEMAPHORE(batch);

void rdmascope_conn_flush(struct rdmascope_conn *conn);

#endif
