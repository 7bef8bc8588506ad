// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The program that rdmascope-load speaks to itself. Its object is the pattern, so a server stores
 * nothing: it sends reads from the pattern, and compares writes with it.
 *
 *	0 NULL
 *	1 READ  (hold_ms, offset, count)  -> data<>
 *	2 WRITE (hold_ms, offset, data<>) -> bool intact
 *	3 PING  (hold_ms)
 */
#include "tools/load/pattern.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "tools/load/workload.h"

#define PROGRAM 0x2052444d /* in the range that RFC 5531 leaves to local use */
#define VERSION 1
#define MAX_HOLD_MS 10000

enum { PROC_NULL, PROC_READ, PROC_WRITE, PROC_PING };

/* Each word is a bijective hash of its index, so no two are equal. */
char *pattern_create(size_t extent)
{
	size_t size = roundup(extent, PATTERN_STEP);
	uint64_t *words = aligned_alloc(PATTERN_STEP, size);

	for (size_t i = 0; words && i < size / sizeof(*words); i++) {
		uint64_t word = (i + 1) * 0x9e3779b97f4a7c15;

		word = (word ^ word >> 32) * 0x9e3779b97f4a7c15;
		words[i] = htole64(word ^ word >> 32);
	}
	return (char *)words;
}

static bool is_inside(const struct rpc_service *service, uint64_t offset, uint32_t length)
{
	return offset <= service->data_size && length <= service->data_size - offset;
}

static enum rpc_verdict serve_read(const struct rpc_service *service, struct rpc_request *request)
{
	uint64_t offset = xdr_get64(&request->args);
	uint32_t length = xdr_get32(&request->args);

	if (!is_inside(service, offset, length))
		return RPC_GARBAGE_ARGS;
	rpc_request_put_payload(request, offset, length);
	return RPC_ACCEPTED;
}

static enum rpc_verdict serve_write(const struct rpc_service *service, struct rpc_request *request)
{
	uint64_t offset = xdr_get64(&request->args);
	uint32_t length;
	const char *data = rpc_request_take_payload(request, &length);

	if (!data || !is_inside(service, offset, length))
		return RPC_GARBAGE_ARGS;
	if (memcmp(data, service->data + offset, length) != 0)
		request->status = -EILSEQ;
	xdr_put32(&request->results, !request->status);
	return RPC_ACCEPTED;
}

static enum rpc_verdict serve(const struct rpc_service *service, struct rpc_request *request)
{
	if (request->procedure > PROC_PING)
		return RPC_NO_PROCEDURE;
	if (request->procedure != PROC_NULL)
		request->hold_ms = xdr_get32(&request->args);
	if (request->hold_ms > MAX_HOLD_MS)
		return RPC_GARBAGE_ARGS;
	if (request->procedure == PROC_READ)
		return serve_read(service, request);
	return request->procedure == PROC_WRITE ? serve_write(service, request) : RPC_ACCEPTED;
}

struct rpc_service pattern_service(char *pattern, size_t extent)
{
	return (struct rpc_service){ PROGRAM, VERSION, serve, pattern, extent };
}

static void encode_hold(struct rpc_call *call, struct xdr_stream *args)
{
	xdr_put32(args, call->attempts ? 0 : workload_io_of(call)->hold_ms);
}

static void encode_write(struct rpc_call *call, struct xdr_stream *args)
{
	encode_hold(call, args);
	xdr_put64(args, workload_io_of(call)->offset);
}

static void encode_read(struct rpc_call *call, struct xdr_stream *args)
{
	encode_write(call, args);
	xdr_put32(args, workload_io_of(call)->target->size);
}

static int decode_write(struct rpc_call *call, struct xdr_stream *results)
{
	return xdr_get32(results) ? 0 : -EILSEQ;
}

static int set_up(struct workload_target *target)
{
	target->program = (struct rpc_program){ PROGRAM, VERSION };
	return 0;
}

const struct workload workload_pattern = {
	.set_up = set_up,
	.procedures = {
		[LOAD_NULL] = { PROC_PING, RDMASCOPE_OP_other, XDR_WORD, 0, encode_hold },
		[LOAD_READ] = { PROC_READ, RDMASCOPE_OP_read, 4 * XDR_WORD, XDR_WORD, encode_read, rpc_call_take_payload },
		[LOAD_WRITE] = { PROC_WRITE, RDMASCOPE_OP_write, 4 * XDR_WORD, XDR_WORD, encode_write, decode_write },
	},
	.can_hold = true,
};
