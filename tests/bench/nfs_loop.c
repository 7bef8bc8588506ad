// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * usage: nfs_loop statfs|read PATH COUNT
 * Prints the nanoseconds that one call takes; each is one RPC. A clock that counts instructions
 * leaps whenever the guest idles, so it is the least of several rounds.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "tools/cli/base.h"

#define ROUNDS 5

static bool call_statfs(int fd)
{
	struct statfs about;

	return !fstatfs(fd, &about);
}

static bool call_read(int fd)
{
	static _Alignas(4096) char page[4096];

	return pread(fd, page, sizeof(page), 0) == sizeof(page);
}

int main(int argc, char **argv)
{
	long count = argc == 4 ? strtol(argv[3], NULL, 10) : 0;
	uint64_t least_ns = UINT64_MAX;
	bool reads;
	int fd;

	if (count <= 0)
		errx(EXIT_FAILURE, "usage: nfs_loop statfs|read PATH COUNT");
	reads = !strcmp(argv[1], "read");
	fd = open(argv[2], reads ? O_RDONLY | O_DIRECT : O_RDONLY);
	for (int round = 0; round < ROUNDS; round++) {
		uint64_t start_ns = now_ns(), took_ns;

		for (long i = 0; i < count; i++)
			if (!(reads ? call_read(fd) : call_statfs(fd)))
				err(EXIT_FAILURE, "%s", argv[2]);
		took_ns = now_ns() - start_ns;
		least_ns = MIN(least_ns, took_ns);
	}
	printf("%.1f\n", (double)least_ns / (double)count);
	return 0;
}
