// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * usage: mappings COUNT
 * Maps that many files as code, and then keeps mapping one more, so that it always has news.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void *map_new_file(void)
{
	int fd = memfd_create("code", 0);
	void *page = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);

	if (page == MAP_FAILED || write(fd, "\177ELF", 4) != 4 || ftruncate(fd, 4096) || close(fd))
		err(EXIT_FAILURE, "cannot map a file");
	return page;
}

int main(int argc, char **argv)
{
	for (long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0; count > 0; count--)
		map_new_file();
	puts("mapped");
	fflush(stdout);
	while (!munmap(map_new_file(), 1))
		usleep(20000);
	return EXIT_FAILURE;
}
