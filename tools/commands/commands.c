// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/commands/commands.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/cli/text.h"
#include "tools/views/textfile.h"

struct scope command_scope = {
	.sysfs = "/sys",
	.procfs = "/proc",
	.settings = { .error_burst = 10,
		      .error_interval_ns = 5 * NS_PER_S,
		      .slower_ns = UINT64_MAX },
};

static int parse_directory(const struct arg *arg, const char *text)
{
	struct stat about;

	if (stat(text, &about) || !S_ISDIR(about.st_mode))
		return -EINVAL;
	return arg_text.parse(arg, text);
}

static const struct arg_type arg_directory = { parse_directory, NULL, "a directory that exists" };

const struct arg place_flags[] = {
	{ "device", "GLOB", &arg_text, &command_scope.device_glob,
	  "only the RDMA devices whose names match", "'mlx5_*'" },
	{ "sysfs", "DIR", &arg_directory, &command_scope.sysfs, "read DIR in place of /sys",
	  "/sys" },
	{ "procfs", "DIR", &arg_directory, &command_scope.procfs, "read DIR in place of /proc",
	  "/proc" },
	{},
};

const struct arg limit_flags[] = {
	{ "error-burst", "N", &arg_count, &command_scope.settings.error_burst,
	  "report N errors a window, per connection and kind (10)", "10" },
	{ "error-interval", "S", &arg_duration, &command_scope.settings.error_interval_ns,
	  "the length of that window; 0 reports every error (5)", "5s" },
	{},
};

void pace_start(struct pace *pace)
{
	pace->deadline_ns = now_ns() + pace->interval_ns;
}

bool pace_advance(struct pace *pace)
{
	pace->deadline_ns += pace->interval_ns;
	/* After a suspension, do not make up for what was missed. */
	if (pace->deadline_ns < now_ns())
		pace_start(pace);
	return !pace->count || --pace->count;
}

void refuse_two_formats_on_stdout(bool json, const char *textfile)
{
	if (json && textfile && textfile_is_stdout(textfile))
		usage_error("--json and --textfile - both want standard output; give --textfile a "
			    "file");
}

struct pollfd signals_open(int also)
{
	struct pollfd signals = { .events = POLLIN };
	struct sigaction hangup;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	/* A blocked signal is delivered even if it is ignored, and that would defeat nohup. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);
	if (also)
		sigaddset(&set, also);
	sigprocmask(SIG_BLOCK, &set, NULL);
	signals.fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	if (signals.fd < 0) {
		complain("cannot wait for signals: %s", strerror(errno));
		exit(EXIT_FAILURE);
	}
	return signals;
}

int signals_take(const struct pollfd *signals, struct signalfd_siginfo *info)
{
	struct signalfd_siginfo unwanted;

	info = info ? info : &unwanted;
	return read(signals->fd, info, sizeof(*info)) == sizeof(*info) ? (int)info->ssi_signo : 0;
}

bool stdout_is_whole(void)
{
	if (!fflush(stdout) && !ferror(stdout))
		return true;
	complain("cannot write to standard output: %s", strerror(errno));
	return false;
}
