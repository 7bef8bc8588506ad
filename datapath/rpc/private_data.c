// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "datapath/rpc/private_data.h"

#include <string.h>

#define SIZE_UNIT 1024

/* The format identifier and the version; then come the flags and the sizes. */
static const uint8_t preamble[] = { 0xf6, 0xab, 0x0e, 0x18, 1 };

enum { FLAGS = sizeof(preamble), SEND_SIZE, RECV_SIZE, MESSAGE_LENGTH };

struct fabric_private_data rpcrdma_private_encode(struct rpcrdma_sizes sizes)
{
	struct fabric_private_data data = { .length = MESSAGE_LENGTH };

	memcpy(data.bytes, preamble, sizeof(preamble));
	data.bytes[SEND_SIZE] = sizes.send / SIZE_UNIT - 1;
	data.bytes[RECV_SIZE] = sizes.recv / SIZE_UNIT - 1;
	return data;
}

struct rpcrdma_sizes rpcrdma_private_decode(const struct fabric_private_data *data)
{
	size_t length = data->length < sizeof(data->bytes) ? data->length : sizeof(data->bytes);
	/* Another layer may have put data of its own in front. */
	const uint8_t *message = memmem(data->bytes, length, preamble, sizeof(preamble));

	if (!message || data->bytes + length - message < MESSAGE_LENGTH)
		return (struct rpcrdma_sizes){ SIZE_UNIT, SIZE_UNIT };
	return (struct rpcrdma_sizes){
		.send = (message[SEND_SIZE] + 1) * SIZE_UNIT,
		.recv = (message[RECV_SIZE] + 1) * SIZE_UNIT,
	};
}
