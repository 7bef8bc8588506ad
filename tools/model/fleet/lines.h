/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Lines of text, of which only the first few are kept. */
#pragma once

#include "tools/base/base.h"

#define LINES_KEPT 24

struct lines {
	char *kept[LINES_KEPT];
	size_t count, left_out;
};

void lines_add(struct lines *lines, const char *format, ...) PRINTF_LIKE(2);

/* Leaves @from empty. */
void lines_move(struct lines *to, struct lines *from);
bool lines_have(const struct lines *lines, const char *line);
void lines_clear(struct lines *lines);
