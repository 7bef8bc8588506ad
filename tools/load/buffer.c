// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/load/buffer.h"

#include <sys/param.h>

#define MIN_ENTRY (256 << 10)
#define CACHE_LINE 64

static size_t entry_size(size_t size)
{
	return MAX(MIN_ENTRY, roundup(howmany(size, RPC_MAX_SG), BUFFER_ALIGNMENT));
}

/* Each entry is followed by a gap, which also holds the extra byte of an unaligned layout. */
size_t buffer_stride(size_t size)
{
	if (size < BUFFER_ALIGNMENT)
		return roundup(size + 1, CACHE_LINE);
	return roundup(size, BUFFER_ALIGNMENT) + howmany(size, entry_size(size)) * BUFFER_ALIGNMENT;
}

void buffer_lay_out(struct buffer *buffer, char *memory, uint32_t size)
{
	uint32_t entry = entry_size(size);

	for (buffer->nents = 0; size; buffer->nents++) {
		char *addr = memory + (size_t)buffer->nents * (entry + BUFFER_ALIGNMENT);

		buffer->sg[buffer->nents] = (struct fabric_sg){ addr, MIN(size, entry) };
		size -= MIN(size, entry);
	}
}

void buffer_lay_out_unaligned(struct buffer *buffer, char *memory, uint32_t size)
{
	buffer->nents = 2;
	buffer->sg[0] = (struct fabric_sg){ memory, size / 2 };
	buffer->sg[1] = (struct fabric_sg){ memory + size / 2 + 1, size - size / 2 };
}

void buffer_fill(const struct buffer *buffer, const char *from)
{
	for (int i = 0; i < buffer->nents; from += buffer->sg[i++].length)
		memcpy(buffer->sg[i].addr, from, buffer->sg[i].length);
}

void buffer_spoil(const struct buffer *buffer, const char *expected)
{
	for (int i = 0; i < buffer->nents; i++) {
		expected += buffer->sg[i].length;
		buffer->sg[i].addr[buffer->sg[i].length - 1] = ~expected[-1];
	}
}

bool buffer_holds(const struct buffer *buffer, const char *expected)
{
	for (int i = 0; i < buffer->nents; expected += buffer->sg[i++].length)
		if (memcmp(buffer->sg[i].addr, expected, buffer->sg[i].length) != 0)
			return false;
	return true;
}
