// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* usage: copy_compare BUFFERS COUNT. Copies and compares 1 MiB, COUNT times, in each buffer in
 * turn. */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#define SIZE (1 << 20)

int main(int argc, char **argv)
{
	long buffers = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
	long count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
	char *original = buffers > 0 ? aligned_alloc(4096, (buffers + 1) * SIZE) : NULL;
	int differs = 0;

	if (!original)
		errx(EXIT_FAILURE, "usage: copy_compare BUFFERS COUNT");
	memset(original, 'x', SIZE);
	for (long i = 0; i < count; i++) {
		char *copy = original + (1 + i % buffers) * SIZE;

		memcpy(copy, original, SIZE);
		/* Or the compiler would know the answer. */
		__asm__ volatile("" : : "r"(copy) : "memory");
		differs |= memcmp(copy, original, SIZE) != 0;
	}
	free(original);
	return differs;
}
