/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Reads the counts of a line straight into their structs. Most of a recording is such lines, and
 * making JSON objects of them would take most of the time of a report.
 *
 * It knows only what our encoder writes: whole numbers, in the order of the schema. Each function
 * moves *@at past what it has read, and returns false at anything else. The caller then gives the
 * line to the JSON parser. A line ends with a line break.
 */
#pragma once

#include "tools/recording/schema.h"

bool scan_text(const char **at, const char *text);
bool scan_number(const char **at, uint64_t *number);
/* Returns the index of the string among @names, or -1. */
int scan_word(const char **at, const char *const *names, size_t count);

/* As schema_read(), for the members that come next. Each begins with a comma. */
bool scan_members(const char **at, const struct schema *fields, void *data);
