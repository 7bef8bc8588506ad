// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/base/text.h"
#include "tools/commands/commands.h"
#include "tools/commands/record.h"
#include "tools/commands/replay.h"
#include "tools/views/metrics/textfile.h"
#include "tools/views/text/journal.h"
#include "tools/views/text/notices.h"

static const char *textfile;
static bool cgroups;
static struct journal journal;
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
		"It writes at the start, after each interval, and once more on SIGTERM or SIGINT.\n"
		"It logs each incident. With --replay it writes once: the totals at the end.",
	.tables = { flags, record_flags, replay_flags, period_flags, limit_flags, place_flags },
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
	journal_update(&journal, &monitor->snapshot);
	record_report_trouble(&monitor->snapshot);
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

/* With --from, the totals begin there. */
static void start_totals(void *arg)
{
	struct replay *replay = arg;

	if (replay->has_from && replay->player.now_ns < replay->first_ns)
		snapshot_restart_totals(&replay->snapshot);
}

static int export_replay(const char *folder)
{
	struct replay replay;
	bool is_done = replay_open(&replay, folder, NULL, false);
	int err;

	replay.snapshot.shows_cgroup_series = cgroups;
	replay.player.on_gap = gap_complain;
	replay.player.on_start = start_totals;
	replay.player.arg = &replay;
	if (is_done && !replay.has_from)
		player_seek(&replay.player, player_earlier_start(&replay.player, replay.last_ns));
	while (is_done && player_next(&replay.player))
		continue;
	err = is_done && !*replay.player.error ? textfile_write(textfile, &replay.snapshot) : 0;
	if (err)
		textfile_complain(textfile, err);
	return replay_close(&replay) && is_done && !err && stdout_is_whole() ? EXIT_SUCCESS
									     : EXIT_FAILURE;
}

static int export_host(void)
{
	struct monitor monitor = { .snapshot = { .keeps_cgroup_series = cgroups,
						 .shows_cgroup_series = cgroups },
				   .port_needs = PORTS_EVERYTHING };
	struct pollfd signals = signals_open(0);
	int code;

	command_scope.settings.tracks_tenants = cgroups;
	command_scope.settings.limits_user_events = true;
	journal.page = page_on(stderr);
	if (!record_start(&monitor.snapshot))
		return EXIT_FAILURE;
	monitor_open(&monitor, &command_scope);
	code = export(&monitor, &signals);
	journal_close(&journal);
	/* The textfile is its job, and a service that was stopped has not failed. */
	record_stop(&monitor.snapshot);
	monitor_close(&monitor);
	return code;
}

/* systemd names the stream that it has connected to the journal. */
static bool logs_to_journal(void)
{
	const char *stream = getenv("JOURNAL_STREAM");
	struct stat about;

	return stream && !fstat(STDERR_FILENO, &about) &&
	       !strcmp(stream,
		       path_of("%ju:%ju", (uintmax_t)about.st_dev, (uintmax_t)about.st_ino).text);
}

/*
 * A person who has mistyped the file wants to hear that at once. But a recording and a service's
 * log must not wait for a directory that another package will bring.
 */
static bool can_start_despite(int err)
{
	if (err == -ENOENT || err == -EACCES || err == -EROFS)
		return record_is_wanted() || logs_to_journal();
	return !err || err == -ENOSPC || err == -EDQUOT;
}

int export_command(int argc, char **argv)
{
	int err;

	args_parse(&command_line, argc, argv);
	if (!textfile)
		usage_error("export needs a file; for example: --textfile %s", flags[0].example);
	if (replay_folder())
		return export_replay(replay_folder());
	/* A full disk is no reason to give up, and nor is a limit on the size of files. */
	signal(SIGXFSZ, SIG_IGN);
	/*
	 * Nor is the loss of the log's reader. A stream ends with its reader, as any filter does.
	 */
	if (!textfile_is_stream(textfile))
		signal(SIGPIPE, SIG_IGN);
	err = textfile_check(textfile);
	if (!can_start_despite(err)) {
		textfile_complain(textfile, err);
		return EXIT_FAILURE;
	}
	return export_host();
}
