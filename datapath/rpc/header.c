// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "datapath/rpc/header.h"

#include <errno.h>

#define FIXED_SIZE (4 * XDR_WORD)
#define SEGMENT_SIZE (4 * XDR_WORD)
#define READ_ENTRY_SIZE (2 * XDR_WORD + SEGMENT_SIZE)

void rpcrdma_header_init(struct rpcrdma_header *header, uint32_t xid, uint32_t credits)
{
	header->xid = xid;
	header->version = RPCRDMA_VERSION;
	header->credits = credits;
	header->procedure = RDMA_MSG;
	header->error = 0;
	header->position = 0;
	rpcrdma_chunk_clear(&header->call);
	rpcrdma_chunk_clear(&header->read);
	rpcrdma_chunk_clear(&header->write);
	rpcrdma_chunk_clear(&header->reply);
}

uint64_t rpcrdma_chunk_length(const struct rpcrdma_chunk *chunk)
{
	uint64_t length = 0;

	for (uint32_t i = 0; i < chunk->count; i++)
		length += chunk->segments[i].length;
	return length;
}

size_t rpcrdma_header_size(const struct rpcrdma_header *header)
{
	if (header->procedure == RDMA_ERROR)
		return FIXED_SIZE + (header->error == ERR_VERS ? 3 : 1) * XDR_WORD;
	return RPCRDMA_MIN_HEADER + (header->call.count + header->read.count) * READ_ENTRY_SIZE +
	       (header->write.count + header->reply.count) * SEGMENT_SIZE +
	       (2 * header->write.present + header->reply.present) * XDR_WORD;
}

static void encode_segment(const struct rpcrdma_segment *segment, struct xdr_stream *xdr)
{
	XDR_PUT(xdr, segment->handle, segment->length, segment->offset >> 32,
		(uint32_t)segment->offset);
}

static void encode_read_chunk(const struct rpcrdma_chunk *chunk, uint32_t position,
			      struct xdr_stream *xdr)
{
	for (uint32_t i = 0; i < chunk->count; i++) {
		XDR_PUT(xdr, true, position);
		encode_segment(&chunk->segments[i], xdr);
	}
}

static inline void encode_write_chunk(const struct rpcrdma_chunk *chunk, struct xdr_stream *xdr)
{
	xdr_put32(xdr, chunk->present);
	if (!chunk->present)
		return;
	xdr_put32(xdr, chunk->count);
	for (uint32_t i = 0; i < chunk->count; i++)
		encode_segment(&chunk->segments[i], xdr);
}

static void encode_error(const struct rpcrdma_header *header, struct xdr_stream *xdr)
{
	xdr_put32(xdr, header->error);
	if (header->error == ERR_VERS)
		XDR_PUT(xdr, RPCRDMA_VERSION, RPCRDMA_VERSION); /* our lowest, and our highest */
}

void rpcrdma_header_encode(const struct rpcrdma_header *header, struct xdr_stream *xdr)
{
	XDR_PUT(xdr, header->xid, header->version, header->credits, header->procedure);
	if (header->procedure == RDMA_ERROR) {
		encode_error(header, xdr);
		return;
	}
	encode_read_chunk(&header->call, 0, xdr);
	encode_read_chunk(&header->read, header->position, xdr);
	xdr_put32(xdr, false);
	encode_write_chunk(&header->write, xdr);
	if (header->write.present)
		xdr_put32(xdr, false);
	encode_write_chunk(&header->reply, xdr);
}

static bool decode_segment(struct rpcrdma_chunk *chunk, struct xdr_stream *xdr)
{
	struct rpcrdma_segment *segment;

	if (chunk->count == RPCRDMA_MAX_SEGMENTS)
		return false;
	segment = &chunk->segments[chunk->count++];
	segment->handle = xdr_get32(xdr);
	segment->length = xdr_get32(xdr);
	segment->offset = xdr_get64(xdr);
	return true;
}

static bool decode_read_list(struct rpcrdma_header *header, struct xdr_stream *xdr)
{
	uint32_t more;

	while ((more = xdr_get32(xdr)) == 1) {
		uint32_t position = xdr_get32(xdr);
		struct rpcrdma_chunk *chunk = position ? &header->read : &header->call;

		if (position && !chunk->present)
			header->position = position;
		chunk->present = true;
		if (position % XDR_WORD || (position && position != header->position) ||
		    !decode_segment(chunk, xdr))
			return false;
	}
	return !more;
}

static inline bool decode_write_chunk(struct rpcrdma_chunk *chunk, struct xdr_stream *xdr)
{
	uint32_t present = xdr_get32(xdr);

	if (present != 1)
		return !present;
	chunk->present = true;
	for (uint32_t count = xdr_get32(xdr); count; count--)
		if (!decode_segment(chunk, xdr))
			return false;
	return true;
}

static bool decode_lists(struct rpcrdma_header *header, struct xdr_stream *xdr)
{
	return decode_read_list(header, xdr) && decode_write_chunk(&header->write, xdr) &&
	       !(header->write.present && xdr_get32(xdr)) &&
	       decode_write_chunk(&header->reply, xdr) && !xdr->overrun;
}

int rpcrdma_header_decode(struct rpcrdma_header *header, struct xdr_stream *xdr)
{
	size_t size = xdr_left(xdr);

	rpcrdma_header_init(header, xdr_get32(xdr), 0);
	header->version = xdr_get32(xdr);
	header->credits = xdr_get32(xdr);
	header->procedure = xdr_get32(xdr);
	if (header->version == RPCRDMA_VERSION && header->procedure == RDMA_ERROR) {
		header->error = xdr_get32(xdr);
		return header->error == ERR_VERS || header->error == ERR_CHUNK ? 0 : -ENODATA;
	}
	if (size < RPCRDMA_MIN_HEADER)
		return -ENODATA;
	if (header->version != RPCRDMA_VERSION)
		return -EPROTONOSUPPORT;
	if (header->procedure == RDMA_DONE)
		return -ENODATA;
	return header->procedure <= RDMA_NOMSG && decode_lists(header, xdr) ? 0 : -EBADMSG;
}
