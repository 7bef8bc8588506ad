// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Two connections, "good" and "bad", each send three batches of one completion and one request.
 * The second batch of "bad" has the flaw that is named.
 */
#include <stdatomic.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

#include "tests/aids/emitter.h"

/* A changed generation makes the tool read the identity again. */
#define RENAMED(change) (header->generation++, change)

#define FLAWS(X)                                                                 \
	X(none, (void)0)                                                         \
	X(version, header->version++)                                            \
	X(size, size--)                                                          \
	X(records, header->nr_records = RDMASCOPE_BATCH_RECORDS + 1)             \
	X(requests, header->nr_requests = RDMASCOPE_BATCH_REQUESTS + 1)          \
	X(pointer, address = NULL)                                               \
	X(cut_short, address = copy_before_hole(&batch))                         \
	X(event, batch.records[0].event = RDMASCOPE_NR_EVENTS)                   \
	X(opcode, batch.records[0].opcode = RDMASCOPE_NR_OPCODES)                \
	X(record_status, batch.records[0].status = 4096)                         \
	X(op, batch.requests[0].op = RDMASCOPE_NR_OPS)                           \
	X(request_status, batch.requests[0].status = 4096)                       \
	X(duration, batch.requests[0].stage_ns[1] = -1)                          \
	X(role, RENAMED(batch.identity.role = RDMASCOPE_NR_ROLES))               \
	X(empty_name, RENAMED(*name = '\0'))                                     \
	X(endless_name, RENAMED(memset(name, 'x', sizeof(batch.identity.name)))) \
	X(repeat, header->sequence = --conn->batch.header.sequence)              \
	X(going_back, header->sequence = --conn->batch.header.sequence - 1)      \
	X(gap, header->sequence = conn->batch.header.sequence += 7)

#define APPLY_IF_NAMED(flaw_name, change) known |= !strcmp(flaw, #flaw_name) && (change, true);

/* Everything can be read there but the requests. */
static const void *copy_before_hole(const struct rdmascope_batch *batch)
{
	size_t kept = offsetof(struct rdmascope_batch, requests);
	size_t room = roundup(kept, (size_t)sysconf(_SC_PAGESIZE));
	char *area =
		mmap(NULL, room + sizeof(*batch), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (area == MAP_FAILED || mprotect(area, room, PROT_READ | PROT_WRITE))
		abort();
	return memcpy(area + room - kept, batch, kept);
}

/* As rdmascope_conn_flush(), but from a spoiled copy. Returns false if there is no such flaw. */
static bool flush_with_flaw(struct rdmascope_conn *conn, const char *flaw)
{
	static struct rdmascope_batch batch;
	struct rdmascope_batch_header *header = &batch.header;
	char *name = batch.identity.name;
	const void *address = &batch;
	size_t size = sizeof(batch);
	bool known = false;

	conn->batch.header.sequence++;
	batch = conn->batch;
	FLAWS(APPLY_IF_NAMED)
	atomic_signal_fence(memory_order_seq_cst);
	STAP_PROBE2(rdmascope, batch, address, size);
	conn->batch.header.nr_records = conn->batch.header.nr_requests = 0;
	return known;
}

int main(int argc, char **argv)
{
	static struct rdmascope_conn good, bad;

	open_named(&good, "good");
	open_named(&bad, "bad");
	for (int i = 0; i < 3; i++) {
		add_traffic(&bad);
		if (argc != 2 || !flush_with_flaw(&bad, i == 1 ? argv[1] : "none"))
			return usage("bad_batch FLAW");
		add_traffic(&good);
		rdmascope_conn_flush(&good);
	}
	return 0;
}
