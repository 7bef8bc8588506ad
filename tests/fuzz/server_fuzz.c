// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The service of `rdmascope-load --listen`, over the soft fabric, with a client that says anything.
 */
#include "rogue.h"
#include "tools/load/pattern.h"

#define WINDOW (64 << 10)

static struct rpcrdma_segment readable, writable;

static void expose_windows(void)
{
	readable = peer_expose(rig.memory, WINDOW, FABRIC_REMOTE_READ);
	writable = peer_expose(rig.memory + WINDOW, WINDOW, FABRIC_REMOTE_WRITE);
}

static void reconnect(void)
{
	peer_hang_up();
	peer_connect();
	expose_windows();
}

/* Its segments lie end to end in @window, and may run past it. */
static void choose_chunk(struct fuzz_input *input, struct rpcrdma_chunk *chunk,
			 struct rpcrdma_segment window)
{
	chunk->present = true;
	chunk->count = input_below(input, RPCRDMA_MAX_SEGMENTS + 1);
	for (uint32_t i = 0; i < chunk->count; i++) {
		window.length = input_number(input, 2) >> (chunk->count > 2 ? 4 : 0);
		chunk->segments[i] = window;
		window.offset += window.length;
	}
}

static size_t choose_message(struct fuzz_input *input, char *message, uint32_t xid, uint32_t length)
{
	const struct rpc_program program = { rig.service.program, rig.service.version };
	struct xdr_stream xdr = xdr_over(message, RPC_INLINE_SIZE);
	uint32_t choice = input_number(input, 1);

	rpc_call_encode(&xdr, xid, &program, choice % 4);
	xdr_put32(&xdr, choice > 0xf0 ? 10000 : 0); /* how long to hold the reply */
	xdr_put64(&xdr, choice & 8 ? RIG_DATA - input_number(input, 1) : 0);
	if (choice & 4 && length < RPC_INLINE_SIZE / 2)
		xdr_put_opaque(&xdr, rig.data, length);
	else
		xdr_put32(&xdr, length);
	return xdr.next - message;
}

static void send_call(struct fuzz_input *input)
{
	uint32_t chunks = input_number(input, 1), length = input_number(input, 2);
	struct rpcrdma_header header;
	char message[RPC_INLINE_SIZE];
	size_t size;

	length >>= input_below(input, 16);
	rpcrdma_header_init(&header, 7, chunks >> 4);
	if (chunks & 1) {
		choose_chunk(input, &header.read, readable);
		length = rpcrdma_chunk_length(&header.read);
	}
	if (chunks & 2)
		choose_chunk(input, &header.write, writable);
	if (chunks & 4)
		choose_chunk(input, &header.reply, writable);
	header.position = size = choose_message(input, message, header.xid, length);
	if (chunks & 8) {
		header.procedure = RDMA_NOMSG;
		choose_chunk(input, &header.call, readable);
		memcpy(rig.memory, message, size);
		size = 0;
	}
	rogue_send(input, &header, message, size);
}

/* Whatever it was told, the server says nothing malformed, and keeps to its limits. */
static void check_answers(void)
{
	while (peer_unread()) {
		struct peer_message *answer = peer_take();
		struct xdr_stream xdr = xdr_over(answer->bytes, answer->length);
		struct rpcrdma_header *header = &answer->header;

		assert(!rpcrdma_header_decode(header, &xdr) ||
		       (header->procedure == RDMA_ERROR && header->version != RPCRDMA_VERSION));
		assert(header->credits >= 1 && header->credits <= RIG_DEPTH);
		assert(!header->call.present && !header->read.present);
		assert(answer->length <= rpcrdma_private_decode(&rig.peer.greeting).recv);
	}
	assert(rpc_server_totals(rig.server).memory <= RIG_MAX_MEMORY);
}

static void step(struct fuzz_input *input)
{
	uint32_t choice = input_below(input, 16);

	if (choice == 15) {
		check_answers();
		rogue_choose_greeting(input);
	}
	if (choice == 15 || rig.peer.conn.state != RPC_UP)
		reconnect();
	if (choice == 14)
		rogue_send_noise(input);
	else
		send_call(input);
	/* Otherwise calls pile up, beyond any credit. */
	if (choice < 7)
		check_answers();
}

static void check_next_client_is_served(void)
{
	peer_hang_up();
	assert(!rpc_server_totals(rig.server).memory);
	peer_connect();
	peer_send_words(WORDS(9, 1, 1, RDMA_MSG, 0, 0, 0, 9, 0, 2, rig.service.program,
			      rig.service.version, 0, 0, 0, 0, 0));
	assert(!rpc_reply_decode(&peer_take()->body, 9));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fuzz_input input = { data, size };

	rig_peer_and_server(NULL);
	rig.service = pattern_service(rig.data, RIG_DATA);
	memcpy(rig.memory, rig.data, WINDOW);
	expose_windows();
	for (int i = 0; i < ROGUE_MAX_STEPS && input.left; i++)
		step(&input);
	check_answers();
	check_next_client_is_served();
	return rig_free(NULL);
}
