// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <sys/param.h>

#include "tools/commands/commands.h"
#include "tools/commands/replay.h"
#include "tools/views/text/events.h"
#include "tools/views/text/filter.h"
#include "tools/views/text/notices.h"

#define LOSS_NOTICE_NS NS_PER_S
#define MAX_PID (1 << 22)

static uint64_t duration_ns;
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
	  .value = &duration_ns,
	  .help = "stop after this long",
	  .example = "30",
	  .min = NS_PER_MS },
	{},
};

static const struct command_line command_line = {
	.name = "rdmascope trace",
	.summary = "Prints error events as they happen, and slow requests if asked.",
	.tables = { flags, replay_flags, period_flags, limit_flags, place_flags },
};

struct output {
	struct page page;
	const struct snapshot *snapshot;
};

static void print_event(const struct conn *conn, const struct event *event, void *arg)
{
	const struct output *output = arg;

	if (!filter_has_event(&filter, conn, event) ||
	    (event->raw.cause.kind == EVENT_slow &&
	     SUM(event->raw.stage_ns) < command_scope.settings.slower_ns))
		return;
	if (json)
		event_print_json(stdout, output->snapshot, conn, event);
	else
		event_print(&output->page, output->snapshot, conn, event);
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

static void print_banner(const struct page *log, const struct snapshot *snapshot)
{
	uint64_t slower_ns = command_scope.settings.slower_ns;

	notice_sources(log, snapshot);
	warn_of_filter(log, snapshot);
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

static int trace_replay(const char *folder)
{
	struct page log = page_on(stderr);
	struct replay replay;
	struct output output = { page_on(stdout), &replay.snapshot };
	bool is_open = replay_open(&replay, folder, NULL, false);

	if (is_open && command_scope.settings.slower_ns < RECORDED_SLOW_NS)
		complain("a recording has only the requests that took %s or longer",
			 human_duration(RECORDED_SLOW_NS).text);
	if (duration_ns)
		replay.player.to_ns = MIN(replay.player.to_ns, replay.first_ns + duration_ns);
	replay.player.on_event = print_event;
	replay.player.on_gap = gap_complain;
	replay.player.arg = &output;
	while (is_open && !ferror(stdout) && player_next(&replay.player))
		continue;
	if (is_open) {
		warn_of_filter(&log, &replay.snapshot);
		notice_sources(&log, &replay.snapshot);
		notice_losses(&log, &replay.snapshot);
	}
	return replay_close(&replay) && is_open && stdout_is_whole() ? EXIT_SUCCESS : EXIT_FAILURE;
}

int trace_command(int argc, char **argv)
{
	struct output output = { page_on(stdout) };
	struct monitor monitor = { .snapshot = { .listener = print_event,
						 .listener_arg = &output } };
	struct pollfd signals;
	bool tracing;

	args_parse(&command_line, argc, argv);
	if (replay_folder())
		return trace_replay(replay_folder());
	output.snapshot = &monitor.snapshot;
	command_scope.settings.tracks_tenants = true;
	monitor.snapshot.keeps_all_breakdowns = filter_asks_for_tenant(&filter);
	setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
	signals = signals_open(0);
	monitor_open(&monitor, &command_scope);
	tracing = monitor_is_tracing(&monitor);
	if (tracing)
		trace(&monitor, &signals);
	monitor_close(&monitor);
	return tracing && stdout_is_whole() ? EXIT_SUCCESS : EXIT_FAILURE;
}
