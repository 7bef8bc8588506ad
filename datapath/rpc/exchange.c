// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* How the server takes one call apart and puts its reply together. Nothing in a call is trusted. */
#include "datapath/rpc/exchange.h"

#include <errno.h>

static struct rpc_exchange *exchange_of(struct rpc_request *request)
{
	return container_of(request, struct rpc_exchange, request);
}

static enum rpc_next refuse(struct rpc_exchange *exchange, enum rpcrdma_error error)
{
	exchange->header.procedure = RDMA_ERROR;
	exchange->header.error = error;
	exchange->request.status = error == ERR_VERS ? -EPROTONOSUPPORT : -EPROTO;
	exchange->request.hold_ms = 0;
	exchange->moved = 0;
	return NEXT_REPLY;
}

/* The protocol has no better word for a lack of memory. The tracer learns the true reason. */
static enum rpc_next refuse_for_memory(struct rpc_exchange *exchange)
{
	refuse(exchange, ERR_CHUNK);
	exchange->request.status = -ENOBUFS;
	return NEXT_REPLY;
}

static int reserve(struct rpc_exchange *exchange, struct rpc_scratch *scratch, size_t size)
{
	struct rpc_session *session = exchange->session;

	return rpc_budget_reserve(session->budget, scratch, session->conn.ep, size);
}

/* Chains a work request for each segment that is not empty, and returns the last. */
static struct fabric_wr *chain_chunk(struct rpc_exchange *exchange, enum fabric_opcode opcode,
				     const struct rpcrdma_chunk *chunk, const char *local,
				     struct fabric_mem *mem)
{
	struct fabric_wr *wr = NULL;

	for (uint32_t i = 0; i < chunk->count; i++) {
		const struct rpcrdma_segment *segment = &chunk->segments[i];

		if (!segment->length)
			continue;
		wr = rpc_conn_chain(&exchange->session->conn, opcode, exchange->header.xid,
				    exchange->index);
		wr->addr = (char *)local;
		wr->length = segment->length;
		wr->mem = mem;
		wr->handle = segment->handle;
		wr->offset = segment->offset;
		local += segment->length;
	}
	return wr;
}

/* The payload goes first in the buffer, where it is aligned, and a long call after it. */
static enum rpc_next pull(struct rpc_exchange *exchange)
{
	const struct rpcrdma_header *header = &exchange->header;
	uint64_t payload = rpcrdma_chunk_length(&header->read);
	uint64_t call = rpcrdma_chunk_length(&header->call);
	struct rpc_scratch *in = &exchange->in;
	struct fabric_wr *last;

	if (payload > RPC_MAX_PAYLOAD || call > RPC_MAX_PAYLOAD ||
	    (header->call.present && !call) ||
	    header->position > (call ? call : xdr_left(&exchange->request.args)))
		return refuse(exchange, ERR_CHUNK);
	if (reserve(exchange, in, payload + call))
		return refuse_for_memory(exchange);
	exchange->pulled = in->addr;
	last = chain_chunk(exchange, FABRIC_READ, &header->read, in->addr, in->mem);
	if (call) {
		exchange->request.args = xdr_over(in->addr + payload, call);
		last = chain_chunk(exchange, FABRIC_READ, &header->call, in->addr + payload,
				   in->mem);
	}
	if (!last)
		return NEXT_SERVE;
	last->signaled = true;
	return NEXT_PULL;
}

enum rpc_next rpc_exchange_admit(struct rpc_exchange *exchange)
{
	struct rpcrdma_header *header = &exchange->header;
	struct xdr_stream *xdr = &exchange->request.args;
	int err;

	*xdr = xdr_over(exchange->receive->buffer, exchange->receive->length);
	err = rpcrdma_header_decode(header, xdr);
	/* Only a responder may send RDMA_ERROR, and answering one could go on for ever. */
	if (err == -ENODATA || (!err && header->procedure == RDMA_ERROR))
		return NEXT_DROP;
	if (err)
		return refuse(exchange, err == -EPROTONOSUPPORT ? ERR_VERS : ERR_CHUNK);
	if ((header->procedure == RDMA_NOMSG) != header->call.present)
		return refuse(exchange, ERR_CHUNK);
	return header->call.present || header->read.present ? pull(exchange) : NEXT_SERVE;
}

const char *rpc_request_take_payload(struct rpc_request *request, uint32_t *length)
{
	struct rpc_exchange *exchange = exchange_of(request);
	const struct rpcrdma_header *header = &exchange->header;
	uint64_t pulled = rpcrdma_chunk_length(&header->read);
	const char *data = exchange->pulled;

	*length = xdr_get32(&request->args);
	if (!header->read.present)
		data = xdr_take(&request->args, *length);
	else if (request->args.next - exchange->message != header->position || pulled < *length ||
		 pulled > xdr_padded(*length))
		request->args.overrun = true;
	if (request->args.overrun)
		return NULL;
	exchange->op = RDMASCOPE_OP_write;
	exchange->moved = *length;
	return data;
}

/* Registering pins memory, so it grows by doubling. Writes in flight still use what it outgrew. */
static int register_data(struct rpc_session *session, size_t end)
{
	const struct rpc_service *service = session->config->service;
	size_t size = session->data_mem ? session->data_mem->length : 0;

	if (end <= size)
		return 0;
	size = MIN(MAX(end, 2 * size), service->data_size);
	return ep_call(session->conn.ep, mem_register, service->data, size, &session->data_mem);
}

