/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "tools/model/snapshot.h"

/*
 * Replaces @path in one step, or leaves it as it was. "-" is standard output. That and standard
 * error, by whatever link they are reached, are written as streams. These return 0 or a negative
 * errno.
 */
int textfile_write(const char *path, const struct snapshot *snapshot);

/* Would a write work? For finding out before a long run, and not after it. */
int textfile_check(const char *path);

bool textfile_is_stdout(const char *path);
bool textfile_is_stream(const char *path);
void textfile_complain(const char *path, int err);

/* Returns a descriptor of the same text, or a negative errno. */
int textfile_in_memory(const struct snapshot *snapshot);
