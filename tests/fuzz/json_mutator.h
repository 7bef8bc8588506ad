/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Mutates lines of JSON so that they stay JSON, and mostly stay records of the format. */
#pragma once

#include "tools/base/base.h"

/* Changes the @size bytes at @data, which has room for @room. Returns their new number, or 0. */
size_t json_lines_mutate(char *data, size_t size, size_t room, unsigned int seed);
