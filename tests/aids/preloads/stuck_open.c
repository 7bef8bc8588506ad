// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Preloaded: while the file $STUCK exists, opening a file that a process has mapped waits, as it
 * does on a slow file server. */
#include <linux/fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* In place of libc's variadic one. The mode has its register, whether or not the caller sets it. */
int open(const char *path, int flags, unsigned int mode);

int open(const char *path, int flags, unsigned int mode)
{
	const char *stuck = getenv("STUCK");

	while (stuck && strstr(path, "/map_files/") && !access(stuck, F_OK))
		usleep(10000);
	return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}
