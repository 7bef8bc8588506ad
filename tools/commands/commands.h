/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The commands, and what they share: flags, and signals. */
#ifndef COMMANDS_COMMANDS_H
#define COMMANDS_COMMANDS_H

#include <sys/signalfd.h>

#include "tools/cli/args.h"
#include "tools/sources/monitor.h"

#define COMMANDS(X) X(run, "trace a workload, and sum up each connection")

#define DECLARE_COMMAND(name, summary) int name##_command(int argc, char **argv);
COMMANDS(DECLARE_COMMAND)

/* Filled in by the flags below. */
extern struct scope command_scope;
extern const struct arg place_flags[];
extern const struct arg limit_flags[];

void refuse_two_formats_on_stdout(bool json, const char *textfile);

/* From now on the signals that ask us to stop, and @also, come only through the descriptor. */
struct pollfd signals_open(int also);

/* Returns the signal's number, or 0 if none is pending. @info may be NULL. */
int signals_take(const struct pollfd *signals, struct signalfd_siginfo *info);

/* For the end of a command: is everything written? If not, it complains. */
bool stdout_is_whole(void);

#endif
