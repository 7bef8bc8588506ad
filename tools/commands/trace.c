// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <sys/param.h>

#include "tools/commands/feeds/feed.h"
#include "tools/commands/replay.h"
#include "tools/views/text/events.h"
#include "tools/views/text/filter.h"
#include "tools/views/text/notices.h"

#define MAX_PID (1 << 22)

static struct feed_options options = { .refreshes_at_end = true };
static struct page page;
static struct filter filter;
static bool json;

static const struct arg flags[] = {
	{ .name = "slower",
	  .meta = "DURATION",
	  .type = &arg_duration,
	  .value = &command_scope.settings.slower_ns,
	  .help = "also print each request that takes this long",
	  .example = "10ms" },
	{ .name = "conn",
	  .meta = "NAME",
	  .type = &arg_texts,
	  .value = &filter.conns,
	  .help = "only the connections of this name or glob; may be repeated",
	  .example = "'192.0.2.1/*'" },
	{ .name = "pid",
	  .meta = "PID",
	  .type = &arg_count,
	  .value = &filter.pid,
	  .help = "only the events of this process",
	  .example = "4711",
	  .min = 1,
	  .max = MAX_PID },
	{ .name = "cgroup",
	  .meta = "PATH",
	  .type = &arg_text,
	  .value = &filter.cgroup,
	  .help = "only those of this cgroup, and of any below it",
	  .example = "/system.slice/backup.service" },
	{ .name = "json", .value = &json, .help = "print one JSON object a line" },
	{ .name = "duration",
	  .meta = "S",
	  .type = &arg_duration,
	  .value = &options.duration_ns,
	  .help = "stop after this long",
	  .example = "30",
	  .min = NS_PER_MS },
	{},
};

static const struct command_line command_line = {
	.name = "rdmascope trace",
	.summary = "Prints error events as they happen, and slow requests if asked.",
	.tables = { flags, service_flags, replay_flags, period_flags, limit_flags, place_flags },
};

static void print_event(const struct conn *conn, const struct event *event, void *arg)
{
	const struct feed *feed = arg;

	if (!filter_has_event(&filter, conn, event) ||
	    (event->raw.cause.kind == EVENT_slow &&
	     SUM(event->raw.stage_ns) < command_scope.settings.slower_ns))
		return;
	if (json)
		event_print_json(stdout, feed->snapshot, conn, event);
	else
		event_print(&page, feed->snapshot, conn, event);
}

/* Otherwise silence would read as health. */
static void warn_of_filter(const struct page *log, const struct snapshot *snapshot)
{
	bool has_conn = !filter.conns.count;

	for_each_conn(conn, snapshot)
		has_conn |= filter_has_conn(&filter, conn);
	if (!has_conn)
		page_print(log, STYLE_warn,
			   "No connection matches --conn so far. `rdmascope top` lists their "
			   "names.\n");
	for_each_source(source, snapshot)
		if (filter_asks_for_tenant(&filter) && source->nr_conns &&
		    source->caps[RDMASCOPE_CLIENT] &&
		    !(source->caps[RDMASCOPE_CLIENT] & CAP(tenants)))
			page_print(log, STYLE_warn,
				   "%s cannot tell whose a request is, and is left out.\n",
				   source->name);
}

static void print_banner(const struct page *log, const struct feed *feed)
{
	const struct snapshot *snapshot = feed->snapshot;
	uint64_t slower_ns = command_scope.settings.slower_ns;

	notice_sources(log, snapshot);
	warn_of_filter(log, snapshot);
	page_print(log, STYLE_dim, "Tracing errors");
	if (slower_ns != UINT64_MAX)
		page_print(log, STYLE_dim, " and requests slower than %s",
			   human_duration((double)slower_ns).text);
	page_print(log, STYLE_dim, "%s. Ctrl-C ends it.",
		   feed->type->kind == FEED_OF_service ? ", by way of the service" : "");
	page_print(log, STYLE_plain, "\n");
}

/* What a live trace leaves out is said when it happens, and for a replay at the end. */
static void trace(struct feed *feed)
{
	const struct snapshot *snapshot = feed->snapshot;
	struct page log = page_on(stderr);
	uint64_t lost = 0;

	feed_start(feed, false);
	if (!feed_is_replay(feed))
		print_banner(&log, feed);
	else if (command_scope.settings.slower_ns < RECORDED_SLOW_NS)
		complain("a recording has only the requests that took %s or longer",
			 human_duration(RECORDED_SLOW_NS).text);
	while (!ferror(stdout) && feed_next(feed, NULL) == FEED_refreshed) {
		if (!feed_is_replay(feed) && snapshot_lost(snapshot) != lost)
			notice_losses(&log, snapshot);
		lost = snapshot_lost(snapshot);
	}
	if (feed_is_replay(feed)) {
		warn_of_filter(&log, snapshot);
		notice_sources(&log, snapshot);
		notice_losses(&log, snapshot);
	}
}

int trace_command(int argc, char **argv)
{
	struct feed *feed;

	args_parse(&command_line, argc, argv);
	command_scope.settings.tracks_tenants = true;
	options.keeps_all_breakdowns = filter_asks_for_tenant(&filter);
	options.listener = print_event;
	page = page_on(stdout);
	if (!replay_folder())
		setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
	feed = feed_open(&options);
	if (!feed)
		return EXIT_FAILURE;
	trace(feed);
	return feed_close(feed) && stdout_is_whole() ? EXIT_SUCCESS : EXIT_FAILURE;
}
