/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What both ends of the service's socket need. */
#pragma once

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

/* Calls bind() or connect(). Returns 0 or a negative errno. */
static inline int unix_socket_call(typeof(connect) *call, int fd, const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if (strlen(path) >= sizeof(address.sun_path))
		return -ENAMETOOLONG;
	memcpy(address.sun_path, path, strlen(path));
	return call(fd, (struct sockaddr *)&address, sizeof(address)) ? -errno : 0;
}

static inline int unix_socket(void)
{
	return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}
