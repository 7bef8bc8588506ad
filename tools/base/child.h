/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A second process of our own program, under another name, for which main() does something else. */
#pragma once

#include <sys/types.h>

#include "tools/base/base.h"

struct child {
	pid_t pid;  /* 0 unless it has been started */
	int socket; /* to its standard input, which is its only descriptor */
};

/* It gets a session of its own, so that the terminal's signals do not reach it. */
bool child_start(struct child *child, char *const *argv);

/* It must exit when its socket closes. Returns the CPU time that it took. */
uint64_t child_stop(struct child *child);
