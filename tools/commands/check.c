// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/commands/commands.h"
#include "tools/commands/live.h"
#include "tools/loader/prerequisites.h"
#include "tools/views/text/notices.h"

static const struct command_line command_line = {
	.name = "rdmascope check",
	.summary = "Starts each source, and says what can be traced here, and why not.",
	.epilogue =
		"It exits with 1 if a source fails. One that has nothing to trace is no failure.",
	.tables = { limit_flags, place_flags },
};

static void print_prerequisites(const struct page *page)
{
	page_print(page, STYLE_bold, "Prerequisites\n");
	for (const struct prerequisite *it = prerequisites; it < prerequisites + NR_PREREQUISITES;
	     it++) {
		enum answer answer = it->test();

		if (answer == MET)
			notice_outcome(page, OUTCOME_ok, it->name, it->purpose, "");
		else if (answer == UNMET)
			notice_outcome(page, OUTCOME_failed, it->name, it->reason, it->hint);
		else
			notice_outcome(page, OUTCOME_unknown, it->name, "only root can test it",
				       "");
	}
}

int check_command(int argc, char **argv)
{
	struct page page = page_on(stdout);
	struct live live = { .monitor.port_needs = PORTS_STATE };
	bool failed = false;

	args_parse(&command_line, argc, argv);
	print_prerequisites(&page);
	live_open(&live);
	monitor_warm_up(&live.monitor);
	monitor_refresh(&live.monitor);
	page_print(&page, STYLE_bold, "\nDevices\n");
	notice_devices(&page, &live.snapshot.ports);
	page_print(&page, STYLE_bold, "\nSources\n");
	notice_each_source(&page, &live.snapshot);
	notice_losses(&page, &live.snapshot);
	for_each_source(source, &live.snapshot)
		failed |= source->state == SOURCE_FAILED;
	live_close(&live);
	return stdout_is_whole() && !failed ? EXIT_SUCCESS : EXIT_FAILURE;
}
