// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>
#include <fcntl.h>
#include <locale.h>

#include "tools/commands/commands.h"
#include "tools/commands/histories.h"
#include "tools/commands/replay.h"
#include "tools/diagnosis/fleet/join.h"
#include "tools/views/report/report.h"

#define UNITS_FOLDER "/var/lib/rdmascope"

static const char *html, *against;
static bool redacts, prints_json;

static const struct arg flags[] = {
	{ .name = "html",
	  .meta = "FILE",
	  .type = &arg_text,
	  .value = &html,
	  .help = "write one page with charts; - is standard output",
	  .example = "report.html" },
	{ .name = "json", .value = &prints_json, .help = "print one JSON object" },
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
	.summary = "Lists the incidents in the recordings of any number of hosts, each with its "
		   "suspect and its victims.",
	.epilogue = "Without a folder it reads the service's, " UNITS_FOLDER ".\n"
		    "What several hosts saw of one fault becomes one incident.",
	.tables = { flags, period_flags },
};

static void check_flags(size_t nr_folders)
{
	if (against && nr_folders > 1)
		usage_error("--against compares two recordings; give one folder beside it");
	if (prints_json && (against || html))
		usage_error("--json and --%s do not go together", html ? "html" : "against");
}

static void write_document(const struct document_format *format, const struct page *page,
			   const struct fleet *fleet, const struct fleet *other)
{
	struct document document = { format, page };

	if (against)
		report_write_comparison(&document, fleet, other);
	else
		report_write(&document, fleet);
}

/* It names files, as the recording does, so it is private too. The page is UTF-8 in any locale. */
static bool write_html(const struct fleet *fleet, const struct fleet *other)
{
	int fd = strcmp(html, "-") ? open(html, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)
				   : fcntl(fileno(stdout), F_DUPFD_CLOEXEC, 0);
	FILE *out = fd < 0 ? NULL : fdopen(fd, "w");
	bool is_written = out;

	if (out) {
		html_begin(out);
		write_document(&document_as_html, &(struct page){ out }, fleet, other);
		html_end(out);
		is_written = !ferror(out);
		is_written &= !fclose(out);
	}
	if (!is_written)
		complain("cannot write %s: %s", html, strerror(errno));
	return is_written;
}

static bool write_report(const struct page *page, struct fleet *fleet, struct fleet *other)
{
	fleet_join(fleet);
	if (against)
		fleet_join(other);
	if (html)
		return write_html(fleet, other);
	if (prints_json)
		report_print_json(stdout, fleet);
	else
		write_document(&document_as_text, page, fleet, other);
	return stdout_is_whole();
}

int report_command(int argc, char **argv)
{
	struct page page = page_on(stdout);
	size_t count = args_parse_operands(&command_line, argc, argv);
	char *const *folders = count ? argv + 1 : (char *[]){ UNITS_FOLDER };
	struct redactor aliases = {}, *redactor = redacts ? &aliases : NULL;
	struct fleet fleet = {}, other = {};
	bool is_done;

	check_flags(count);
	setlocale(LC_CTYPE, "C.UTF-8");
	is_done = histories_read(&fleet, folders, count ?: 1, redactor, false) &&
		  (!against ||
		   histories_read(&other, (char *[]){ (char *)against }, 1, redactor, true)) &&
		  write_report(&page, &fleet, &other);
	fleet_clear(&fleet);
	fleet_clear(&other);
	redactor_clear(&aliases);
	return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
