// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/load/nfs_setup.h"

#include <errno.h>
#include <stdlib.h>

#include "datapath/rpc/loop.h"
#include "tools/base/text.h"

#define PATIENCE_NS (30 * NS_PER_S)

struct nfs_session {
	struct fabric *fabric;
	struct rpc_client *client;
	int connect_status;
	bool attempted; /* to connect */
	struct rpc_loop loop;
};

static int run_until(struct rpc_loop *loop, const bool *over)
{
	uint64_t deadline = now_ns() + PATIENCE_NS;

	while (!*over && loop->now < deadline)
		if (!rpc_loop_turn(loop))
			rpc_loop_wait(loop, deadline);
	return *over ? 0 : -ETIMEDOUT;
}

static void record_attempt(void *owner, int err)
{
	struct nfs_session *session = owner;

	session->attempted = true;
	session->connect_status = err;
}

static int session_connect(struct nfs_session *session, const struct workload_target *target)
{
	struct rpc_client_config config = {
		.address = target->address,
		.program = &target->program,
		.depth = 1,
		.connected = record_attempt,
		.owner = session,
	};
	struct rdmascope_identity *identity = &config.identity;
	int err;

	text_format(identity->name, sizeof(identity->name), "scratch/%s#0", target->host);
	text_copy(identity->peer, sizeof(identity->peer), target->host);
	text_copy(identity->target, sizeof(identity->target), target->export);
	rpc_loop_init(&session->loop, session->fabric);
	err = rpc_client_create(&session->loop, &config, &session->client);
	if (!err)
		err = run_until(&session->loop, &session->attempted);
	return err ? err : session->connect_status;
}

int nfs_session_open(const struct workload_target *target, struct nfs_session **result)
{
	struct nfs_session *session = calloc(1, sizeof(*session));
	int err;

	if (!session)
		return -ENOMEM;
	err = fabric_verbs_open(&session->fabric);
	if (!err)
		err = session_connect(session, target);
	if (err)
		nfs_session_close(session);
	else
		*result = session;
	return err;
}

void nfs_session_close(struct nfs_session *session)
{
	if (session->client)
		rpc_client_destroy(session->client);
	if (session->fabric)
		fabric_call(session->fabric, close);
	free(session);
}

/* Only the fault layer reads a tag, and this fabric has none. */
static void record_end(struct rpc_call *call)
{
	*(bool *)call->tag = true;
}

int nfs_session_call(struct nfs_session *session, struct rpc_call *call)
{
	bool ended = false;
	int err;

	if (!session->client)
		return -ETIMEDOUT;
	call->done = record_end;
	call->tag = &ended;
	rpc_loop_read_clock(&session->loop);
	rpc_client_submit(session->client, call);
	err = run_until(&session->loop, &ended);
	if (err) { /* which is the only way to get the call back */
		rpc_client_destroy(session->client);
		session->client = NULL;
	}
	call->tag = NULL;
	return err ? err : call->status;
}
