// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/base/text.h"
#include "tools/commands/feeds/feed.h"
#include "tools/commands/live.h"
#include "tools/commands/replay.h"
#include "tools/service/http.h"
#include "tools/service/server.h"
#include "tools/views/metrics/textfile.h"
#include "tools/views/text/journal.h"
#include "tools/views/text/notices.h"

static const char *textfile, *listen_address;
static struct http http;
static struct journal journal;
static struct feed_options options = { .pace.interval_ns = 5 * NS_PER_S,
				       .port_needs = PORTS_EVERYTHING,
				       .is_service = true,
				       .refreshes_at_end = true,
				       .skips_to_end = true };

/* The unit passes a variable, which is empty on a host that wants no textfile. */
static int parse_textfile(const struct arg *arg, const char *text)
{
	textfile = *text ? text : NULL;
	return 0;
}

static const struct arg_type arg_textfile = { parse_textfile, NULL, "a value" };

static const struct arg flags[] = {
	{ .name = "textfile",
	  .meta = "FILE",
	  .type = &arg_textfile,
	  .help = "the file to keep; - is standard output",
	  .example = "/var/lib/prometheus/node-exporter/rdmascope.prom" },
	{ .name = "listen",
	  .meta = "ADDRESS:PORT",
	  .type = &arg_listen_address,
	  .value = &listen_address,
	  .help = "serve the metrics over HTTP, at /metrics",
	  .example = ":9743" },
	{ .name = "socket",
	  .meta = "PATH",
	  .type = &arg_text,
	  .value = &options.socket,
	  .help = "answer `top`, `trace` and `status` on this unix socket",
	  .example = SERVICE_SOCKET },
	PACE_FLAGS(options.pace, "5"),
	CGROUPS_FLAG(options.has_cgroup_series),
	{},
};

static const struct command_line command_line = {
	.name = "rdmascope export",
	.summary = "The service: it exports metrics, records, and answers the other commands.",
	.epilogue =
		"It writes at the start, after each interval, and once more on SIGTERM or SIGINT.\n"
		"It logs each incident. With --replay it writes once: the totals at the end.\n"
		"After SIGUSR1 it forgets what was given up or has gone,\nand takes a slowdown for "
		"usual.",
	.tables = { flags, record_flags, replay_flags, period_flags, limit_flags, place_flags },
};

static bool writes_stream(void)
{
	return textfile && textfile_is_stream(textfile);
}

static void publish(const struct snapshot *snapshot)
{
	int fd = textfile_in_memory(snapshot);

	if (fd < 0)
		return;
	http_publish(&http, fd);
	close(fd);
}

/* Speaks only when the outcome differs from @last_err, and returns the new one. */
static int write_textfile(const struct snapshot *snapshot, int last_err)
{
	int err = textfile_write(textfile, snapshot);

	if (err && err != last_err)
		textfile_complain(textfile, err);
	else if (!err && last_err)
		complain("%s is being written again", textfile);
	return err;
}

static int update(const struct feed *feed, bool writes, int last_err)
{
	int err = writes ? write_textfile(feed->snapshot, last_err) : 0;

	if (listen_address)
		publish(feed->snapshot);
	if (!feed_is_replay(feed))
		journal_update(&journal, feed->snapshot);
	return err;
}

/* Says what is missing, and makes the file. A stream gets its first figures after an interval. */
static int begin_service(const struct feed *feed)
{
	int err;

	notice_sources(&journal.page, feed->snapshot);
	err = update(feed, textfile && !writes_stream(), 0);
	notice_missing_ports(&journal.page, &feed->snapshot->ports, &command_scope);
	sd_notify(false, "READY=1");
	return err;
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

static int export(struct feed *feed)
{
	bool is_live = !feed_is_replay(feed), is_whole;
	int err;

	journal.page = page_on(stderr);
	journal.has_priorities = logs_to_journal();
	if (feed->previous)
		journal_resume(&journal, feed->previous);
	feed_start(feed, false);
	err = is_live ? begin_service(feed) : 0;
	while (err != -EPIPE && feed_next(feed, NULL) == FEED_refreshed)
		err = update(feed, textfile, err);
	journal_close(&journal);
	/* A service that has kept its metrics has not failed if its recording has. */
	is_whole = feed_close(feed) || is_live;
	if (!is_whole || err)
		return EXIT_FAILURE;
	return !writes_stream() || stdout_is_whole() ? EXIT_SUCCESS : EXIT_FAILURE;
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
	if (!writes_stream())
		signal(SIGPIPE, SIG_IGN);
	reserve_standard_descriptors();
	err = textfile ? textfile_check(textfile) : 0;
	if (can_start_despite(err))
		return !listen_address || http_open(&http, listen_address);
	textfile_complain(textfile, err);
	return false;
}

static void check_outputs(void)
{
	if (replay_folder() && (listen_address || options.socket))
		usage_error("--replay and --%s do not go together",
			    options.socket ? "socket" : "listen");
	if (!textfile && !listen_address && !options.socket && !record_is_wanted())
		usage_error("export needs --textfile, --listen, --socket or --record; for example: "
			    "--textfile %s",
			    flags[0].example);
}

int export_command(int argc, char **argv)
{
	struct feed *feed;
	int code;

	args_parse(&command_line, argc, argv);
	check_outputs();
	if (!replay_folder() && !prepare_service())
		return EXIT_FAILURE;
	command_scope.settings.tracks_tenants = options.has_cgroup_series;
	command_scope.settings.limits_user_events = true;
	feed = replay_folder() ? replay_feed_open(&options, replay_folder())
			       : live_feed_open(&options);
	code = feed ? export(feed) : EXIT_FAILURE;
	if (listen_address)
		http_close(&http);
	return code;
}
