// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * usage: scribble FILE BYTES
 * Dirties a file through a mapping, and leaves. NFS would flush what write() had left, at the
 * close.
 */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	size_t bytes = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;
	int fd = bytes ? open(argv[1], O_RDWR | O_CREAT, 0644) : -1;
	void *pages;

	if (fd < 0 || ftruncate(fd, (off_t)bytes))
		err(EXIT_FAILURE, "usage: scribble FILE BYTES");
	pages = mmap(NULL, bytes, PROT_WRITE, MAP_SHARED, fd, 0);
	if (pages == MAP_FAILED || close(fd))
		err(EXIT_FAILURE, "%s", argv[1]);
	memset(pages, 'x', bytes);
	return EXIT_SUCCESS;
}
