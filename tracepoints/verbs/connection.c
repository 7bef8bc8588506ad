// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "connection.h"

#include <arpa/inet.h>
#include <errno.h>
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
	const struct pair *pair = owner;
	const struct queue *queue = pair->send_queue;
	uint64_t looked_ns = queue->has_channel ? now_ns() : queue->emptied_ns;
	struct rdmascope_gauges gauges = {};
	uint32_t count = 0;

	for (uint32_t at = pair->nr_ended; at != pair->nr_posted; at++) {
		const struct work *work = work_at(pair, at);

		count += work->opcode != WORK_REFUSED;
		if (!work->posted_ns)
			continue;
		if (!gauges.in_flight && looked_ns > work->posted_ns)
			gauges.oldest_age_ns = looked_ns - work->posted_ns;
		gauges.in_flight = count;
	}
	return gauges;
}

void pair_forget(struct pair *pair)
{
	pair->nr_ended = pair->nr_posted;
	pair->is_used = false;
	pair->untold = (struct untold){};
}

bool pair_open(struct pair *pair, const struct ibv_qp *qp, const struct queue *send_queue,
	       uint32_t depth, bool signals_all)
{
	lock_take(&pair->lock);
	memset(&pair->key, 0, offsetof(struct pair, conn) - offsetof(struct pair, key));
	pair->key = pair_key(send_queue->device_number, qp->qp_num);
	pair->number = qp->qp_num;
	pair->signals_all = signals_all;
	pair->send_queue = send_queue;
	pair->works = calloc(FIRST_WORKS, sizeof(struct work));
	pair->mask = FIRST_WORKS - 1;
	pair->batch_room = depth + 1;
	snprintf(pair->identity.device, sizeof(pair->identity.device), "%s",
		 qp->context->device->name);
	lock_give(&pair->lock);
	return pair->works;
}

static void tell_number(struct pair *pair)
{
	RDMASCOPE_TRACE(queue_pair, &pair->conn, .qp_number = pair->number);
}

void pair_begin_use(struct pair *pair)
{
	struct rdmascope_identity *identity = &pair->identity;
	char name[2 * sizeof(identity->name)];

	snprintf(name, sizeof(name), "%.15s@%s:%u%s%s", program_invocation_short_name,
		 identity->device, identity->port, *identity->peer ? "->" : "", identity->peer);
	snprintf(identity->name, sizeof(identity->name), "%.*s", (int)sizeof(identity->name) - 1,
		 name);
	rdmascope_conn_open(&pair->conn, identity, read_gauges, pair);
	rdmascope_conn_declare(&pair->conn, RDMASCOPE_TELLS(requests) | RDMASCOPE_TELLS(posts) |
						    RDMASCOPE_TELLS(completions));
	pair->conn.batch.header.flags |= RDMASCOPE_BATCH_VERBS;
	rdmascope_conn_set_up(&pair->conn, !pair->is_stopped);
	pair->is_used = true;
	tell_number(pair);
	rdmascope_conn_flush(&pair->conn);
	on_first_use();
}

static void tell_totals(struct pair *pair)
{
	for (int signaled = 0; signaled <= 1; signaled++) {
		if (pair->untold.posts[signaled])
			RDMASCOPE_TRACE(posts, &pair->conn, .signaled = signaled,
					.count = pair->untold.posts[signaled]);
		pair->untold.posts[signaled] = 0;
	}
	for (int opcode = RDMASCOPE_OPCODE_send; opcode <= RDMASCOPE_OPCODE_recv; opcode++) {
		for (uint64_t *left = &pair->untold.message_bytes[opcode]; *left;) {
			uint32_t bytes = *left < UINT32_MAX ? *left : UINT32_MAX;

			RDMASCOPE_TRACE(messages, &pair->conn, .opcode = opcode, .bytes = bytes);
			*left -= bytes;
		}
	}
}

void pair_close(struct pair *pair)
{
	if (pair->is_used) {
		tell_totals(pair);
		rdmascope_conn_close(&pair->conn);
	}
	pair_forget(pair);
}

/* While nobody observes we miss completions, so what we knew to be outstanding is forgotten. */
void pair_tick(struct pair *pair, unsigned int count)
{
	lock_take(&pair->lock);
	if (!RDMASCOPE_BATCHING())
		pair_forget(pair);
	if (pair->is_used) {
		tell_totals(pair);
		if (count % CLAIM_EVERY_TICKS == 0)
			tell_number(pair);
		rdmascope_conn_tick(&pair->conn);
	}
	lock_give(&pair->lock);
}

static void spell_gid(char *text, size_t size, const union ibv_gid *gid)
{
	struct in6_addr address;

	memcpy(&address, gid, sizeof(address));
	if (IN6_IS_ADDR_V4MAPPED(&address))
		inet_ntop(AF_INET, &address.s6_addr[12], text, size);
	else
		inet_ntop(AF_INET6, &address, text, size);
}

static void take_path(struct rdmascope_identity *identity, const struct ibv_ah_attr *path,
		      const union ibv_gid *local)
{
	if (path->is_global)
		spell_gid(identity->peer, sizeof(identity->peer), &path->grh.dgid);
	else
		snprintf(identity->peer, sizeof(identity->peer), "lid:%u", path->dlid);
	if (local)
		spell_gid(identity->local, sizeof(identity->local), local);
}

static void take_state(struct pair *pair, enum ibv_qp_state state)
{
	pair->is_stopped = state == IBV_QPS_ERR;
	if (state == IBV_QPS_RESET) {
		pair_close(pair);
		pair->has_failed = false;
	} else if (pair->is_stopped && pair->is_used && !pair->has_failed) {
		RDMASCOPE_TRACE(disconnect, &pair->conn, .status = 0);
		rdmascope_conn_set_up(&pair->conn, false);
	}
}

void pair_modified(struct pair *pair, const struct ibv_qp_attr *attributes, int mask,
		   const union ibv_gid *local)
{
	lock_take(&pair->lock);
	if (mask & IBV_QP_STATE)
		take_state(pair, attributes->qp_state);
	if (mask & IBV_QP_PORT)
		pair->identity.port = attributes->port_num;
	if (mask & IBV_QP_AV)
		take_path(&pair->identity, &attributes->ah_attr, local);
	lock_give(&pair->lock);
}
