// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Preloaded: while the file $STUCK exists, a read of a `symbol_error` of mlx5_0 waits, as it does
 * on an adapter whose firmware hangs. */
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved
ssize_t read(int fd, void *to, size_t size)
{
	const char *stuck = getenv("STUCK");
	char link[32], path[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (stuck && readlink(link, path, sizeof(path) - 1) > 0 &&
	    !fnmatch("*/mlx5_0/*/symbol_error", path, 0))
		while (!access(stuck, F_OK))
			usleep(10000);
	return syscall(SYS_read, fd, to, size);
}
