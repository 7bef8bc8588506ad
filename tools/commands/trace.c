// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <sys/param.h>

#include "tools/commands/commands.h"
#include "tools/views/events.h"
#include "tools/views/notices.h"

#define LOSS_NOTICE_NS NS_PER_S

static uint64_t duration_ns;
static bool json;

static const struct arg flags[] = {
	{ .name = "slower",
	  .meta = "DURATION",
	  .type = &arg_duration,
	  .value = &command_scope.settings.slower_ns,
	  .help = "also print each request that takes this long",
	  .example = "10ms" },
	{ .name = "json", .value = &json, .help = "print one JSON object a line" },
	{ .name = "duration",
	  .meta = "S",
	  .type = &arg_duration,
	  .value = &duration_ns,
	  .help = "stop after this long",
	  .example = "30",
	  .min = NS_PER_MS },
	{},
};

static const struct command_line command_line = {
	.name = "rdmascope trace",
	.summary = "Prints error events as they happen, and slow requests if asked.",
	.tables = { flags, limit_flags, place_flags },
};

struct output {
	struct page page;
	const struct snapshot *snapshot;
};

static void print_event(const struct row *row, const struct event *event, void *arg)
{
	const struct output *output = arg;

	if (json)
		event_print_json(stdout, output->snapshot, row, event);
	else
		event_print(&output->page, output->snapshot, row, event);
}

static void print_banner(const struct page *log, const struct snapshot *snapshot)
{
	uint64_t slower_ns = command_scope.settings.slower_ns;

	notice_sources(log, snapshot);
	page_print(log, STYLE_dim, "Tracing errors");
	if (slower_ns != UINT64_MAX)
		page_print(log, STYLE_dim, " and requests slower than %s",
			   human_duration((double)slower_ns).text);
	page_print(log, STYLE_dim, ". Ctrl-C ends it.");
	page_print(log, STYLE_plain, "\n");
}

static void trace(struct monitor *monitor, struct pollfd *signals)
{
	uint64_t end_ns = duration_ns ? now_ns() + duration_ns : UINT64_MAX, lost = 0;
	const struct snapshot *snapshot = &monitor->snapshot;
	struct page log = page_on(stderr);
	bool stopping = false;

	monitor_warm_up(monitor);
	print_banner(&log, snapshot);
	while (!stopping) {
		monitor_wait(monitor, MIN(end_ns, now_ns() + LOSS_NOTICE_NS), signals, 1);
		stopping = signals_take(signals, NULL) || now_ns() >= end_ns || ferror(stdout);
		if (stopping)
			monitor_finish(monitor);
		if (snapshot_lost(snapshot) != lost)
			notice_losses(&log, snapshot);
		lost = snapshot_lost(snapshot);
	}
}

int trace_command(int argc, char **argv)
{
	struct output output = { page_on(stdout) };
	struct monitor monitor = { .snapshot = { .listener = print_event,
						 .listener_arg = &output } };
	struct pollfd signals;
	bool tracing;

	args_parse(&command_line, argc, argv);
	output.snapshot = &monitor.snapshot;
	setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
	signals = signals_open(0);
	monitor_open(&monitor, &command_scope);
	tracing = monitor_is_tracing(&monitor);
	if (tracing)
		trace(&monitor, &signals);
	monitor_close(&monitor);
	return tracing && stdout_is_whole() ? EXIT_SUCCESS : EXIT_FAILURE;
}
