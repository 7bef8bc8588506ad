// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The client, over the soft fabric, with a server that says and writes anything. */
#include <sanitizer/asan_interface.h>

#include "datapath/rpc/slot.h"
#include "rogue.h"

#define NR_CALLS 12
#define SHARE (32 << 10) /* of the rig's memory, for each call */

static struct rig_call calls[NR_CALLS];
static struct rpcrdma_header received[RIG_INBOX];
static unsigned int nr_calls, nr_received;

/* Only the buffers of calls in flight are not poisoned, so ASan sees any other access. */
static void end_call(struct rpc_call *rpc_call)
{
	struct rig_call *call = container_of(rpc_call, struct rig_call, call);

	assert(!call->ends && rpc_call->status <= 0 && rpc_call->moved <= call->length);
	call->ends = 1;
	ASAN_POISON_MEMORY_REGION(rig.memory + (call - calls) * SHARE, SHARE);
}

static void submit(struct fuzz_input *input)
{
	static const uint32_t strides[] = { RIG_PAGE, 2 * RIG_PAGE, RIG_PAGE + 64 };
	struct rig_call *call = &calls[nr_calls];
	uint32_t choice = input_number(input, 1);

	rig_call_init(call, choice % 4, input_below(input, 3 * RIG_PAGE));
	if (call->call.nents)
		rig_call_scatter(call, RIG_PAGE, strides[(choice >> 3) % ARRAY_SIZE(strides)]);
	for (int i = 0; i < call->call.nents; i++) {
		call->sg[i].addr += nr_calls * SHARE;
		ASAN_UNPOISON_MEMORY_REGION(call->sg[i].addr, call->sg[i].length);
	}
	call->call.force_chunk = choice & 4;
	call->call.done = end_call;
	nr_calls++;
	rig_submit(call);
}

static void receive_calls(void)
{
	while (peer_unread())
		received[nr_received++ % RIG_INBOX] = peer_take()->header;
	/* A back-off would only cost time. */
	rig.client->backoff_ns = 0;
}

/* Any call that was ever heard, whether or not it has ended. */
static struct rpcrdma_header choose_call(struct fuzz_input *input)
{
	return received[(nr_received - 1 - input_below(input, MIN(nr_received, RIG_INBOX))) %
			RIG_INBOX];
}

static void answer(struct fuzz_input *input)
{
	struct rpcrdma_header header = choose_call(input);
	uint32_t choice = input_number(input, 1), length = input_number(input, 2);
	char message[RPC_INLINE_SIZE];
	struct xdr_stream xdr = xdr_over(message, sizeof(message));

	rpcrdma_chunk_clear(&header.call);
	rpcrdma_chunk_clear(&header.read);
	header.credits = choice >> 4;
	header.procedure = choice & 1 ? RDMA_NOMSG : RDMA_MSG;
	if (!(choice & 1))
		rpcrdma_chunk_clear(&header.reply);
	rpc_reply_encode(&xdr, header.xid, RPC_ACCEPTED, 0);
	if (choice & 2 && length < RPC_INLINE_SIZE / 2)
		xdr_put_opaque(&xdr, rig.data, length);
	else
		xdr_put32(&xdr, choice & 4 ? length : rpcrdma_chunk_length(&header.write));
	rogue_send(input, &header, message, xdr.next - message);
}

/* Into a segment of any kind, or near it. */
static void write_somewhere(struct fuzz_input *input)
{
	struct rpcrdma_header header = choose_call(input);
	const struct rpcrdma_chunk *chunks[] = { &header.write, &header.reply, &header.read,
						 &header.call };
	const struct rpcrdma_chunk *chunk = chunks[input_below(input, ARRAY_SIZE(chunks))];
	struct rpcrdma_segment segment;

	if (!chunk->count)
		return;
	segment = chunk->segments[input_below(input, chunk->count)];
	segment.handle ^= input_number(input, 1);
	segment.offset += (int8_t)input_number(input, 1);
	segment.length ^= input_number(input, 1);
	if (segment.length)
		peer_write(&segment);
}

static void step(struct fuzz_input *input)
{
	uint32_t choice = input_below(input, 16);

	if (choice < 4 && nr_calls < NR_CALLS) {
		submit(input);
	} else if (choice == 15 || rig.peer.conn.state != RPC_UP) {
		rogue_choose_greeting(input);
		peer_hang_up();
	} else if (choice == 14 || !nr_received) {
		rogue_send_noise(input);
	} else if (choice >= 11) {
		write_somewhere(input);
	} else {
		answer(input);
	}
	if (choice % 2 == 0)
		receive_calls();
	assert(rig.client->on_wire <= RIG_DEPTH);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fuzz_input input = { data, size };

	rig_client_and_peer(NULL);
	rig.client->last_xid = 0; /* so that an input does the same each time */
	nr_calls = nr_received = 0;
	ASAN_POISON_MEMORY_REGION(rig.memory, sizeof(rig.memory));
	for (int i = 0; i < ROGUE_MAX_STEPS && input.left; i++)
		step(&input);
	receive_calls();
	rig_free(NULL);
	for (unsigned int i = 0; i < nr_calls; i++)
		assert(calls[i].ends == 1);
	ASAN_UNPOISON_MEMORY_REGION(rig.memory, sizeof(rig.memory));
	return 0;
}
