// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/base/child.h"

#include <spawn.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/base/files.h"

static char *environment[2];

/*
 * This is all that a child needs. It is copied early, since `run` changes the environment while
 * threads run.
 */
__attribute__((constructor)) static void copy_library_path(void)
{
	const char *path = getenv("LD_LIBRARY_PATH");
	static struct path setting;

	setting = path_of("LD_LIBRARY_PATH=%s", path ? path : "");
	environment[0] = path ? setting.text : NULL;
}

bool child_start(struct child *child, char *const *argv)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return false;
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
	posix_spawn_file_actions_addclosefrom_np(&actions, STDIN_FILENO + 1);
	if (posix_spawn(&child->pid, "/proc/self/exe", &actions, &attributes, argv, environment))
		child->pid = 0;
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	close(ends[1]);
	child->socket = ends[0];
	if (!child->pid)
		close(ends[0]);
	return child->pid;
}

static uint64_t ns_of(struct timeval time)
{
	return time.tv_sec * NS_PER_S + time.tv_usec * NS_PER_US;
}

uint64_t child_stop(struct child *child)
{
	struct rusage usage = {};

	if (!child->pid)
		return 0;
	close(child->socket);
	wait4(child->pid, NULL, 0, &usage);
	child->pid = 0;
	return ns_of(usage.ru_utime) + ns_of(usage.ru_stime);
}
