// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/base/text.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

void text_copy(char *text, size_t size, const char *from)
{
	size_t length = strnlen(from, size - 1);

	memcpy(text, from, length);
	text[length] = '\0';
}

/* Takes away a last character that may have lost some of its bytes. */
static void mend_cut(char *text, size_t size, int wanted)
{
	size_t end = size - 1;

	if (wanted < (int)size)
		return;
	while (end && (text[end - 1] & 0xc0) == 0x80)
		end--;
	if (end && text[end - 1] & 0x80)
		text[end - 1] = '\0';
}

void text_format(char *text, size_t size, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	mend_cut(text, size, vsnprintf(text, size, format, args));
	va_end(args);
}

void text_append(char *text, size_t size, const char *format, ...)
{
	size_t used = strlen(text);
	va_list args;

	va_start(args, format);
	mend_cut(text + used, size - used, vsnprintf(text + used, size - used, format, args));
	va_end(args);
}

/* Besides the controls: surrogates, line separators, and what turns the direction of text. */
static bool is_printable(uint32_t code)
{
	static const uint32_t refused[][2] = {
		{ 0x0000, 0x001f },	  { 0x007f, 0x009f }, { 0x200e, 0x200f },
		{ 0x2028, 0x202e },	  { 0x2066, 0x2069 }, { 0xd800, 0xdfff },
		{ 0x110000, UINT32_MAX },
	};

	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		if (code >= refused[i][0] && code <= refused[i][1])
			return false;
	return true;
}

/* The length of the printable UTF-8 character at @bytes, or 0. mbrtowc() would heed the locale. */
static size_t printable_length(const unsigned char *bytes, size_t left)
{
	static const uint32_t shortest_code[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	uint32_t code = bytes[0] & (0x7f >> length);

	if (bytes[0] < 0x80)
		return is_printable(bytes[0]);
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8 || length > left)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	return code >= shortest_code[length] && is_printable(code) ? length : 0;
}

void text_sanitize(char *text, size_t size, const char *from, size_t length)
{
	const unsigned char *next = (const unsigned char *)from;
	const unsigned char *end = next + strnlen(from, length);
	size_t used = 0;

	while (next < end) {
		size_t printable = printable_length(next, end - next);
		size_t needed = printable ? printable : strlen("\\xNN");

		if (used + needed >= size)
			break;
		if (printable)
			memcpy(text + used, next, printable);
		else
			snprintf(text + used, size - used, "\\x%02x", *next);
		used += needed;
		next += printable ? printable : 1;
	}
	text[used] = '\0';
}

void vcomplain(const char *format, va_list args)
{
	char raw[1024], line[1024];

	vsnprintf(raw, sizeof(raw), format, args);
	text_sanitize(line, sizeof(line), raw, sizeof(raw));
	fprintf(stderr, "%s: %s\n", program_invocation_short_name, line);
}

void complain(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vcomplain(format, args);
	va_end(args);
}
