// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A report as one page. It has no script, and its policy lets it fetch nothing. */
#include "tools/views/report/report.h"

static const char head[] =
	"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
	"'unsafe-inline'\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<title>rdmascope report</title>\n<style>\n"
	"body { font: 15px system-ui, sans-serif; max-width: 68rem; margin: 2rem auto; padding: 0 "
	"1rem; color: #1c2430; background: #fff }\n"
	"pre { font: 13px/1.5 ui-monospace, monospace; white-space: pre-wrap; overflow-wrap: "
	"anywhere; margin: 1rem 0 }\n"
	"pre[id] { border-left: 3px solid #c9ced6; padding-left: .8rem }\n"
	"pre:target { border-color: #c62828; background: #fdf3f3 }\n"
	".line { display: block; padding-left: 15ch; text-indent: -15ch }\n"
	".bold { font-weight: 700 } .dim { color: #667085 } .bad { color: #c62828; font-weight: "
	"600 }\n"
	".warn { color: #9a6700 } .good { color: #1a7f37 }\n"
	"svg { display: block; width: 100%; font-size: 12px } svg text { fill: #667085 }\n"
	"svg .title { fill: #1c2430; font-weight: 600 } .grid { stroke: #e4e7ec }\n"
	".incident { fill: #c62828; opacity: .12 } .gap { fill: #667085; opacity: .18 }\n"
	"svg a text { fill: #c62828; font-weight: 600 }\n"
	".series { fill: none; stroke-width: 1.5; stroke-linejoin: round; stroke-linecap: round }\n"
	".legend { list-style: none; padding: 0; display: flex; flex-wrap: wrap; gap: .2rem "
	"1.4rem; font-size: 13px; overflow-wrap: anywhere }\n"
	"</style>\n<h1>rdmascope report</h1>\n";

/* A block is the text of a terminal's report, with its styles. */
static const struct page marked = { .width = PAGE_UNLIMITED,
				    .unicode = true,
				    .styles = STYLES_MARKED };

static void block_close(struct draft *block, FILE *out, const char *attributes)
{
	fprintf(out, "<pre%s>", attributes);
	for (char *rest = draft_close(block), *line; (line = strsep(&rest, "\n")) && rest;) {
		fputs("<span class=\"line\">", out);
		html_put_text(out, line);
		fputs("\n</span>", out);
	}
	fputs("</pre>\n", out);
	free(block->text);
}

static void write_entries(FILE *out, const struct report *report, size_t report_number)
{
	size_t number = 0;
	struct draft block;

	fputs("<h2>What happened on ", out);
	html_put_text(out, report->host->name);
	fputs("</h2>\n", out);
	for (size_t i = 0; i < report->nr_entries; i++) {
		struct text_buf anchor = {};

		number += report->entries[i]->subject != NULL;
		APPEND(anchor, " id=\"" ENTRY_ANCHOR "\"", report_number, i);
		report_print_entry(draft_open(&block, &marked), report->entries[i], number);
		block_close(&block, out, anchor.text);
	}
	report_print_host(draft_open(&block, &marked), report);
	block_close(&block, out, "");
}

void report_write_html(FILE *out, const struct report *reports, size_t count,
		       const struct report *against)
{
	struct draft block;

	fputs(head, out);
	for (size_t i = 0; i < count; i++) {
		if (against)
			report_print_comparison(draft_open(&block, &marked), &reports[i], against);
		else
			report_print_heading(draft_open(&block, &marked), &reports[i]);
		block_close(&block, out, "");
	}
	report_write_charts(out, reports, count);
	for (size_t i = 0; i < count; i++)
		write_entries(out, &reports[i], i);
	fputs("</html>\n", out);
}
