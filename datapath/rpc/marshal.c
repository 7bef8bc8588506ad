// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* How a client decides what travels inline and what in chunks, and makes sense of the reply. */
#include <errno.h>

#include "datapath/rpc/message.h"
#include "datapath/rpc/slot.h"

_Static_assert(RPC_MAX_SG <= RPCRDMA_MAX_SEGMENTS, "each entry may need a segment of its own");

static bool payload_needs_chunk(const struct rpc_slot *slot, size_t rest_of_send, uint32_t limit)
{
	const struct rpc_call *call = slot->call;

	for (int i = 0; i < call->nents; i++)
		if (call->payload[i].p2p)
			return true;
	return call->nents &&
	       (call->force_chunk || rest_of_send + xdr_padded(slot->payload_length) > limit);
}

static int offer_reply_chunk(struct rpc_client *client, struct rpc_slot *slot, size_t size,
			     struct rpcrdma_header *header)
{
	struct fabric_region **first = slot->regions_end;
	int err = rpc_scratch_reserve(&slot->long_reply, client->conn.ep, size);
	struct fabric_sg sg = { slot->long_reply.addr, size };

	if (!err)
		err = rpc_slot_expose(client, slot, &sg, 1, FABRIC_REMOTE_WRITE, &header->reply);
	slot->reply_region = *first;
	return err;
}

/* Makes sure that the largest possible reply has somewhere to go. */
static int prepare_for_reply(struct rpc_client *client, struct rpc_slot *slot,
			     struct rpcrdma_header *header)
{
	const struct rpc_procedure *procedure = slot->call->procedure;
	size_t size = RPC_REPLY_HEADER + procedure->max_results;
	uint32_t limit = client->conn.limits.recv;

	if (procedure->op == RDMASCOPE_OP_read &&
	    payload_needs_chunk(slot, RPCRDMA_MIN_HEADER + size, limit)) {
		int err =
			rpc_slot_expose_payload(client, slot, FABRIC_REMOTE_WRITE, &header->write);

		if (err)
			return err;
		slot->write_segments = header->write.count;
	}
	/* So far the header holds just what the reply will echo. */
	if (rpcrdma_header_size(header) + size <= limit)
		return 0;
	return offer_reply_chunk(client, slot, size, header);
}

static size_t max_call_size(const struct rpc_client *client, const struct rpc_call *call)
{
	return RPC_CALL_HEADER + xdr_padded(client->config.program->auth_length) +
	       call->procedure->max_args;
}

/* @xdr is at the end of the arguments of @message. */
static int append_payload(struct rpc_client *client, struct rpc_slot *slot, const char *message,
			  struct xdr_stream *xdr, struct rpcrdma_header *header)
{
	char *data;

	xdr_put32(xdr, slot->payload_length);
	if (payload_needs_chunk(slot, rpcrdma_header_size(header) + (xdr->next - message),
				client->conn.limits.send)) {
		header->position = xdr->next - message;
		return rpc_slot_expose_payload(client, slot, FABRIC_REMOTE_READ, &header->read);
	}
	data = xdr_reserve(xdr, slot->payload_length);
	if (data)
		rpc_call_gather(slot->call, data);
	return 0;
}

/* Encodes in the send buffer, unless the arguments might not fit there. */
static int encode_call(struct rpc_client *client, struct rpc_slot *slot,
		       struct rpcrdma_header *header, struct fabric_sg *message)
{
	const struct rpc_procedure *procedure = slot->call->procedure;
	size_t room = MAX(max_call_size(client, slot->call), RPC_INLINE_SIZE);
	struct xdr_stream xdr;
	int err = 0;

	message->addr = rpc_conn_message(&client->conn, slot->index);
	if (room > RPC_INLINE_SIZE) {
		err = rpc_scratch_reserve(&slot->long_call, client->conn.ep, room);
		if (err)
			return err;
		message->addr = slot->long_call.addr;
	}
	xdr = xdr_over(message->addr, room);
	rpc_call_encode(&xdr, slot->xid, client->config.program, procedure->number);
	if (procedure->encode)
		procedure->encode(slot->call, &xdr);
	if (procedure->op == RDMASCOPE_OP_write)
		err = append_payload(client, slot, message->addr, &xdr, header);
	message->length = xdr.next - message->addr;
	return !err && xdr.overrun ? -EMSGSIZE : err;
}

