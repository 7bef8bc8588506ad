// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "rogue.h"

void rogue_send(struct fuzz_input *input, const struct rpcrdma_header *header, const void *message,
		size_t length)
{
	char bytes[2 * RPC_INLINE_SIZE];
	struct xdr_stream xdr = xdr_over(bytes, sizeof(bytes));
	uint32_t damage = input_below(input, 8), word;

	rpcrdma_header_encode(header, &xdr);
	memcpy(xdr.next, message, length);
	length = MIN(xdr.next - bytes + length, RPC_INLINE_SIZE);
	for (uint32_t i = 0; i < damage % 4; i++) {
		size_t at = input_below(input, length / XDR_WORD) * XDR_WORD;

		memcpy(&word, bytes + at, XDR_WORD);
		word ^= input_number(input, XDR_WORD);
		memcpy(bytes + at, &word, XDR_WORD);
	}
	peer_send_bytes(bytes, damage == 4 ? 1 + input_below(input, length) : length);
}

void rogue_send_noise(struct fuzz_input *input)
{
	char bytes[256];
	size_t length = 1 + input_below(input, sizeof(bytes));

	input_copy(input, bytes, length);
	peer_send_bytes(bytes, length);
}

void rogue_choose_greeting(struct fuzz_input *input)
{
	struct fabric_private_data *greeting = &rig.peer.greeting;

	*greeting = rpc_conn_greeting();
	greeting->bytes[input_below(input, greeting->length)] ^= input_number(input, 1);
}
