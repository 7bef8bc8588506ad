// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* How a client connects, and connects again. */
#include <errno.h>

#include "datapath/rpc/slot.h"

#define MIN_BACKOFF_NS (100 * NS_PER_MS)
#define MAX_BACKOFF_NS (5 * NS_PER_S)

void rpc_client_retry(struct rpc_client *client)
{
	client->retry_at = client->conn.loop->now + client->backoff_ns;
	client->backoff_ns = MIN(MAX(2 * client->backoff_ns, MIN_BACKOFF_NS), MAX_BACKOFF_NS);
	rpc_conn_schedule(&client->conn);
}

static void report_attempt(struct rpc_client *client, int err, uint32_t reject_reason)
{
	struct rpc_conn *conn = &client->conn;

	rdmascope_conn_set_up(&conn->trace, !err);
	RDMASCOPE_TRACE(connect, &conn->trace, .status = -err, .again = client->was_up,
			.reject_reason = reject_reason);
	if (err) {
		rpc_conn_stop(conn);
		rpc_client_retry(client);
	} else {
		conn->state = RPC_UP;
		client->was_up = true;
		client->credits = 1;
		rpc_conn_schedule(conn);
	}
	if (client->config.connected)
		client->config.connected(client->config.owner, err);
}

void rpc_client_connect(struct rpc_client *client)
{
	struct fabric_private_data greeting = rpc_conn_greeting();
	struct rpc_conn *conn = &client->conn;
	struct fabric_ep *ep;
	int err;

	if (conn->state != RPC_DOWN)
		return;
	if (conn->loop->now < client->retry_at) {
		conn->wake_at = client->retry_at;
		return;
	}
	err = fabric_call(conn->loop->fabric, connect, &client->config.address, &conn->depths,
			  &greeting, &ep);
	if (err) {
		report_attempt(client, err, 0);
		return;
	}
	ep->owner = conn;
	conn->ep = ep;
	conn->state = RPC_CONNECTING;
}

static void identify(struct rpc_client *client)
{
	struct rdmascope_identity known = client->config.identity;

	rpc_conn_locate(client->conn.ep, &client->config.identity);
	if (memcmp(&known, &client->config.identity, sizeof(known)) != 0)
		rdmascope_conn_identify(&client->conn.trace, &client->config.identity);
}

static int start(struct rpc_client *client, const struct fabric_event *event)
{
	const struct rpc_client_config *config = &client->config;
	struct fabric_mem *pool;
	int err;

	if (event->type != FABRIC_ESTABLISHED)
		return event->error ? event->error : -ECONNRESET;
	err = rpc_conn_start(&client->conn, &event->private_data);
	if (err || !config->pool_size)
		return err;
	return ep_call(client->conn.ep, mem_register, config->pool, config->pool_size, &pool);
}

void rpc_client_end_attempt(struct rpc_client *client, const struct fabric_event *event)
{
	identify(client);
	report_attempt(client, start(client, event), event->reject_reason);
}