void rpc_request_put_payload(struct rpc_request *request, size_t offset, uint32_t length)
{
	struct rpc_exchange *exchange = exchange_of(request);
	const char *data = exchange->session->config->service->data + offset;
	const struct rpcrdma_chunk *chunk = &exchange->header.write;

	exchange->op = RDMASCOPE_OP_read;
	exchange->moved = length;
	/* By offering a chunk with no segment, a client asks for the payload inline. */
	if (!chunk->count) {
		xdr_put_opaque(&request->results, data, length);
		return;
	}
	xdr_put32(&request->results, length);
	exchange->to_push = data;
	if (length > rpcrdma_chunk_length(chunk) ||
	    register_data(exchange->session, offset + length))
		request->results.overrun = true;
}

/* Turns the call's header into the reply's, and finds room for the RPC reply. */
static int begin_reply(struct rpc_exchange *exchange)
{
	struct rpcrdma_header *header = &exchange->header;
	struct rpc_conn *conn = &exchange->session->conn;
	size_t room = MIN(rpcrdma_chunk_length(&header->reply), RPC_MAX_PAYLOAD);

	rpcrdma_chunk_clear(&header->call);
	header->procedure = room ? RDMA_NOMSG : RDMA_MSG;
	if (room && reserve(exchange, &exchange->out, room))
		return -ENOMEM;
	exchange->reply = room ? exchange->out.addr : rpc_conn_message(conn, exchange->index);
	exchange->request.results = xdr_over(exchange->reply, room ? room : RPC_INLINE_SIZE);
	return 0;
}

static enum rpc_verdict dispatch(struct rpc_exchange *exchange, const struct rpc_call_header *call)
{
	const struct rpc_service *service = exchange->session->config->service;
	struct rpc_request *request = &exchange->request;
	enum rpc_verdict verdict;

	if (call->program != service->program)
		return RPC_NO_PROGRAM;
	if (call->version != service->version)
		return RPC_NO_VERSION;
	request->procedure = call->procedure;
	rpc_reply_encode(&request->results, call->xid, RPC_ACCEPTED, 0);
	verdict = service->serve(service, request);
	return request->args.overrun ? RPC_GARBAGE_ARGS : verdict;
}

static void replace_reply(struct rpc_exchange *exchange, enum rpc_verdict verdict)
{
	struct rpc_request *request = &exchange->request;

	request->results = xdr_over(exchange->reply, request->results.end - exchange->reply);
	rpc_reply_encode(&request->results, exchange->header.xid, verdict,
			 exchange->session->config->service->version);
	request->status = rpc_verdict_errno(verdict);
	request->hold_ms = 0;
	exchange->to_push = NULL;
	exchange->moved = 0;
}

static size_t reply_length(const struct rpc_exchange *exchange)
{
	return exchange->request.results.next - exchange->reply;
}

static size_t inline_length(const struct rpc_exchange *exchange)
{
	return exchange->header.procedure == RDMA_MSG ? reply_length(exchange) : 0;
}

enum rpc_next rpc_exchange_serve(struct rpc_exchange *exchange)
{
	struct rpcrdma_header *header = &exchange->header;
	struct rpc_call_header call;
	int verdict;

	exchange->message = exchange->request.args.next;
	verdict = rpc_call_decode(&exchange->request.args, &call);
	if (verdict < 0 && !exchange->request.args.overrun)
		return NEXT_DROP; /* a reply, though we never call */
	if (verdict < 0 || call.xid != header->xid)
		return refuse(exchange, ERR_CHUNK);
	if (begin_reply(exchange))
		return refuse_for_memory(exchange);
	if (verdict == RPC_ACCEPTED)
		verdict = dispatch(exchange, &call);
	if (verdict != RPC_ACCEPTED)
		replace_reply(exchange, verdict);
	rpcrdma_chunk_clear(&header->read);
	if (exchange->request.results.overrun ||
	    rpcrdma_header_size(header) + inline_length(exchange) >
		    exchange->session->conn.limits.send)
		return refuse(exchange, ERR_CHUNK);
	return NEXT_REPLY;
}

/* Fills the segments in order, and leaves in each the length that it got. */
static void push(struct rpc_exchange *exchange, struct rpcrdma_chunk *chunk, const char *data,
		 size_t length, struct fabric_mem *mem)
{
	for (uint32_t i = 0; i < chunk->count; i++) {
		chunk->segments[i].length = MIN(chunk->segments[i].length, length);
		length -= chunk->segments[i].length;
	}
	if (chain_chunk(exchange, FABRIC_WRITE, chunk, data, mem))
		exchange->pushes = true;
}

void rpc_exchange_reply(struct rpc_exchange *exchange)
{
	struct rpcrdma_header *header = &exchange->header;
	struct rpc_session *session = exchange->session;

	if (header->procedure != RDMA_ERROR) {
		push(exchange, &header->write, exchange->to_push,
		     exchange->to_push ? exchange->moved : 0, session->data_mem);
		push(exchange, &header->reply, exchange->reply, reply_length(exchange),
		     exchange->out.mem);
	}
	session->credits = MIN(MAX(header->credits, 1), session->config->credits);
	header->credits = session->credits;
	rpc_conn_chain_send(&session->conn, exchange->index, header, inline_length(exchange),
			    exchange->pushes);
}
