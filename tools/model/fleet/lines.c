// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/fleet/lines.h"

#include <stdio.h>
#include <string.h>

#include "tools/base/memory.h"

void lines_add(struct lines *lines, const char *format, ...)
{
	va_list args;
	char *line;

	if (lines->count == LINES_KEPT) {
		lines->left_out++;
		return;
	}
	va_start(args, format);
	lines->kept[lines->count++] = must(vasprintf(&line, format, args) < 0 ? NULL : line);
	va_end(args);
}

void lines_move(struct lines *to, struct lines *from)
{
	for (size_t i = 0; i < from->count; i++)
		lines_add(to, "%s", from->kept[i]);
	to->left_out += from->left_out;
	lines_clear(from);
}

bool lines_have(const struct lines *lines, const char *line)
{
	for (size_t i = 0; i < lines->count; i++)
		if (!strcmp(lines->kept[i], line))
			return true;
	return false;
}

void lines_clear(struct lines *lines)
{
	while (lines->count)
		free(lines->kept[--lines->count]);
	lines->left_out = 0;
}
