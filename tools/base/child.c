// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/base/child.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <seccomp.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/base/files.h"

#if !__GLIBC_PREREQ(2, 34)
#error "glibc is too old: posix_spawn_file_actions_addclosefrom_np() needs 2.34"
#endif

#define NOBODY 65534
#define ORPHAN_LIFE_NS (3 * NS_PER_S)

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

bool await_orphaned_child(uint64_t since_ns)
{
	if (now_ns() > since_ns + ORPHAN_LIFE_NS)
		return false;
	usleep(100 * NS_PER_MS / NS_PER_US);
	return true;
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

/* A message of one byte that carries a descriptor. */
struct fd_message {
	struct msghdr header;
	struct iovec part;
	char byte;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static struct cmsghdr *fd_message_prepare(struct fd_message *message)
{
	*message = (struct fd_message){ .part = { &message->byte, 1 },
					.header = { .msg_iov = &message->part,
						    .msg_iovlen = 1,
						    .msg_control = message->control,
						    .msg_controllen = sizeof(message->control) } };
	return CMSG_FIRSTHDR(&message->header);
}

bool child_send_fd(const struct child *child, int fd)
{
	struct fd_message message;
	struct cmsghdr *control = fd_message_prepare(&message);

	*control = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof(fd)),
				     .cmsg_level = SOL_SOCKET,
				     .cmsg_type = SCM_RIGHTS };
	memcpy(CMSG_DATA(control), &fd, sizeof(fd));
	return sendmsg(child->socket, &message.header, MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

int child_receive_fd(void)
{
	struct fd_message message;
	struct cmsghdr *control = fd_message_prepare(&message);
	int fd = -1;

	if (recvmsg(STDIN_FILENO, &message.header, 0) > 0 && message.header.msg_controllen)
		memcpy(&fd, CMSG_DATA(control), sizeof(fd));
	return fd;
}

static bool allow(scmp_filter_ctx filter, const int *calls, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (seccomp_rule_add(filter, SCMP_ACT_ALLOW, calls[i], 0))
			return false;
	return true;
}

/* The service cannot change its uid. That is harmless without capabilities or a way to open a file.
 */
bool child_drop_privileges(const int *calls, size_t count)
{
	static const int basics[] = { SCMP_SYS(recvmsg),   SCMP_SYS(close),  SCMP_SYS(brk),
				      SCMP_SYS(mmap),	   SCMP_SYS(munmap), SCMP_SYS(madvise),
				      SCMP_SYS(exit_group) };
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	bool is_done = filter;

	if (!setgroups(0, NULL) && !setresgid(NOBODY, NOBODY, NOBODY))
		is_done &= !setresuid(NOBODY, NOBODY, NOBODY) || errno == EPERM || errno == EINVAL;
	return is_done && allow(filter, basics, ARRAY_SIZE(basics)) &&
	       allow(filter, calls, count) && !syscall(SYS_capset, &header, none) &&
	       !seccomp_load(filter);
}
