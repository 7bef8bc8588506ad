/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the targets share. A broken promise is a failed assert(). */
#pragma once

#undef NDEBUG
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/base.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* An input, read as a series of choices. Past its end every byte is 0. */
struct fuzz_input {
	const uint8_t *next;
	size_t left;
};

static inline void input_copy(struct fuzz_input *input, void *to, size_t size)
{
	size_t taken = size < input->left ? size : input->left;

	memset(to, 0, size);
	if (!input->left)
		return;
	memcpy(to, input->next, taken);
	input->next += taken;
	input->left -= taken;
}

/* Of @size bytes, up to 4. */
static inline uint32_t input_number(struct fuzz_input *input, size_t size)
{
	uint8_t bytes[4] = {};

	input_copy(input, bytes, size);
	return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static inline uint32_t input_below(struct fuzz_input *input, uint32_t bound)
{
	return input_number(input, bound <= 0x100 ? 1 : bound <= 0x10000 ? 2 : 4) % bound;
}
