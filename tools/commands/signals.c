// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A write to a full pipe sleeps until somebody reads, and meanwhile the command cannot look for
 * signals. So the first request to stop starts a tick, which puts /dev/null in the place of an
 * output that keeps having no room. The kernel restarts the interrupted write, which now succeeds,
 * and the command ends in its usual order.
 *
 * Only the writing thread can be interrupted in this way, so all others must block these signals.
 */
#include "tools/commands/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <termios.h>
#include <unistd.h>

#include "tools/base/text.h"

#define TICK_S 1
#define PATIENCE_TICKS 2

enum sender { NOBODY, PROCESS, KERNEL };

static _Atomic enum sender pending[NSIG];
static atomic_bool ticking, write_failed, abandoned;
static int wake_fd, null_fd;
static struct termios terminal_modes;

/* The signals that we handle although we were started with them ignored, and how we do. */
static sigset_t ignored;
static struct sigaction our_actions[NSIG];

static void handle(int number, void (*handler)(int, siginfo_t *, void *))
{
	struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_RESTART };
	struct sigaction old;

	sigaction(number, &action, &old);
	if (old.sa_handler == SIG_IGN) {
		sigaddset(&ignored, number);
		our_actions[number] = action;
	}
}

static void abandon_if_full(int fd)
{
	static int ticks_full[STDERR_FILENO + 1];
	struct pollfd output = { fd, POLLOUT };

	ticks_full[fd] = poll(&output, 1, 0) ? 0 : ticks_full[fd] + 1;
	if (ticks_full[fd] < PATIENCE_TICKS)
		return;
	/* Curses restores the modes through this descriptor, and will no longer reach them. */
	if (fd == STDOUT_FILENO && tcgetpgrp(fd) == getpgrp())
		tcsetattr(fd, TCSANOW, &terminal_modes);
	dup2(null_fd, fd);
	abandoned = true;
	eventfd_write(wake_fd, 1);
}

static void on_tick(int number, siginfo_t *info, void *context)
{
	int saved_errno = errno;

	abandon_if_full(STDOUT_FILENO);
	abandon_if_full(STDERR_FILENO);
	alarm(TICK_S);
	errno = saved_errno;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	int saved_errno = errno;

	pending[number] = info->si_code == SI_KERNEL ? KERNEL : PROCESS;
	eventfd_write(wake_fd, 1);
	errno = saved_errno;
}

static void on_stop(int number, siginfo_t *info, void *context)
{
	on_signal(number, info, context);
	/* SIGALRM is taken only now, so that until then it is as fatal as any other. */
	if (!atomic_exchange(&ticking, true)) {
		handle(SIGALRM, on_tick);
		alarm(TICK_S);
	}
}

static void on_failed_write(int number, siginfo_t *info, void *context)
{
	write_failed = true;
}

static int opened(int fd)
{
	if (fd < 0) {
		complain("cannot wait for signals: %s", strerror(errno));
		exit(EXIT_FAILURE);
	}
	return fd;
}

void reserve_standard_descriptors(void)
{
	/* Writes still fail, and a workload still finds it closed. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/", O_RDONLY | O_CLOEXEC);
}

static void unblock_all(void)
{
	sigset_t none;

	sigemptyset(&none);
	pthread_sigmask(SIG_SETMASK, &none, NULL);
}

struct pollfd signals_open(int also)
{
	struct sigaction hangup;

	reserve_standard_descriptors();
	wake_fd = opened(eventfd(0, EFD_SEMAPHORE | EFD_NONBLOCK | EFD_CLOEXEC));
	null_fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
	tcgetattr(STDOUT_FILENO, &terminal_modes);
	handle(SIGINT, on_stop);
	handle(SIGTERM, on_stop);
	/* Under nohup it stays ignored. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		handle(SIGHUP, on_stop);
	if (also)
		handle(also, on_signal);
	unblock_all();
	return (struct pollfd){ wake_fd, POLLIN };
}

int signals_take(const struct pollfd *signals, bool *from_terminal)
{
	eventfd_t one;

	eventfd_read(signals->fd, &one);
	for (int number = 1; number < NSIG; number++) {
		enum sender sender = atomic_exchange(&pending[number], NOBODY);

		if (sender == NOBODY)
			continue;
		if (from_terminal)
			*from_terminal = sender == KERNEL;
		return number;
	}
	return 0;
}

void signals_survive(int number)
{
	handle(number, on_failed_write);
}

bool signals_abandoned_output(void)
{
	return abandoned;
}

bool signals_lost_output(void)
{
	return write_failed || abandoned;
}

/*
 * An exec keeps SIG_IGN, but turns a handler into SIG_DFL. A signal that comes in between is not
 * lost, since one that is blocked stays pending even if it is ignored.
 */
void signals_before_spawn(void)
{
	pthread_sigmask(SIG_BLOCK, &ignored, NULL);
	for (int number = 1; number < NSIG; number++)
		if (sigismember(&ignored, number) > 0)
			signal(number, SIG_IGN);
}

void signals_after_spawn(void)
{
	for (int number = 1; number < NSIG; number++)
		if (sigismember(&ignored, number) > 0)
			sigaction(number, &our_actions[number], NULL);
	unblock_all();
}
