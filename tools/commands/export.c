// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>
#include <signal.h>

#include "tools/cli/text.h"
#include "tools/commands/commands.h"
#include "tools/views/notices.h"
#include "tools/views/textfile.h"

static const char *textfile;
static bool cgroups;
static struct pace pace = { .interval_ns = 5 * NS_PER_S };

static const struct arg flags[] = {
	{ .name = "textfile",
	  .meta = "FILE",
	  .type = &arg_text,
	  .value = &textfile,
	  .help = "the file to keep; - is standard output",
	  .example = "/var/lib/prometheus/node-exporter/rdmascope.prom" },
	PACE_FLAGS(pace, "5"),
	CGROUPS_FLAG(cgroups),
	{},
};

static const struct command_line command_line = {
	.name = "rdmascope export",
	.summary = "Keeps --textfile up to date for node_exporter's textfile collector.",
	.epilogue =
		"It writes at the start, after each interval, and once more on SIGTERM or SIGINT.",
	.tables = { flags, limit_flags, place_flags },
};

/* Speaks only when the outcome differs from @last_err, and returns the new one. */
static int update(struct monitor *monitor, int last_err)
{
	int err;

	monitor_refresh(monitor);
	err = textfile_write(textfile, &monitor->snapshot);
	if (err && err != last_err)
		textfile_complain(textfile, err);
	else if (!err && last_err)
		complain("%s is being written again", textfile);
	return err;
}

static int export(struct monitor *monitor, struct pollfd *signals)
{
	struct page log = page_on(stderr);
	bool stopping = false;
	int err = 0;

	monitor_warm_up(monitor);
	notice_sources(&log, &monitor->snapshot);
	if (textfile_is_stream(textfile))
		monitor_refresh(monitor);
	else
		err = update(monitor, err);
	notice_missing_ports(&log, &monitor->snapshot.ports, &command_scope);
	pace_start(&pace);
	while (!stopping && err != -EPIPE) {
		if (!monitor_wait(monitor, pace.deadline_ns, signals, 1))
			stopping = !pace_advance(&pace);
		else if (signals_take(signals, NULL))
			stopping = true;
		else
			continue;
		err = update(monitor, err);
	}
	return err || (textfile_is_stream(textfile) && !stdout_is_whole()) ? EXIT_FAILURE
									   : EXIT_SUCCESS;
}

int export_command(int argc, char **argv)
{
	struct monitor monitor = { .port_needs = PORTS_EVERYTHING };
	struct pollfd signals;
	int err, code;

	args_parse(&command_line, argc, argv);
	if (!textfile)
		usage_error("export needs a file; for example: --textfile %s", flags[0].example);
	/* A full disk is no reason to give up, and nor is a limit on the size of files. */
	signal(SIGXFSZ, SIG_IGN);
	/* Nor is the loss of the log's reader. A stream ends with its reader, as any filter does.
	 */
	if (!textfile_is_stream(textfile))
		signal(SIGPIPE, SIG_IGN);
	err = textfile_check(textfile);
	if (err && err != -ENOSPC && err != -EDQUOT) {
		textfile_complain(textfile, err);
		return EXIT_FAILURE;
	}
	command_scope.settings.charges_tenants = monitor.snapshot.keeps_cgroup_series = cgroups;
	signals = signals_open(0);
	monitor_open(&monitor, &command_scope);
	code = export(&monitor, &signals);
	monitor_close(&monitor);
	return code;
}
