/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The responder's side of RPC-over-RDMA version 1, for one program. */
#ifndef DATAPATH_SERVER_H
#define DATAPATH_SERVER_H

#include "datapath/rpc/message.h"

#define RPC_MAX_PAYLOAD (16 << 20) /* also bounds a long call and a long reply */
#define RPC_MAX_CONNS 65536

struct rpc_server;

/* A call as its service sees it, with all chunks pulled. */
struct rpc_request {
	uint32_t procedure;
	struct xdr_stream args;
	struct xdr_stream results;
	uint32_t hold_ms; /* the service may delay the reply; no other waits for it */
	int status;	  /* the service may give the tracer an errno that it put in the results */
};

struct rpc_service {
	uint32_t program;
	uint32_t version;
	/* An overrun of the arguments makes the verdict RPC_GARBAGE_ARGS. */
	enum rpc_verdict (*serve)(const struct rpc_service *service, struct rpc_request *request);
	/* Where every payload of a reply lies, unchanging. It is sent from there without a copy. */
	char *data;
	size_t data_size;
};

struct rpc_server_config {
	struct sockaddr_storage address;
	const char *name; /* a connection is traced as NAME<-CLIENT; must outlive the server */
	const struct rpc_service *service;
	uint32_t credits;  /* the most that a client is granted, up to RPC_MAX_DEPTH */
	size_t max_memory; /* bytes, for all connections and their chunks; 0 is no limit */
};

struct rpc_server_totals {
	uint64_t accepted;
	uint64_t requests;
	uint64_t failed;
	uint64_t bytes;
	uint64_t refused_clients; /* over RPC_MAX_CONNS, or for want of memory */
	uint64_t refused_calls;	  /* for want of memory; also among the failed */
	size_t memory;		  /* in use now */
};

/* A loop has at most one server. */
int rpc_server_create(struct rpc_loop *loop, const struct rpc_server_config *config,
		      struct rpc_server **result);
void rpc_server_destroy(struct rpc_server *server);

struct rpc_server_totals rpc_server_totals(const struct rpc_server *server);

/* With the arguments at the payload's length word. Returns the data, however it came, or NULL. */
const char *rpc_request_take_payload(struct rpc_request *request, uint32_t *length);

/* Appends @length bytes at @offset of the service's data, as the reply's one payload. */
void rpc_request_put_payload(struct rpc_request *request, size_t offset, uint32_t length);

#endif
