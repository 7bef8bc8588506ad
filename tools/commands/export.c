// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/base/text.h"
#include "tools/commands/feed.h"
#include "tools/commands/live.h"
#include "tools/commands/replay.h"
#include "tools/views/metrics/textfile.h"
#include "tools/views/text/journal.h"
#include "tools/views/text/notices.h"

static const char *textfile;
static struct journal journal;
static struct feed_options options = { .pace.interval_ns = 5 * NS_PER_S,
				       .port_needs = PORTS_EVERYTHING,
				       .refreshes_at_end = true,
				       .skips_to_end = true };

static const struct arg flags[] = {
	{ .name = "textfile",
	  .meta = "FILE",
	  .type = &arg_text,
	  .value = &textfile,
	  .help = "the file to keep; - is standard output",
	  .example = "/var/lib/prometheus/node-exporter/rdmascope.prom" },
	PACE_FLAGS(options.pace, "5"),
	CGROUPS_FLAG(options.has_cgroup_series),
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
static int update(const struct feed *feed, int last_err)
{
	int err = textfile_write(textfile, feed->snapshot);

	if (err && err != last_err)
		textfile_complain(textfile, err);
	else if (!err && last_err)
		complain("%s is being written again", textfile);
	if (feed_is_live(feed))
		journal_update(&journal, feed->snapshot);
	return err;
}

/* Says what is missing, and makes the file. A stream gets its first figures after an interval. */
static int begin_service(const struct feed *feed)
{
	int err;

	notice_sources(&journal.page, feed->snapshot);
	err = textfile_is_stream(textfile) ? 0 : update(feed, 0);
	notice_missing_ports(&journal.page, &feed->snapshot->ports, &command_scope);
	return err;
}

static int export(struct feed *feed)
{
	bool is_live = feed_is_live(feed), is_whole;
	int err;

	journal.page = page_on(stderr);
	feed_start(feed, false);
	err = is_live ? begin_service(feed) : 0;
	while (err != -EPIPE && feed_next(feed, NULL) == FEED_refreshed)
		err = update(feed, err);
	journal_close(&journal);
	/* A service's job is the textfile, so it has not failed if its recording has. */
	is_whole = feed_close(feed) || is_live;
	if (!is_whole || err)
		return EXIT_FAILURE;
	return !textfile_is_stream(textfile) || stdout_is_whole() ? EXIT_SUCCESS : EXIT_FAILURE;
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

/* Complains, and returns false, if it cannot start. */
static bool prepare_service(void)
{
	int err;

	/* A full disk is no reason to give up, and nor is a limit on the size of files. */
	signal(SIGXFSZ, SIG_IGN);
	/* Nor is the loss of the log's reader. A stream ends with its reader, like any filter. */
	if (!textfile_is_stream(textfile))
		signal(SIGPIPE, SIG_IGN);
	err = textfile_check(textfile);
	if (can_start_despite(err))
		return true;
	textfile_complain(textfile, err);
	return false;
}

int export_command(int argc, char **argv)
{
	struct feed *feed;

	args_parse(&command_line, argc, argv);
	if (!textfile)
		usage_error("export needs a file; for example: --textfile %s", flags[0].example);
	if (!replay_folder() && !prepare_service())
		return EXIT_FAILURE;
	command_scope.settings.tracks_tenants = options.has_cgroup_series;
	command_scope.settings.limits_user_events = true;
	feed = feed_open(&options, replay_folder());
	return feed ? export(feed) : EXIT_FAILURE;
}
