// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/processes/truncation.h"

#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

static _Thread_local volatile sig_atomic_t guarded;
static size_t page_size;

static void on_bus_error(int number, siginfo_t *info, void *context)
{
	char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % page_size;

	if (guarded && info->si_code == BUS_ADRERR &&
	    mmap(page, page_size, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
		    page)
		return;
	signal(number, SIG_DFL);
	raise(number);
}

void truncation_guard_begin(void)
{
	const struct sigaction action = { .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO };
	sigset_t bus;

	page_size = sysconf(_SC_PAGESIZE);
	sigaction(SIGBUS, &action, NULL);
	/* A fault that is blocked kills. */
	sigemptyset(&bus);
	sigaddset(&bus, SIGBUS);
	pthread_sigmask(SIG_UNBLOCK, &bus, NULL);
	guarded = 1;
}

void truncation_guard_end(void)
{
	guarded = 0;
}
