// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>
#include <fcntl.h>
#include <locale.h>

#include "tools/base/memory.h"
#include "tools/commands/commands.h"
#include "tools/commands/replay.h"
#include "tools/views/report/report.h"

#define UNITS_FOLDER "/var/lib/rdmascope"

static const char *html, *against;
static bool redacts;

static const struct arg flags[] = {
	{ .name = "html",
	  .meta = "FILE",
	  .type = &arg_text,
	  .value = &html,
	  .help = "write one page with charts; - is standard output",
	  .example = "report.html" },
	{ .name = "against",
	  .meta = "DIR",
	  .type = &arg_text,
	  .value = &against,
	  .help = "compare with that recording, from before or after a change",
	  .example = "before" },
	{ .name = "redact",
	  .value = &redacts,
	  .help = "replace addresses and names, each always by the same word" },
	{},
};

static const struct command_line command_line = {
	.name = "rdmascope report",
	.operands = "[DIR...]",
	.summary = "Tells each incident of a recording: its first cause, its blame, and whom it "
		   "affected.",
	.epilogue = "Without a folder it reads the service's, " UNITS_FOLDER ".\n"
		    "Given a client's and a server's, it joins what the two saw.",
	.tables = { flags, period_flags },
};

static void parse_folders(struct text_list *folders, int argc, char **argv)
{
	args_parse_operands(&command_line, argc, argv, folders);
	if (!folders->count)
		folders->items[folders->count++] = UNITS_FOLDER;
	if (against && folders->count > 1)
		usage_error("--against compares two recordings; give one folder beside it");
}

static void on_gap(const struct gap *gap, void *report)
{
	report_add_gap(report, gap->from_ns, gap->to_ns, gap->why);
}

static bool read_report(struct report *report, struct replay *replay)
{
	struct player *player = &replay->player;
	struct gap gap;

	*report = (struct report){ .first_ns = replay->first_ns,
				   .last_ns = replay->last_ns,
				   .snapshot = &replay->snapshot,
				   .host = &player->decoder.host,
				   .is_redacted = redacts };
	player->on_event = report_add_event;
	player->on_gap = on_gap;
	player->on_start = report_start;
	player->arg = report;
	while (player_next(player))
		report_add_refresh(report);
	report->ends_early = player_ends_early(player, &gap);
	if (report->ends_early)
		on_gap(&gap, report);
	report_finish(report);
	return !*player->error;
}

/* It names files, as the recording does, so it is private too. The page is UTF-8 in any locale. */
static bool write_html(const struct report *reports, size_t count)
{
	int fd = strcmp(html, "-") ? open(html, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)
				   : fcntl(fileno(stdout), F_DUPFD_CLOEXEC, 0);
	FILE *out = fd < 0 ? NULL : fdopen(fd, "w");
	bool is_written = out;

	if (out) {
		report_write_html(out, reports, count, against ? &reports[count] : NULL);
		is_written = !ferror(out);
		is_written &= !fclose(out);
	}
	if (!is_written)
		complain("cannot write %s: %s", html, strerror(errno));
	return is_written;
}

static bool print_reports(struct report *reports, size_t count, const struct page *page)
{
	reports_join(reports, count);
	if (html)
		return write_html(reports, count);
	if (against)
		report_print_comparison(page, &reports[0], &reports[1]);
	else
		report_print(page, reports, count);
	return stdout_is_whole();
}

int report_command(int argc, char **argv)
{
	struct page page = page_on(stdout);
	struct text_list folders = {};
	struct redactor redactor = {};
	struct replay *replays;
	struct report *reports;
	size_t all, opened = 0;
	bool is_done = true;

	parse_folders(&folders, argc, argv);
	setlocale(LC_CTYPE, "C.UTF-8");
	all = folders.count + (against != NULL);
	replays = must(calloc(all, sizeof(*replays)));
	reports = must(calloc(all, sizeof(*reports)));
	for (; is_done && opened < all; opened++)
		is_done = replay_open(&replays[opened],
				      opened < folders.count ? folders.items[opened] : against,
				      redacts ? &redactor : NULL, opened == folders.count);
	for (size_t i = 0; is_done && i < all; i++)
		is_done = read_report(&reports[i], &replays[i]);
	is_done = is_done && print_reports(reports, folders.count, &page);
	while (opened--) {
		replay_close(&replays[opened]);
		report_clear(&reports[opened]);
	}
	redactor_clear(&redactor);
	free(replays);
	free(reports);
	return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
