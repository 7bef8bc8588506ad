/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Private to the server: an exchange is one call and its reply, a session one accepted connection.
 */
#ifndef DATAPATH_EXCHANGE_H
#define DATAPATH_EXCHANGE_H

#include "datapath/rpc/budget.h"
#include "datapath/rpc/conn.h"
#include "datapath/rpc/server.h"

struct rpc_exchange {
	struct rpc_request request;
	struct rpc_session *session;
	uint32_t index;
	struct rpc_receive *receive; /* the call, held until it has been served */
	char *message;		     /* where the RPC call begins */
	const char *pulled;	     /* the Read chunk's data */
	char *reply;		     /* where the RPC reply begins */
	const char *to_push;	     /* for the Write chunk, @moved bytes */

	bool served;
	bool pushes; /* the reply's Send follows RDMA Writes */
	bool ended;
	uint16_t sequence; /* of the reply's Send */
	enum rdmascope_op op;
	uint32_t moved;
	uint64_t arrived_ns, reply_at;

	STAILQ_ENTRY(rpc_exchange) link; /* free, ready or sent */
	STAILQ_ENTRY(rpc_exchange) unconfirmed_link;
	TAILQ_ENTRY(rpc_exchange) age_link;
	TAILQ_ENTRY(rpc_exchange) hold_link;
	struct rpc_scratch in, out;
	struct rpcrdma_header header; /* the call's, which is turned into the reply's */
};

STAILQ_HEAD(rpc_exchange_queue, rpc_exchange);

struct rpc_session {
	struct rpc_server *server;
	const struct rpc_server_config *config;
	struct rpc_budget *budget; /* the server's */
	uint32_t credits;
	struct fabric_mem *data_mem; /* as much of the service's data as replies have needed */

	STAILQ_HEAD(, rpc_receive) arrivals; /* waiting for an exchange */
	struct rpc_exchange_queue free, ready, sent, unconfirmed;
	TAILQ_HEAD(, rpc_exchange) by_age, held;
	uint64_t hold_ends; /* the earliest reply_at of those held */
	uint32_t in_flight;
	uint32_t nr_used; /* exchanges beyond these have never been touched */

	LIST_ENTRY(rpc_session) link;
	struct rpc_conn conn;
	struct rpc_exchange exchanges[];
};

enum rpc_next { NEXT_DROP, NEXT_PULL, NEXT_SERVE, NEXT_REPLY };

/* Judges the transport header. For NEXT_PULL it has chained RDMA Reads, the last one signalled. */
enum rpc_next rpc_exchange_admit(struct rpc_exchange *exchange);

/* Returns NEXT_REPLY or NEXT_DROP. */
enum rpc_next rpc_exchange_serve(struct rpc_exchange *exchange);

/* Chains the RDMA Writes and the Send. */
void rpc_exchange_reply(struct rpc_exchange *exchange);

#endif