/* Returns how many bytes of @message follow the transport header. */
static int place_call(struct rpc_client *client, struct rpc_slot *slot,
		      struct rpcrdma_header *header, const struct fabric_sg *message)
{
	char *send_buffer = rpc_conn_message(&client->conn, slot->index);

	if (rpcrdma_header_size(header) + message->length > client->conn.limits.send ||
	    (slot->call->force_chunk && !slot->regions)) {
		header->procedure = RDMA_NOMSG;
		return rpc_slot_expose(client, slot, message, 1, FABRIC_REMOTE_READ, &header->call);
	}
	if (message->addr != send_buffer)
		memcpy(send_buffer, message->addr, message->length);
	return message->length;
}

static int measure_payload(struct rpc_slot *slot)
{
	const struct rpc_call *call = slot->call;
	uint64_t length = 0;

	if (call->nents < 0 || call->nents > RPC_MAX_SG)
		return -EMSGSIZE;
	for (int i = 0; i < call->nents; i++)
		length += call->payload[i].length;
	slot->payload_length = length;
	return length > UINT32_MAX ? -EMSGSIZE : 0;
}

int rpc_slot_marshal(struct rpc_client *client, struct rpc_slot *slot)
{
	struct rpcrdma_header header;
	struct fabric_sg message = {};
	int ret;

	slot->regions_end = &slot->regions;
	slot->write_segments = 0;
	slot->reply_region = NULL;
	rpcrdma_header_init(&header, slot->xid, client->config.depth);
	ret = measure_payload(slot);
	if (!ret)
		ret = prepare_for_reply(client, slot, &header);
	if (!ret)
		ret = encode_call(client, slot, &header, &message);
	if (!ret)
		ret = place_call(client, slot, &header, &message);
	if (ret < 0) {
		rpc_slot_unmap(client, slot);
		return ret;
	}
	rpc_slot_chain_regions(client, slot, FABRIC_REG);
	/* The reply shows that the Send is over, so its completion has nothing to release. */
	rpc_conn_chain_send(&client->conn, slot->index, &header, ret, false)->tag = slot->call->tag;
	return 0;
}

/* Is @chunk an echo of the @count regions at @region, filled in order and without a hole? */
static bool is_echo(const struct rpcrdma_chunk *chunk, const struct fabric_region *region,
		    uint32_t count)
{
	bool ended = false;

	if (chunk->count > count)
		return false;
	for (uint32_t i = 0; i < chunk->count; i++, region = region->next) {
		const struct rpcrdma_segment *segment = &chunk->segments[i];

		if (segment->handle != region->handle ||
		    segment->length > (ended ? 0 : region->length))
			return false;
		ended |= segment->length < region->length;
	}
	return true;
}

int rpc_slot_unmarshal(struct rpc_slot *slot, const struct rpcrdma_header *header,
		       struct xdr_stream message)
{
	uint64_t long_length = rpcrdma_chunk_length(&header->reply);

	if (header->procedure == RDMA_ERROR)
		return header->error == ERR_VERS ? -EPROTONOSUPPORT : -EPROTO;
	if (header->call.present || header->read.present ||
	    !is_echo(&header->write, slot->regions, slot->write_segments) ||
	    !is_echo(&header->reply, slot->reply_region, slot->reply_region != NULL) ||
	    (header->procedure == RDMA_NOMSG) != (long_length > 0))
		return -EBADMSG;
	slot->written = rpcrdma_chunk_length(&header->write);
	slot->results = long_length ? xdr_over(slot->long_reply.addr, long_length) : message;
	return 0;
}

int rpc_call_take_payload(struct rpc_call *call, struct xdr_stream *results)
{
	const struct rpc_slot *slot = call->slot;
	uint32_t length = xdr_get32(results);

	if (results->overrun || length > slot->payload_length)
		return -EBADMSG;
	if (slot->write_segments) {
		/* Some servers count the padding, which they must not write. */
		if (slot->written < length || slot->written > xdr_padded(length))
			return -EBADMSG;
		if (slot->bounced)
			rpc_call_scatter(call, slot->bounce.addr, length);
	} else {
		const char *data = xdr_take(results, length);

		if (!data)
			return -EBADMSG;
		rpc_call_scatter(call, data, length);
	}
	call->moved = length;
	return 0;
}
