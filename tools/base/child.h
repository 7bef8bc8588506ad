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

/*
 * If we are killed while we start a child, that child has our locks and sockets for a moment more.
 * So whoever has found one of those in use since @since_ns calls this, and tries again unless it
 * returns false.
 */
bool await_orphaned_child(uint64_t since_ns);

/* Does not wait for room on the socket. */
bool child_send_fd(const struct child *child, int fd);

/* The rest is for the child. This returns -1 once its parent has gone. */
int child_receive_fd(void);

/*
 * It becomes nobody if it may, and loses its capabilities. It keeps these system calls, by their
 * SCMP_SYS(), and those for memory and for the call above.
 */
bool child_drop_privileges(const int *calls, size_t count);
