// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/base/units.h"
#include "tools/commands/commands.h"
#include "tools/commands/verify.h"
#include "tools/loader/prerequisites.h"
#include "tools/views/text/notices.h"

#define VERIFY_NS (60 * NS_PER_S)

static bool verify;
static uint64_t duration_ns;

static const struct arg flags[] = {
	{ .name = "verify",
	  .value = &verify,
	  .help = "compare the totals with the kernel's and the adapters' counters" },
	{ .name = "duration",
	  .meta = "S",
	  .type = &arg_duration,
	  .value = &duration_ns,
	  .help = "seconds for which --verify watches (60)",
	  .example = "10",
	  .min = 100 * NS_PER_MS },
	{},
};

static const struct command_line command_line = {
	.name = "rdmascope check",
	.summary = "Starts each source, and says what can be traced here, and why not.",
	.epilogue =
		"It exits with 1 if a source fails. One that has nothing to trace is no failure.\n"
		"--verify watches the host's own traffic, and makes none. It exits with 1 if a "
		"total\n"
		"disagrees. Its output has no private names, so you can paste it into a bug "
		"report.",
	.tables = { flags, limit_flags, place_flags },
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

static void print_devices(const struct page *page, const struct ports *ports)
{
	page_print(page, STYLE_bold, verify ? "\nVersions\n" : "\nDevices\n");
	if (verify)
		verify_print_versions(page);
	else
		notice_devices(page, ports);
}

static bool print_comparison(const struct page *page, struct live *live)
{
	duration_ns = duration_ns ? duration_ns : VERIFY_NS;
	page_print(page, STYLE_bold, "\nTotals of this host's own traffic, over %s\n",
		   human_duration((double)duration_ns).text);
	fflush(stdout);
	return verify_totals(page, live, duration_ns);
}

int check_command(int argc, char **argv)
{
	struct page page = page_on(stdout);
	struct live live = { .monitor.port_needs = PORTS_STATE };
	bool failed = false;

	args_parse(&command_line, argc, argv);
	if (duration_ns && !verify)
		usage_error("--duration is for --verify");
	live.snapshot.keeps_closed_conns = verify;
	print_prerequisites(&page);
	live_open(&live);
	monitor_warm_up(&live.monitor);
	monitor_refresh(&live.monitor);
	print_devices(&page, &live.snapshot.ports);
	page_print(&page, STYLE_bold, "\nSources\n");
	notice_each_source(&page, &live.snapshot);
	if (verify)
		failed = !print_comparison(&page, &live);
	else
		notice_warnings(&page, &live.snapshot);
	notice_losses(&page, &live.snapshot);
	for_each_source(source, &live.snapshot)
		failed |= source->state == SOURCE_FAILED;
	live_close(&live);
	return stdout_is_whole() && !failed ? EXIT_SUCCESS : EXIT_FAILURE;
}
