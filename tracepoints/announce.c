// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "announce.h"

#include <errno.h>
#include <poll.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "events.h"

static long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void await_hangup(int fd, long deadline_ms)
{
	struct pollfd wait = { .fd = fd, .events = POLLIN };
	long left_ms;

	do
		left_ms = deadline_ms - now_ms();
	while (left_ms > 0 && poll(&wait, 1, (int)left_ms) < 0 && errno == EINTR);
}

/* The tool learns our pid from the socket's credentials, and hangs up once it has attached. */
static void announce_to(const char *name, size_t length, long deadline_ms)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	socklen_t size = offsetof(struct sockaddr_un, sun_path) + 1 + length;
	int fd;

	if (length >= sizeof(address.sun_path))
		return;
	memcpy(address.sun_path + 1, name, length);
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return;
	if (!connect(fd, (struct sockaddr *)&address, size))
		await_hangup(fd, deadline_ms);
	close(fd);
}

void rdmascope_announce(void)
{
	const char *names = secure_getenv(RDMASCOPE_SOCKETS_ENV);
	long deadline_ms = now_ms() + RDMASCOPE_ANNOUNCE_MS;
	int saved_errno = errno;

	while (names && *names) {
		size_t length = strcspn(names, ",");

		announce_to(names, length, deadline_ms);
		names += length + (names[length] == ',');
	}
	errno = saved_errno;
}
