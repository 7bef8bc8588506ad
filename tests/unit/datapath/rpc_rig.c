// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "rpc_rig.h"

#include "tools/load/pattern.h"

struct rpc_rig rig;

size_t words_encode(char *bytes, const uint32_t *words, size_t count)
{
	struct xdr_stream xdr = xdr_over(bytes, count * XDR_WORD);

	for (size_t i = 0; i < count; i++)
		xdr_put32(&xdr, words[i]);
	return count * XDR_WORD;
}

void assert_words(const char *bytes, size_t length, const uint32_t *words, size_t count)
{
	char expected[RPC_INLINE_SIZE];

	assert_int_equal(length, words_encode(expected, words, count));
	assert_memory_equal(bytes, expected, length);
}

void rig_settle(void)
{
	while (rpc_loop_turn(&rig.loop))
		;
	tap_flush();
}

static enum rpc_verdict serve(const struct rpc_service *service, struct rpc_request *request)
{
	const char *data;
	uint32_t length;

	switch (request->procedure) {
	case RIG_NULL:
		return RPC_ACCEPTED;
	case RIG_ECHO:
		data = xdr_get_opaque(&request->args, &length);
		xdr_put_opaque(&request->results, data, data ? length : 0);
		return RPC_ACCEPTED;
	case RIG_GET:
		rpc_request_put_payload(request, 0, xdr_get32(&request->args));
		return RPC_ACCEPTED;
	case RIG_PUT:
		data = rpc_request_take_payload(request, &length);
		rig.put_bytes = data && !memcmp(data, rig.data, length) ? length : 0;
		return RPC_ACCEPTED;
	default:
		return RPC_NO_PROCEDURE;
	}
}

static struct rig_call *rig_call_of(struct rpc_call *call)
{
	return container_of(call, struct rig_call, call);
}

static void encode_args(struct rpc_call *call, struct xdr_stream *args)
{
	if (call->procedure->number == RIG_ECHO)
		xdr_put_opaque(args, rig.data, rig_call_of(call)->length);
	else if (call->procedure->number == RIG_GET)
		xdr_put32(args, rig_call_of(call)->length);
}

static int decode_results(struct rpc_call *call, struct xdr_stream *results)
{
	const char *data;
	uint32_t length;

	if (call->procedure->number != RIG_ECHO)
		return call->procedure->number == RIG_GET ? rpc_call_take_payload(call, results)
							  : 0;
	data = xdr_get_opaque(results, &length);
	return data && length == rig_call_of(call)->length && !memcmp(data, rig.data, length)
		       ? 0
		       : -EILSEQ;
}

static void count_end(struct rpc_call *call)
{
	rig_call_of(call)->ends++;
}

void rig_call_init(struct rig_call *call, uint32_t procedure, uint32_t length)
{
	uint32_t size = XDR_WORD + (procedure == RIG_ECHO ? xdr_padded(length) : 0);

	*call = (struct rig_call){
		.call = { &call->procedure, call->sg, .tag = &call->fault, .done = count_end },
		.procedure = { procedure, RDMASCOPE_OP_other, size, size, encode_args,
			       decode_results },
		.length = length,
	};
	if (procedure == RIG_GET || procedure == RIG_PUT) {
		call->procedure.op = procedure == RIG_GET ? RDMASCOPE_OP_read : RDMASCOPE_OP_write;
		rig_call_scatter(call, length, 0);
	}
}

void rig_call_scatter(struct rig_call *call, uint32_t length, uint32_t stride)
{
	int nents = 0;

	for (uint32_t done = 0; done < call->length; done += length, nents++)
		call->sg[nents] = (struct fabric_sg){ rig.memory + (size_t)nents * stride,
						      MIN(length, call->length - done) };
	call->call.nents = nents;
}

void rig_submit(struct rig_call *call)
{
	const char *data = rig.data;

	for (int i = 0; i < call->call.nents; data += call->sg[i++].length) {
		if (call->procedure.number == RIG_PUT)
			memcpy(call->sg[i].addr, data, call->sg[i].length);
		else
			memset(call->sg[i].addr, ~*data, call->sg[i].length);
	}
	rig.put_bytes = UINT32_MAX;
	rpc_client_submit(rig.client, &call->call);
}

void rig_assert_ended(const struct rig_call *call, int status)
{
	const char *data = rig.data;

	assert_int_equal(call->ends, 1);
	assert_int_equal(call->call.status, status);
	if (status || call->procedure.op == RDMASCOPE_OP_other)
		return;
	assert_int_equal(call->call.moved, call->length);
	if (call->procedure.number == RIG_PUT)
		assert_int_equal(rig.put_bytes, call->length);
	for (int i = 0; i < call->call.nents; data += call->sg[i++].length)
		assert_memory_equal(call->sg[i].addr, data, call->sg[i].length);
}

void rig_expect(struct rig_call *call, int status)
{
	rig_submit(call);
	rig_settle();
	rig_assert_ended(call, status);
}

static void open_loop(void)
{
	static char *pattern; /* made once, since a fuzzer opens a rig for each input */
	struct fabric *fabric;

	if (!pattern)
		pattern = pattern_create(RIG_DATA);
	memset(&rig, 0, sizeof(rig));
	rig.data = pattern;
	assert_int_equal(fabric_soft_open(&fabric), 0);
	rpc_loop_init(&rig.loop, fabric);
	tap_attach(&rig.loop);
	fault_layer_insert(&rig.faults, fabric);
}

static void open_server(void)
{
	const struct rpc_server_config config = { .name = "rig",
						  .service = &rig.service,
						  .credits = RIG_DEPTH,
						  .max_memory = RIG_MAX_MEMORY };

	rig.service = (struct rpc_service){ RIG_PROGRAM, RIG_VERSION, serve, rig.data, RIG_DATA };
	assert_int_equal(rpc_server_create(&rig.loop, &config, &rig.server), 0);
}

static void open_client(void)
{
	static const struct rpc_program program = { RIG_PROGRAM, RIG_VERSION };
	const struct rpc_client_config config = { .program = &program, .depth = RIG_DEPTH };

	assert_int_equal(rpc_client_create(&rig.loop, &config, &rig.client), 0);
	rig_settle();
}

int rig_client_and_server(void **state)
{
	open_loop();
	open_server();
	open_client();
	return 0;
}

int rig_client_and_peer(void **state)
{
	open_loop();
	peer_listen();
	open_client();
	return 0;
}

int rig_peer_and_server(void **state)
{
	open_loop();
	open_server();
	peer_connect();
	return 0;
}

int rig_free(void **state)
{
	if (rig.client)
		rpc_client_destroy(rig.client);
	if (rig.peer.conn.ops)
		rpc_conn_destroy(&rig.peer.conn);
	if (rig.server)
		rpc_server_destroy(rig.server);
	fabric_call(rig.loop.fabric, close);
	return 0;
}
