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
#define RDMASCOPE_TRACE(name, conn, ...)                                                     \
	do {                                                                                 \
		if (RDMASCOPE_OBSERVED(name)) {                                              \
			struct rdmascope_record record_ = { .event = RDMASCOPE_EVENT_##name, \
							    __VA_ARGS__ };                   \
			if (rdmascope_##name##_semaphore)                                    \
				rdmascope_probe_##name(conn, record_.status, record_.xid,    \
						       record_.detail, record_.value);       \
			if (rdmascope_batch_semaphore)                                       \
				rdmascope_append_record(conn, record_);                      \
		}                                                                            \
	} while (0)

/* The same for a request that has ended, with the fields of struct rdmascope_request. */
#define RDMASCOPE_TRACE_REQUEST(conn, ...)                                                   \
	do {                                                                                 \
		if (RDMASCOPE_OBSERVED(request)) {                                           \
			struct rdmascope_request request_ = { __VA_ARGS__ };                 \
			if (rdmascope_request_semaphore)                                     \
				rdmascope_probe_request(conn, request_.status, request_.xid, \
							request_.op, request_.bytes);        \
			if (rdmascope_batch_semaphore)                                       \
				rdmascope_append_request(conn, request_);                    \
		}                                                                            \
	} while (0)

/* Guards work done only for the tracer, such as reading the clock between two stages. */
#define RDMASCOPE_BATCHING() RDMASCOPE_UNLIKELY(rdmascope_batch_semaphore)

/* What follows serves the macros above. */

#ifdef RDMASCOPE_DISABLE
#define RDMASCOPE_UNLIKELY(condition) 0
#else
#define RDMASCOPE_UNLIKELY(condition) __builtin_expect((condition) != 0, 0)
#endif

#define RDMASCOPE_OBSERVED(name) \
	RDMASCOPE_UNLIKELY(rdmascope_batch_semaphore | rdmascope_##name##_semaphore)

#define RDMASCOPE_PROBES(X) RDMASCOPE_EVENTS(X) X(request, "a request ended; xid, op, bytes")

/* The kernel raises a semaphore while its probe is attached. */
#define RDMASCOPE_SEMAPHORE(name) \
	__attribute__((visibility("hidden"))) volatile unsigned short rdmascope_##name##_semaphore

#define RDMASCOPE_PROBE(name)                                                                   \
	void rdmascope_probe_##name(const struct rdmascope_conn *conn, __u32 status, __u32 xid, \
				    __u32 detail, __u32 value)

#define RDMASCOPE_DECLARE_PROBE(name, help) \
	extern RDMASCOPE_SEMAPHORE(name);   \
	RDMASCOPE_PROBE(name);

RDMASCOPE_PROBES(RDMASCOPE_DECLARE_PROBE)
extern RDMASCOPE_SEMAPHORE(batch);

void rdmascope_conn_flush(struct rdmascope_conn *conn);

static inline void rdmascope_append_record(struct rdmascope_conn *conn,
					   struct rdmascope_record record)
{
	struct rdmascope_batch *batch = &conn->batch;
	bool flushed = record.event == RDMASCOPE_EVENT_wc && record.status == RDMASCOPE_WC_FLUSHED;

	batch->records[batch->header.nr_records++] = record;
	if (batch->header.nr_records == RDMASCOPE_BATCH_RECORDS || (record.status && !flushed))
		rdmascope_conn_flush(conn);
}

static inline void rdmascope_append_request(struct rdmascope_conn *conn,
					    struct rdmascope_request request)
{
	struct rdmascope_batch *batch = &conn->batch;

	batch->requests[batch->header.nr_requests++] = request;
	if (batch->header.nr_requests == RDMASCOPE_BATCH_REQUESTS ||
	    (request.status && !request.explained))
		rdmascope_conn_flush(conn);
}

#endif
