/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A loop on the soft fabric, with the real client and server, or a scripted peer for either. */
#pragma once

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>

#include "datapath/fabric/fault.h"
#include "datapath/rpc/server.h"
#include "tap.h"
#include "tools/base/base.h"

#include <cmocka.h>

#define RIG_PROGRAM 77
#define RIG_VERSION 3
#define RIG_DEPTH 8
#define RIG_DATA (256 << 10)
#define RIG_PAGE 4096
#define RIG_INBOX 64
#define RIG_MAX_MEMORY (4 << 20) /* of the server */

/* ECHO(data<>) -> data<>, as plain arguments and results. GET(count) -> payload. PUT(payload). */
enum { RIG_NULL, RIG_ECHO, RIG_GET, RIG_PUT };

struct rig_call {
	struct rpc_call call;
	struct rpc_procedure procedure;
	struct fabric_sg sg[RPC_MAX_SG];
	enum fabric_fault fault;
	uint32_t length;
	int ends;
};

struct peer_message {
	struct rpcrdma_header header;
	uint32_t length;
	char bytes[RPC_INLINE_SIZE];
	struct xdr_stream body;
};

struct peer {
	struct rpc_conn conn;
	struct fabric_private_data greeting;
	bool refusing;
	unsigned int requests; /* to connect */
	unsigned int received, taken;
	struct peer_message inbox[RIG_INBOX];
};

struct rpc_rig {
	_Alignas(RIG_PAGE) char memory[2 * RIG_DATA];
	char *data; /* what GET returns, and what PUT and ECHO carry */
	struct rpc_loop loop;
	struct fault_layer faults;
	struct rpc_service service;
	struct rpc_server *server;
	struct rpc_client *client;
	struct peer peer;
	uint32_t put_bytes; /* that arrived intact */
};

extern struct rpc_rig rig;

/* cmocka fixtures. Each leaves its two ends connected. */
int rig_client_and_server(void **state);
int rig_client_and_peer(void **state);
int rig_peer_and_server(void **state);
int rig_free(void **state);

/* Turns the loop until it is idle, and flushes the traces. */
void rig_settle(void);

/* For GET and PUT, the payload is one entry at the start of rig.memory. */
void rig_call_init(struct rig_call *call, uint32_t procedure, uint32_t length);
/* Cuts the payload into entries of @length that begin @stride apart. */
void rig_call_scatter(struct rig_call *call, uint32_t length, uint32_t stride);
void rig_submit(struct rig_call *call);
/* Submits, and asserts that the call ends once, with @status, and with the right bytes if well. */
void rig_expect(struct rig_call *call, int status);
void rig_assert_ended(const struct rig_call *call, int status);

void peer_listen(void);
void peer_connect(void);
void peer_send_words(const uint32_t *words, size_t count);
void peer_send_bytes(const void *bytes, size_t length);
void peer_send(const struct rpcrdma_header *header, const void *message, size_t length);
/* An RDMA Write from the start of rig.data. */
void peer_write(const struct rpcrdma_segment *segment);
struct rpcrdma_segment peer_expose(char *addr, uint32_t length, enum fabric_access access);
struct peer_message *peer_take(void);
unsigned int peer_unread(void);
void peer_hang_up(void);

#define WORDS(...) \
	(const uint32_t[]){ __VA_ARGS__ }, ARRAY_SIZE(((const uint32_t[]){ __VA_ARGS__ }))

/* Returns the length in bytes. */
size_t words_encode(char *bytes, const uint32_t *words, size_t count);
void assert_words(const char *bytes, size_t length, const uint32_t *words, size_t count);
