// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tap.h"

#include "tools/base/text.h"

struct tapped tapped_client, tapped_server;

static struct rpc_loop *tapped_loop;
static struct fabric_ops ops;
static const struct fabric_ops *below;

static void add_record(struct tapped *tapped, const struct rdmascope_record *record)
{
	if (record->event == RDMASCOPE_EVENT_wc && record->status == RDMASCOPE_WC_FLUSHED) {
		tapped->flushes++;
		return;
	}
	if (record->status) {
		tapped->bad[record->event]++;
		tapped->last_bad[record->event] = *record;
		return;
	}
	tapped->good[record->event]++;
	if (record->event == RDMASCOPE_EVENT_post_send)
		tapped->signaled_posts += record->signaled;
	else if (record->event == RDMASCOPE_EVENT_wc)
		tapped->completions[record->opcode]++;
	else if (record->event == RDMASCOPE_EVENT_connect)
		tapped->reconnects += record->again;
	else if (record->event == RDMASCOPE_EVENT_alignment_violation)
		tapped->bounced_bytes += record->bytes;
}

static void add_request(struct tapped *tapped, const struct rdmascope_request *request)
{
	tapped->requests++;
	tapped->failed += request->status != 0;
	tapped->unexplained += request->status && !request->explained;
	tapped->bytes += request->bytes;
	for (int stage = 0; stage < RDMASCOPE_NR_STAGES; stage++)
		tapped->request_ns += request->stage_ns[stage];
	tapped->last_request = *request;
}

/* The library asks for the gauges just before it hands a batch over. */
static struct rdmascope_gauges read_batch(void *owner)
{
	const struct rdmascope_batch *batch = owner;
	struct tapped *tapped =
		batch->identity.role == RDMASCOPE_SERVER ? &tapped_server : &tapped_client;

	for (int i = 0; i < batch->header.nr_records; i++)
		add_record(tapped, &batch->records[i]);
	for (int i = 0; i < batch->header.nr_requests; i++)
		add_request(tapped, &batch->requests[i]);
	text_copy(tapped->last_name, sizeof(tapped->last_name), batch->identity.name);
	return (struct rdmascope_gauges){};
}

static void tap_new_connections(void)
{
	struct rpc_conn *conn;

	LIST_FOREACH(conn, &tapped_loop->conns, link) {
		conn->trace.read_gauges = read_batch;
		conn->trace.owner = &conn->trace.batch;
	}
}

static bool tap_next_event(struct fabric *fabric, struct fabric_event *event)
{
	tap_new_connections();
	return below->next_event(fabric, event);
}

void tap_attach(struct rpc_loop *loop)
{
	tapped_client = tapped_server = (struct tapped){};
	tapped_loop = loop;
	below = loop->fabric->ops;
	ops = *below;
	ops.next_event = tap_next_event;
	loop->fabric->ops = &ops;
	rdmascope_batch_semaphore = 1;
}

void tap_flush(void)
{
	struct rpc_conn *conn;

	LIST_FOREACH(conn, &tapped_loop->conns, link)
		rdmascope_conn_flush(&conn->trace);
}

uint64_t tapped_errors(const struct tapped *tapped)
{
	uint64_t errors = tapped->flushes + tapped->unexplained;

	for (int event = 0; event < RDMASCOPE_NR_EVENTS; event++)
		errors += tapped->bad[event];
	return errors;
}
