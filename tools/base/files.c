// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/base/files.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct path path_of(const char *format, ...)
{
	struct path path;
	va_list args;

	va_start(args, format);
	vsnprintf(path.text, sizeof(path.text), format, args);
	va_end(args);
	return path;
}

char **paths_matching(const char *pattern, glob_t *found)
{
	static char *none;

	*found = (glob_t){};
	return glob(pattern, 0, NULL, found) ? &none : found->gl_pathv;
}

int open_folder(const char *path)
{
	return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

void close_folder(int folder)
{
	if (folder >= 0)
		close(folder);
}

int file_read_line(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), err;
	ssize_t length;

	if (fd < 0)
		return -errno;
	length = read(fd, text, size - 1);
	err = length < 0 ? -errno : 0;
	close(fd);
	text[length < 0 ? 0 : length] = '\0';
	length = (ssize_t)strcspn(text, "\n");
	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	text[length] = '\0';
	return err;
}
