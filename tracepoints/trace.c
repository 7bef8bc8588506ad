// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "trace.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>

#define _SDT_HAS_SEMAPHORES 1
#define STAP_SDT_ARG_CONSTRAINT r /* not every tracer can read an indexed operand */
#include <sys/sdt.h>

#include "announce.h"

/* A quiet connection sends a header on every third tick, which is within 250 ms. */
#define HEARTBEAT_TICKS 3
#define SMALLEST_PAGE 4096

/* In assembly, because C cannot give names of their own to the halves of a word. */
#define LABEL(name) ".globl " name "\n.hidden " name "\n.type " name ", %object\n" name ":\n"
#define SEMAPHORE_LABEL(name, help) LABEL("rdmascope_" #name "_semaphore")

/* clang-format off */
__asm__(".pushsection .probes, \"aw\", %progbits\n"
	".balign 4\n"
	LABEL("rdmascope_semaphores")
	SEMAPHORE_LABEL(batch, "") ".2byte 0\n"
	RDMASCOPE_PROBES(SEMAPHORE_LABEL) ".2byte 0\n"
	".popsection");
/* clang-format on */

#define FIRE(name, batch, status, xid, detail, value)                               \
	STAP_PROBE5(rdmascope, name, (batch)->header.conn_id, (__u32)(status), xid, \
		    (__u32)(detail), value)

static inline void keep_record(struct rdmascope_conn *conn, const struct rdmascope_record *record)
{
	/* These two come in floods. */
	bool is_error =
		record->status && record->event != RDMASCOPE_EVENT_post_refused &&
		!(record->event == RDMASCOPE_EVENT_wc && record->status == RDMASCOPE_WC_FLUSHED);

	if (++conn->batch.header.nr_records == RDMASCOPE_BATCH_RECORDS || is_error)
		rdmascope_conn_flush(conn);
}

/* Never inlined, so that each probe has one site: every site is a uprobe to attach and detach. */
#define DEFINE_PROBE(name, help)                                                                   \
	__attribute__((noinline)) void rdmascope_emit_##name(struct rdmascope_conn *conn)          \
	{                                                                                          \
		const struct rdmascope_batch *batch = &conn->batch;                                \
		const struct rdmascope_record *record = &batch->records[batch->header.nr_records]; \
		if (rdmascope_##name##_semaphore)                                                  \
			FIRE(name, batch, record->status, record->xid, record->detail,             \
			     record->value);                                                       \
		if (rdmascope_batch_semaphore)                                                     \
			keep_record(conn, record);                                                 \
	}

RDMASCOPE_EVENTS(DEFINE_PROBE)

__attribute__((noinline)) void rdmascope_emit_request(struct rdmascope_conn *conn)
{
	struct rdmascope_batch *batch = &conn->batch;
	const struct rdmascope_request *request = &batch->requests[batch->header.nr_requests];

	if (rdmascope_request_semaphore)
		FIRE(request, batch, request->status, request->xid, request->op, request->bytes);
	if (!rdmascope_batch_semaphore)
		return;
	if (++batch->header.nr_requests == RDMASCOPE_BATCH_REQUESTS ||
	    (request->status && !request->explained))
		rdmascope_conn_flush(conn);
}

/* BPF cannot take a page fault, and NUMA balancing or swap may have unmapped a page since. */
static void touch_pages(const void *start, size_t size)
{
	const volatile char *bytes = start;

	for (size_t offset = 0; offset < size; offset += SMALLEST_PAGE)
		(void)bytes[offset];
	if (size)
		(void)bytes[size - 1];
}

__attribute__((noinline)) void rdmascope_conn_flush(struct rdmascope_conn *conn)
{
	struct rdmascope_batch *batch = &conn->batch;

	if (rdmascope_batch_semaphore) {
		batch->header.gauges = conn->read_gauges(conn->owner);
		batch->header.sequence++;
		touch_pages(&batch->identity, sizeof(batch->identity));
		touch_pages(batch->records, batch->header.nr_records * sizeof(*batch->records));
		touch_pages(batch->requests, batch->header.nr_requests * sizeof(*batch->requests));
		/* The probe reads memory, which its macro does not tell the compiler. */
		atomic_signal_fence(memory_order_seq_cst);
		STAP_PROBE2(rdmascope, batch, batch, sizeof(*batch));
		atomic_signal_fence(memory_order_seq_cst);
	}
	batch->header.nr_records = 0;
	batch->header.nr_requests = 0;
	conn->idle_ticks = 0;
}

void rdmascope_conn_open(struct rdmascope_conn *conn, const struct rdmascope_identity *identity,
			 rdmascope_gauges_fn *read_gauges, void *owner)
{
	static pthread_once_t announced = PTHREAD_ONCE_INIT;
	static atomic_uint last_id;

	pthread_once(&announced, rdmascope_announce);
	conn->read_gauges = read_gauges;
	conn->owner = owner;
	conn->idle_ticks = HEARTBEAT_TICKS;
	conn->batch.identity = *identity;
	conn->batch.header = (struct rdmascope_batch_header){
		.version = RDMASCOPE_BATCH_VERSION,
		.flags = RDMASCOPE_BATCH_DOWN,
		.conn_id = atomic_fetch_add(&last_id, 1) + 1,
	};
}

void rdmascope_conn_identify(struct rdmascope_conn *conn, const struct rdmascope_identity *identity)
{
	conn->batch.identity = *identity;
	conn->batch.header.generation++;
}

void rdmascope_conn_declare(struct rdmascope_conn *conn, unsigned int topics)
{
	__u16 *flags = &conn->batch.header.flags;

	*flags = (__u8)*flags | (__u8)~topics << RDMASCOPE_BATCH_UNTOLD_SHIFT;
	conn->batch.header.generation++;
}

void rdmascope_conn_set_up(struct rdmascope_conn *conn, bool up)
{
	__u16 *flags = &conn->batch.header.flags;

	*flags = (*flags & ~RDMASCOPE_BATCH_DOWN) | (up ? 0 : RDMASCOPE_BATCH_DOWN);
}

void rdmascope_conn_tick(struct rdmascope_conn *conn)
{
	const struct rdmascope_batch_header *header = &conn->batch.header;

	if (header->nr_records || header->nr_requests || ++conn->idle_ticks >= HEARTBEAT_TICKS)
		rdmascope_conn_flush(conn);
}

void rdmascope_conn_close(struct rdmascope_conn *conn)
{
	rdmascope_conn_set_up(conn, true);
	conn->batch.header.flags |= RDMASCOPE_BATCH_CLOSED;
	rdmascope_conn_flush(conn);
}
