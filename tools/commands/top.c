// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <unistd.h>

#include "tools/commands/feeds/feed.h"
#include "tools/commands/live.h"
#include "tools/commands/replay.h"
#include "tools/model/input/names.h"
#include "tools/views/top/screen.h"

static struct feed_options options = { .port_needs = PORTS_HEALTH,
				       .has_trends = true,
				       .keeps_all_breakdowns = true };
static bool batch, json;
static int by;

static const struct arg flags[] = {
	PACE_FLAGS(options.pace, "1"),
	{ .name = "by",
	  .meta = "WHAT",
	  .type = &arg_keyword,
	  .value = &by,
	  .keywords = dimension_names,
	  .help = "list by conn, target, process, cgroup, procedure or user (conn)",
	  .example = "cgroup" },
	{ .name = "batch", .value = &batch, .help = "print plain text, as it does into a pipe" },
	{ .name = "json", .value = &json, .help = "print one JSON object a line, for each screen" },
	{},
};

static const struct command_line command_line = {
	.name = "rdmascope top",
	.summary = "Shows each connection as it runs, the troubled ones first. '?' lists the keys.",
	.tables = { flags, service_flags, record_flags, replay_flags, period_flags, limit_flags,
		    place_flags },
};

static void print_batches(struct feed *feed, struct top *top)
{
	struct page page = page_on(stdout);

	page.width = PAGE_UNLIMITED;
	page.styles = STYLES_NONE;
	feed_start(feed, false);
	while (!fflush(stdout) && !ferror(stdout) && feed_next(feed, NULL) == FEED_refreshed) {
		if (json)
			top_print_json(top, stdout);
		else
			top_print_batch(top, &page);
	}
}

/* Returns false to quit. */
static bool obey_keys(struct feed *feed, struct top *top, const struct pollfd *keys)
{
	if (keys->revents & ~POLLIN || (keys->fd >= 0 && !screen_read_keys(top)))
		return false;
	for (; top->moves; top->moves += top->moves > 0 ? -1 : 1)
		feed->type->move(feed, top->move, top->moves > 0);
	return true;
}

static void show_screen(struct feed *feed, struct top *top)
{
	struct pollfd keys = { .fd = isatty(STDIN_FILENO) ? STDIN_FILENO : -1 };
	enum feed_step step;

	feed_start(feed, true);
	do {
		top->live = feed->snapshot;
		top->timeline = feed->timeline;
		screen_draw(top);
		step = feed_next(feed, &keys);
	} while (step == FEED_refreshed || (step == FEED_woken && obey_keys(feed, top, &keys)));
}

int top_command(int argc, char **argv)
{
	static struct top top;
	struct feed *feed;

	args_parse(&command_line, argc, argv);
	command_scope.settings.tracks_tenants = command_scope.settings.limits_user_events = true;
	feed = feed_open(&options);
	if (!feed)
		return EXIT_FAILURE;
	top.live = feed->snapshot;
	top.timeline = feed->timeline;
	top.feed = feed->type->kind;
	top.by = by;
	if (!json && !batch && isatty(STDOUT_FILENO) && screen_open()) {
		show_screen(feed, &top);
		screen_close();
	} else {
		print_batches(feed, &top);
	}
	top_clear(&top);
	return feed_close(feed) && stdout_is_whole() ? EXIT_SUCCESS : EXIT_FAILURE;
}
