// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "connection.h"

#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* As often as an idle connection sends its header anyway. */
#define CLAIM_EVERY_TICKS 3

#define FIRST_WORKS 16

_Atomic uint64_t coarse_now_ns;
void (*on_first_use)(void);

/*
 * Work that no signalled request follows will never be seen to end, and nobody waits for it. Nor is
 * it a stall if the program has not looked for the completion.
 */
static struct rdmascope_gauges read_gauges(void *owner)
{
	const struct traced_qp *traced = owner;
	const struct queue *queue = traced->send_queue;
	uint64_t looked_ns = queue->emptied_ns;
	struct rdmascope_gauges gauges = {};
	uint32_t count = 0;

	for (uint32_t at = traced->nr_ended; at != traced->nr_posted; at++) {
		const struct work *work = work_at(traced, at);

		count += work->opcode != WORK_REFUSED;
		if (!work->posted_ns)
			continue;
		if (!gauges.in_flight && looked_ns > work->posted_ns)
			gauges.oldest_age_ns = looked_ns - work->posted_ns;
		gauges.in_flight = count;
	}
	return gauges;
}

void qp_forget(struct traced_qp *traced)
{
	traced->nr_ended = traced->nr_posted;
	traced->is_used = false;
	traced->unreported = (struct unreported){};
}

bool qp_open(struct traced_qp *traced, const struct ibv_qp *qp, struct queue *send_queue,
	     uint32_t depth, bool signals_all)
{
	lock_take(&traced->lock);
	memset(&traced->key, 0, offsetof(struct traced_qp, conn) - offsetof(struct traced_qp, key));
	traced->key = qp_key(send_queue->device_number, qp->qp_num);
	traced->number = qp->qp_num;
	traced->signals_all = signals_all;
	traced->header_bytes = qp->qp_type == IBV_QPT_UD ? sizeof(struct ibv_grh) : 0;
	traced->send_queue = send_queue;
	traced->works = calloc(FIRST_WORKS, sizeof(struct work));
	traced->mask = FIRST_WORKS - 1;
	traced->batch_room = depth + 1;
	snprintf(traced->identity.device, sizeof(traced->identity.device), "%s",
		 qp->context->device->name);
	lock_give(&traced->lock);
	return traced->works;
}

static void report_number(struct traced_qp *traced)
{
	RDMASCOPE_TRACE(queue_pair, &traced->conn, .qp_number = traced->number);
}

void qp_begin_use(struct traced_qp *traced)
{
	struct rdmascope_identity *identity = &traced->identity;
	char name[2 * sizeof(identity->name)];

	snprintf(name, sizeof(name), "%.15s@%s:%u%s%s", program_invocation_short_name,
		 identity->device, identity->port, *identity->peer ? "->" : "", identity->peer);
	snprintf(identity->name, sizeof(identity->name), "%.*s", (int)sizeof(identity->name) - 1,
		 name);
	rdmascope_conn_open(&traced->conn, identity, read_gauges, traced);
	rdmascope_conn_declare(&traced->conn, RDMASCOPE_TELLS(requests) | RDMASCOPE_TELLS(posts) |
						      RDMASCOPE_TELLS(completions));
	traced->conn.batch.header.flags |= RDMASCOPE_BATCH_VERBS;
	rdmascope_conn_set_up(&traced->conn, !traced->is_stopped);
	traced->is_used = true;
	report_number(traced);
	rdmascope_conn_flush(&traced->conn);
	on_first_use();
}

static void report_totals(struct traced_qp *traced)
{
	for (int signaled = 0; signaled <= 1; signaled++) {
		if (traced->unreported.posts[signaled])
			RDMASCOPE_TRACE(posts, &traced->conn, .signaled = signaled,
					.count = traced->unreported.posts[signaled]);
		traced->unreported.posts[signaled] = 0;
	}
	for (int opcode = RDMASCOPE_OPCODE_send; opcode <= RDMASCOPE_OPCODE_recv; opcode++) {
		for (uint64_t *left = &traced->unreported.message_bytes[opcode]; *left;) {
			uint32_t bytes = *left < UINT32_MAX ? *left : UINT32_MAX;

			RDMASCOPE_TRACE(messages, &traced->conn, .opcode = opcode, .bytes = bytes);
			*left -= bytes;
		}
	}
}

void qp_close(struct traced_qp *traced)
{
	if (traced->is_used) {
		report_totals(traced);
		rdmascope_conn_close(&traced->conn);
	}
	qp_forget(traced);
}

/* A program that sleeps on a channel does not poll, so we look for its completion in its place. */
static void look_at_channel(const struct traced_qp *traced)
{
	struct queue *queue = traced->send_queue;
	struct pollfd channel = { queue->channel_fd, POLLIN };

	if (traced->nr_ended != traced->nr_posted && queue->is_armed && !poll(&channel, 1, 0))
		queue->emptied_ns = now_ns();
}

/* While nobody observes we miss completions, so what we knew to be outstanding is forgotten. */
void qp_tick(struct traced_qp *traced, unsigned int count)
{
	lock_take(&traced->lock);
	if (!RDMASCOPE_BATCHING())
		qp_forget(traced);
	if (traced->is_used) {
		look_at_channel(traced);
		report_totals(traced);
		if (count % CLAIM_EVERY_TICKS == 0)
			report_number(traced);
		rdmascope_conn_tick(&traced->conn);
	}
	lock_give(&traced->lock);
}

static void format_gid(char *text, size_t size, const union ibv_gid *gid)
{
	struct in6_addr address;

	memcpy(&address, gid, sizeof(address));
	if (IN6_IS_ADDR_V4MAPPED(&address))
		inet_ntop(AF_INET, &address.s6_addr[12], text, size);
	else
		inet_ntop(AF_INET6, &address, text, size);
}

static void read_path(struct rdmascope_identity *identity, const struct ibv_ah_attr *path,
		      const union ibv_gid *local)
{
	if (path->is_global)
		format_gid(identity->peer, sizeof(identity->peer), &path->grh.dgid);
	else
		snprintf(identity->peer, sizeof(identity->peer), "lid:%u", path->dlid);
	if (local)
		format_gid(identity->local, sizeof(identity->local), local);
}

static void take_state(struct traced_qp *traced, enum ibv_qp_state state)
{
	traced->is_stopped = state == IBV_QPS_ERR;
	if (state == IBV_QPS_RESET) {
		qp_close(traced);
		traced->has_failed = false;
	} else if (traced->is_stopped && traced->is_used && !traced->has_failed) {
		RDMASCOPE_TRACE(disconnect, &traced->conn, .status = 0);
		rdmascope_conn_set_up(&traced->conn, false);
	}
}

void qp_modified(struct traced_qp *traced, const struct ibv_qp_attr *attributes, int mask,
		 const union ibv_gid *local)
{
	lock_take(&traced->lock);
	if (mask & IBV_QP_STATE)
		take_state(traced, attributes->qp_state);
	if (mask & IBV_QP_PORT)
		traced->identity.port = attributes->port_num;
	if (mask & IBV_QP_AV)
		read_path(&traced->identity, &attributes->ah_attr, local);
	lock_give(&traced->lock);
}
