/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Bounded strings, and keeping text from outside harmless. */
#pragma once

#include <stdarg.h>

#include "tools/base/base.h"

/* These cut what does not fit, and always leave a NUL. The last two cut between characters. */
void text_copy(char *text, size_t size, const char *from);
void text_format(char *text, size_t size, const char *format, ...) PRINTF_LIKE(3);
void text_append(char *text, size_t size, const char *format, ...) PRINTF_LIKE(3);

/*
 * Copies at most @length bytes of @from as printable UTF-8. Each byte of a control character or of
 * an invalid sequence becomes \xNN. What does not fit is cut between characters.
 */
void text_sanitize(char *text, size_t size, const char *from, size_t length);

/* Prints "PROGRAM: ..." on standard error, sanitized, and so as exactly one line. */
void complain(const char *format, ...) PRINTF_LIKE(1);
void vcomplain(const char *format, va_list args) __attribute__((format(printf, 1, 0)));

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* A short text that is built in pieces, and returned by value. */
struct text_buf {
	char text[512];
};

#define APPEND(buf, ...) text_append((buf).text, sizeof((buf).text), __VA_ARGS__)
