// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <signal.h>

#include "tools/load/load.h"

static atomic_bool interrupted;

static void interrupt(int signal)
{
	atomic_store(&interrupted, true);
}

int main(int argc, char **argv)
{
	const struct sigaction action = { .sa_handler = interrupt, .sa_flags = SA_RESTART };
	struct load_options options;

	load_options_parse(&options, argc, argv);
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	/* Nor may a closed pipe or terminal leave a scratch file behind. Under nohup, go on. */
	sigaction(SIGPIPE, &action, NULL);
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
		sigaction(SIGHUP, &action, NULL);
	if (options.mode == MODE_LISTEN)
		return load_serve(&options, &interrupted);
	return load_run(&options, &interrupted);
}
