/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * XDR (RFC 4506) over a bounded buffer. An overrun sticks, and from then on nothing is stored and
 * every value reads as 0, so that a codec checks once, at its end.
 *
 * No name here collides with libtirpc's.
 */
#ifndef DATAPATH_XDR_H
#define DATAPATH_XDR_H

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define XDR_WORD 4

struct xdr_stream {
	char *next;
	char *end;
	bool overrun;
};

static inline struct xdr_stream xdr_over(void *buffer, size_t length)
{
	return (struct xdr_stream){ .next = buffer, .end = (char *)buffer + length };
}

static inline size_t xdr_left(const struct xdr_stream *xdr)
{
	return xdr->end - xdr->next;
}

static inline uint64_t xdr_padded(uint64_t length)
{
	return (length + XDR_WORD - 1) & ~(uint64_t)(XDR_WORD - 1);
}

/* Steps over @length bytes and their padding. Returns where they begin, or NULL. */
static inline char *xdr_take(struct xdr_stream *xdr, uint32_t length)
{
	char *bytes = xdr->next;

	if (xdr_padded(length) > xdr_left(xdr)) {
		xdr->next = xdr->end;
		xdr->overrun = true;
		return NULL;
	}
	xdr->next += xdr_padded(length);
	return bytes;
}

static inline uint32_t xdr_get32(struct xdr_stream *xdr)
{
	const char *bytes = xdr_take(xdr, XDR_WORD);
	uint32_t word = 0;

	if (bytes)
		memcpy(&word, bytes, XDR_WORD);
	return be32toh(word);
}

static inline uint64_t xdr_get64(struct xdr_stream *xdr)
{
	uint64_t high = xdr_get32(xdr);

	return high << 32 | xdr_get32(xdr);
}

static inline char *xdr_get_opaque(struct xdr_stream *xdr, uint32_t *length)
{
	*length = xdr_get32(xdr);
	return xdr->overrun ? NULL : xdr_take(xdr, *length);
}

static inline void xdr_put32(struct xdr_stream *xdr, uint32_t value)
{
	char *bytes = xdr_take(xdr, XDR_WORD);
	uint32_t word = htobe32(value);

	if (bytes)
		memcpy(bytes, &word, XDR_WORD);
}

/* XDR_PUT(xdr, xid, version, credits) checks the bounds once for all its words. */
#define XDR_PUT(xdr, ...)                                     \
	xdr_put_words(xdr, (const uint32_t[]){ __VA_ARGS__ }, \
		      sizeof((const uint32_t[]){ __VA_ARGS__ }))

static inline void xdr_put_words(struct xdr_stream *xdr, const uint32_t *values, uint32_t size)
{
	char *bytes = xdr_take(xdr, size);

	if (!bytes)
		return;
#pragma GCC unroll 8
	for (uint32_t i = 0; i < size / XDR_WORD; i++) {
		uint32_t word = htobe32(values[i]);

		memcpy(bytes + i * XDR_WORD, &word, XDR_WORD);
	}
}

static inline void xdr_put64(struct xdr_stream *xdr, uint64_t value)
{
	XDR_PUT(xdr, value >> 32, (uint32_t)value);
}

/* Like xdr_take(), for the caller to fill in. The padding is zeroed. */
static inline char *xdr_reserve(struct xdr_stream *xdr, uint32_t length)
{
	char *bytes = xdr_take(xdr, length);

	if (bytes && length % XDR_WORD)
		memset(xdr->next - XDR_WORD, 0, XDR_WORD);
	return bytes;
}

static inline void xdr_put_opaque(struct xdr_stream *xdr, const void *data, uint32_t length)
{
	char *bytes;

	xdr_put32(xdr, length);
	bytes = xdr_reserve(xdr, length);
	if (bytes && length)
		memcpy(bytes, data, length);
}

#endif
