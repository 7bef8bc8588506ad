/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A request's payload buffer: its scatter list, and filling and checking it. */
#pragma once

#include "datapath/rpc/client.h"

#define BUFFER_ALIGNMENT 4096

struct buffer {
	int nents;
	struct fabric_sg sg[RPC_MAX_SG];
};

/* How far apart the buffers of one pool lie, which is aligned to BUFFER_ALIGNMENT. */
size_t buffer_stride(size_t size);

/* A large buffer has several entries, whole pages apart, so that its chunk has several segments. */
void buffer_lay_out(struct buffer *buffer, char *memory, uint32_t size);

/* Two entries, one byte apart. */
void buffer_lay_out_unaligned(struct buffer *buffer, char *memory, uint32_t size);

void buffer_fill(const struct buffer *buffer, const char *from);

/* Makes sure that however short it is, the buffer does not hold @expected by chance. */
void buffer_spoil(const struct buffer *buffer, const char *expected);

bool buffer_holds(const struct buffer *buffer, const char *expected);
