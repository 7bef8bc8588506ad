// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <unistd.h>

#include "tools/commands/commands.h"
#include "tools/commands/record.h"
#include "tools/commands/replay.h"
#include "tools/commands/top_replay.h"
#include "tools/model/names.h"
#include "tools/model/trend.h"
#include "tools/views/top/screen.h"

static struct pace pace;
static bool batch, json;
static int by;

static const struct arg flags[] = {
	PACE_FLAGS(pace, "1"),
	{ .name = "by",
	  .meta = "WHAT",
	  .type = &arg_keyword,
	  .value = &by,
	  .keywords = dimension_names,
	  .help = "list by conn, target, process, cgroup or procedure (conn)",
	  .example = "cgroup" },
	{ .name = "batch", .value = &batch, .help = "print plain text, as it does into a pipe" },
	{ .name = "json", .value = &json, .help = "print one JSON object a line, for each screen" },
	{},
};

static const struct command_line command_line = {
	.name = "rdmascope top",
	.summary = "Shows each connection as it runs, the troubled ones first. '?' lists the keys.",
	.tables = { flags, record_flags, replay_flags, period_flags, limit_flags, place_flags },
};

static void sample(struct monitor *monitor)
{
	monitor_refresh(monitor);
	trends_sample(&monitor->snapshot);
}

static void start_sampling(struct monitor *monitor)
{
	monitor_warm_up(monitor);
	sample(monitor);
	pace_start(&pace);
}

static void print_batches(struct monitor *monitor, struct top *top, struct pollfd *signals)
{
	struct page page = page_on(stdout);
	bool more = true;

	page.width = PAGE_UNLIMITED;
	page.styles = STYLES_NONE;
	start_sampling(monitor);
	while (more && !signals_take(signals, NULL)) {
		if (monitor_wait(monitor, pace.deadline_ns, signals, 1))
			continue;
		sample(monitor);
		record_report_trouble(&monitor->snapshot);
		if (json)
			top_print_json(top, stdout);
		else
			top_print_batch(top, &page);
		more = !fflush(stdout) && pace_advance(&pace);
	}
}

static void show_screen(struct monitor *monitor, struct top *top, struct pollfd *signals)
{
	struct pollfd fds[] = { *signals, { isatty(STDIN_FILENO) ? STDIN_FILENO : -1, POLLIN } };

	start_sampling(monitor);
	for (;;) {
		screen_draw(top);
		if (!monitor_wait(monitor, pace.deadline_ns, fds, ARRAY_SIZE(fds))) {
			if (!pace_advance(&pace))
				return;
			sample(monitor);
		} else if (signals_take(signals, NULL) || fds[1].revents & ~POLLIN ||
			   (fds[1].fd >= 0 && !screen_take_keys(top))) {
			return;
		}
	}
}

static int watch(struct top *top, enum top_output output)
{
	static struct monitor monitor = { .snapshot.keeps_all_breakdowns = true,
					  .port_needs = PORTS_HEALTH };
	struct pollfd signals = signals_open(0);
	bool is_recorded;

	top->live = &monitor.snapshot;
	pace.interval_ns = pace.interval_ns ? pace.interval_ns : NS_PER_S;
	command_scope.settings.tracks_tenants = command_scope.settings.limits_user_events = true;
	if (!record_start(&monitor.snapshot))
		return EXIT_FAILURE;
	monitor_open(&monitor, &command_scope);
	if (output == TOP_SCREEN && screen_open()) {
		show_screen(&monitor, top, &signals);
		screen_close();
	} else {
		print_batches(&monitor, top, &signals);
	}
	top_clear(top);
	is_recorded = record_stop(&monitor.snapshot);
	monitor_close(&monitor);
	return stdout_is_whole() && is_recorded ? EXIT_SUCCESS : EXIT_FAILURE;
}

int top_command(int argc, char **argv)
{
	enum top_output output = TOP_SCREEN;
	static struct top top;

	args_parse(&command_line, argc, argv);
	top.by = by;
	if (json || batch || !isatty(STDOUT_FILENO))
		output = json ? TOP_JSON : TOP_BATCH;
	return replay_folder() ? top_replay(replay_folder(), &top, output, pace)
			       : watch(&top, output);
}
