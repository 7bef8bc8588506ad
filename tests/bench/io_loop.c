// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * usage: io_loop getattr|read|write PATH COUNT
 * Prints the nanoseconds that one call takes; each is one request. A clock that counts instructions
 * leaps whenever the guest idles, so it is the lower quartile of many rounds. Their least would
 * differ by 1,000 from one run to the next, with the state of the kernel's allocators.
 *
 * Linux 6.1's NFS client signals every other Send of a run of READs or WRITEs, or else each one,
 * depending on the calls before them. A GETATTR between the rounds goes from one way to the other.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/base/base.h"

#define ROUNDS 200

static _Alignas(4096) char page[4096];

static bool call_getattr(int fd)
{
	struct statx about;

	return !statx(fd, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &about);
}

static bool call_read(int fd)
{
	return pread(fd, page, sizeof(page), 0) == sizeof(page);
}

static bool call_write(int fd)
{
	return pwrite(fd, page, sizeof(page), 0) == sizeof(page);
}

static const struct call {
	const char *name;
	bool (*make)(int fd);
	int flags;
} calls[] = {
	{ .name = "getattr", .make = call_getattr, .flags = O_RDONLY },
	{ .name = "read", .make = call_read, .flags = O_RDONLY | O_DIRECT },
	{ .name = "write", .make = call_write, .flags = O_WRONLY | O_DIRECT },
	{},
};

static int compare_times(const void *first, const void *second)
{
	uint64_t first_ns = *(const uint64_t *)first, second_ns = *(const uint64_t *)second;

	return (first_ns > second_ns) - (first_ns < second_ns);
}

int main(int argc, char **argv)
{
	long count = argc == 4 ? strtol(argv[3], NULL, 10) : 0;
	const struct call *call = calls;
	uint64_t took_ns[ROUNDS], quartile_ns;
	int fd;

	while (count > 0 && call->name && strcmp(call->name, argv[1]) != 0)
		call++;
	if (count <= 0 || !call->name)
		errx(EXIT_FAILURE, "usage: io_loop getattr|read|write PATH COUNT");
	fd = open(argv[2], call->flags);
	for (int round = 0; round < ROUNDS; round++) {
		uint64_t start_ns = now_ns();

		for (long i = 0; i < count; i++)
			if (!call->make(fd))
				err(EXIT_FAILURE, "%s", argv[2]);
		took_ns[round] = now_ns() - start_ns;
		call_getattr(fd);
	}
	qsort(took_ns, ROUNDS, sizeof(*took_ns), compare_times);
	quartile_ns = took_ns[ROUNDS / 4];
	printf("%.1f\n", (double)quartile_ns / (double)count);
	return 0;
}
