/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reading the small files of sysfs and procfs. */
#pragma once

#include <glob.h>
#include <limits.h>

#include "tools/base/base.h"

struct path {
	char text[PATH_MAX];
};

struct path path_of(const char *format, ...) PRINTF_LIKE(1);

/* Ends with NULL. Afterwards @found is for globfree(). */
char **paths_matching(const char *pattern, glob_t *found);

/* A descriptor for close_folder(), or -1. */
int open_folder(const char *path);
void close_folder(int folder);

/* Its first line, without the white space at the end. Returns 0 or a negative errno. */
int file_read_line(const char *path, char *text, size_t size);
