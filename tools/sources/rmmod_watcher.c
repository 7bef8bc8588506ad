// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/rmmod_watcher.h"

#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fanotify.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/base/text.h"

#define PATIENCE_MS 30000

/* Anybody can open those files, as often as they like. */
#define EVENTS_AT_ONCE 16
#define REST_US 4000

static bool is_root_unloading(pid_t pid)
{
	char comm[16] = "";
	struct stat about;

	file_read_line(path_of("/proc/%d/comm", pid).text, comm, sizeof(comm));
	return (!strcmp(comm, "rmmod") || !strcmp(comm, "modprobe")) &&
	       !stat(path_of("/proc/%d", pid).text, &about) && !about.st_uid;
}

/* A tool that does not answer is stopped or stuck, and would make each attempt wait in vain. */
static void await_tool(const struct fanotify_event_metadata *event)
{
	struct unload_attempt attempt = { .pid = event->pid };
	char path[PATH_MAX] = "", answer;

	if (readlink(path_of("/proc/self/fd/%d", event->fd).text, path, sizeof(path) - 1) <= 0)
		return;
	text_copy(attempt.module, sizeof(attempt.module), basename(dirname(path)));
	send(STDIN_FILENO, &attempt, sizeof(attempt), MSG_NOSIGNAL);
	if (poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, PATIENCE_MS) <= 0 ||
	    recv(STDIN_FILENO, &answer, 1, 0) <= 0)
		_exit(EXIT_SUCCESS);
}

static void answer_events(int watch)
{
	struct fanotify_event_metadata events[EVENTS_AT_ONCE], *event = events;
	ssize_t size = read(watch, events, sizeof(events));

	for (; FAN_EVENT_OK(event, size); event = FAN_EVENT_NEXT(event, size)) {
		const struct fanotify_response response = { event->fd, FAN_ALLOW };

		if (is_root_unloading(event->pid))
			await_tool(event);
		if (write(watch, &response, sizeof(response)) < 0)
			_exit(EXIT_FAILURE);
		close(event->fd);
	}
}

void rmmod_watcher_main(char **paths)
{
	int watch = fanotify_init(FAN_CLASS_CONTENT | FAN_NONBLOCK, O_RDONLY);
	struct pollfd fds[] = { { STDIN_FILENO, POLLIN }, { watch, POLLIN } };

	prctl(PR_SET_NAME, RMMOD_WATCHER_NAME);
	/* A module that is built in has no such file. */
	for (; *paths; paths++)
		if (fanotify_mark(watch, FAN_MARK_ADD, FAN_OPEN_PERM, AT_FDCWD, *paths) &&
		    !access(*paths, F_OK))
			_exit(EXIT_FAILURE);
	/* An attempt without a pid says that the watch has begun. */
	send(STDIN_FILENO, &(struct unload_attempt){}, sizeof(struct unload_attempt), MSG_NOSIGNAL);
	while (poll(fds, ARRAY_SIZE(fds), -1) > 0 && !fds[0].revents) {
		answer_events(watch);
		usleep(REST_US);
	}
	_exit(EXIT_SUCCESS);
}
