// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/user/finder.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "tools/base/memory.h"
#include "tools/sources/user/processes.h"
#include "tracepoints/announce.h"

#define ROUND_NS (400 * NS_PER_MS)
#define HEARTBEAT_NS (270 * NS_PER_MS)

/* We give up before the emitter does, so that the loss is counted even if it ends at once. */
#define LONGEST_WAIT_NS (RDMASCOPE_ANNOUNCE_MS * NS_PER_MS - 2 * ROUND_NS)

/* An emitter that has announced itself, and waits until we hang up. */
struct waiter {
	int fd, pid;
	uint64_t start_ns;
};

struct finder {
	pthread_t thread;
	int stop_fd, listen_fd;
	_Atomic uint64_t warm_ns;
	struct waiter *waiters;
	size_t nr_waiters;
	struct processes processes;
	struct probed_files files;
};

static void export_socket_name(const char *name, int length)
{
	const char *outer = getenv(RDMASCOPE_SOCKETS_ENV);
	char names[256];

	text_format(names, sizeof(names), "%.*s%s%s", length, name, outer ? "," : "",
		    outer ? outer : "");
	setenv(RDMASCOPE_SOCKETS_ENV, names, 1);
}

/* Binding to no name makes the kernel choose an abstract one, which leaves no file behind. */
static int listen_for_emitters(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	socklen_t size = sizeof(address);

	if (fd < 0)
		return -1;
	if (bind(fd, (struct sockaddr *)&address, sizeof(sa_family_t)) || listen(fd, SOMAXCONN) ||
	    getsockname(fd, (struct sockaddr *)&address, &size)) {
		close(fd);
		return -1;
	}
	export_socket_name(address.sun_path + 1,
			   (int)(size - offsetof(struct sockaddr_un, sun_path) - 1));
	return fd;
}

static void accept_waiter(struct finder *finder)
{
	int fd = accept4(finder->listen_fd, NULL, NULL, SOCK_CLOEXEC);
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (fd < 0)
		return;
	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size)) {
		close(fd);
		return;
	}
	*array_append(finder->waiters, finder->nr_waiters) =
		(struct waiter){ fd, peer.pid, now_ns() };
	processes_inspect(&finder->processes, peer.pid);
}

/* It may have queued for most of its time before we accepted it. */
static bool has_given_up(const struct waiter *waiter)
{
	return poll(&(struct pollfd){ waiter->fd, POLLRDHUP }, 1, 0) > 0;
}

/* Returns false if the emitter is to go on waiting. */
static bool release_waiter(struct finder *finder, const struct waiter *waiter)
{
	bool is_attached = processes_have_inspected(&finder->processes, waiter->pid);
	char name[32];

	if (!is_attached && now_ns() < waiter->start_ns + LONGEST_WAIT_NS)
		return false;
	if (!is_attached || has_given_up(waiter)) {
		text_format(name, sizeof(name), "process %d in time", waiter->pid);
		probed_files_add_failure(&finder->files, name, "its first events are not counted");
	}
	close(waiter->fd);
	return true;
}

static void release_waiters(struct finder *finder)
{
	size_t kept = 0;

	for (size_t i = 0; i < finder->nr_waiters; i++)
		if (!release_waiter(finder, &finder->waiters[i]))
			finder->waiters[kept++] = finder->waiters[i];
	finder->nr_waiters = kept;
}

/* Returns NULL if an inspection is stuck. */
static void *find(void *arg)
{
	struct finder *finder = arg;
	struct pollfd fds[] = { { finder->stop_fd, POLLIN }, { finder->listen_fd, POLLIN } };
	/* Children announce themselves. For them, the rounds only back up a cleared environment. */
	uint64_t next_round_ns = finder->listen_fd < 0 ? 0 : now_ns() + ROUND_NS;

	while (!fds[0].revents) {
		uint64_t now = now_ns();

		if (now >= next_round_ns) {
			processes_update(&finder->processes);
			probed_files_drop_unused(&finder->files);
			if (finder->warm_ns == UINT64_MAX)
				finder->warm_ns = probed_files_have_attached(&finder->files)
							  ? now_ns() + HEARTBEAT_NS
							  : 0;
			next_round_ns = now + ROUND_NS;
		}
		release_waiters(finder);
		if (poll(fds, ARRAY_SIZE(fds), (int)((next_round_ns - now) / NS_PER_MS) + 1) > 0 &&
		    fds[1].revents)
			accept_waiter(finder);
	}
	if (!processes_clear(&finder->processes))
		return NULL;
	probed_files_clear(&finder->files);
	return finder;
}

static int start_thread(struct finder *finder)
{
	pthread_attr_t attributes;
	sigset_t all;
	int err;

	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setsigmask_np(&attributes, &all);
	err = pthread_create(&finder->thread, &attributes, find, finder);
	pthread_attr_destroy(&attributes);
	return err;
}

static void finder_free(struct finder *finder)
{
	while (finder->nr_waiters)
		close(finder->waiters[--finder->nr_waiters].fd);
	free(finder->waiters);
	if (finder->stop_fd >= 0)
		close(finder->stop_fd);
	if (finder->listen_fd >= 0)
		close(finder->listen_fd);
	free(finder);
}

struct finder *finder_start(struct bpf_program *program, const struct scope *scope,
			    const char *unwanted_name)
{
	struct finder *finder = must(malloc(sizeof(*finder)));
	int err;

	*finder = (struct finder){
		.listen_fd = scope->descendants_only ? listen_for_emitters() : -1,
		.stop_fd = eventfd(0, EFD_CLOEXEC),
		.warm_ns = UINT64_MAX,
		/* The pid in an announcement is one of our own namespace. */
		.processes = { .procfs = scope->descendants_only ? "/proc" : scope->procfs,
			       .files = &finder->files },
		.files = { .program = program,
			   .unwanted_name = unwanted_name,
			   .lock = PTHREAD_MUTEX_INITIALIZER,
			   .examined = PTHREAD_COND_INITIALIZER },
	};
	if (finder->stop_fd < 0 || (scope->descendants_only && finder->listen_fd < 0))
		err = errno;
	else
		err = start_thread(finder);
	if (!err)
		return finder;
	finder_free(finder);
	errno = err;
	return NULL;
}

bool finder_is_warming_up(const struct finder *finder)
{
	return now_ns() < finder->warm_ns;
}

uint64_t finder_take_failures(struct finder *finder, char *reason, size_t size)
{
	return probed_files_take_failures(&finder->files, reason, size);
}

uint64_t finder_take_cut_short(struct finder *finder)
{
	return atomic_exchange(&finder->processes.cut_short, 0);
}

bool finder_stop(struct finder *finder)
{
	void *result;

	eventfd_write(finder->stop_fd, 1);
	if (pthread_join(finder->thread, &result) || !result)
		return false;
	finder_free(finder);
	return true;
}
