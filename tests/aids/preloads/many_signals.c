// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Preloaded, it sends the program a harmless signal every 10 ms. */
#include <signal.h>
#include <stddef.h>
#include <sys/time.h>

static void on_signal(int number)
{
}

__attribute__((constructor)) static void start_timer(void)
{
	const struct itimerval timer = { .it_interval.tv_usec = 10000, .it_value.tv_usec = 10000 };

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_RESTART },
		  NULL);
	setitimer(ITIMER_REAL, &timer, NULL);
}
