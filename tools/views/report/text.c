// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A report in words. */
#include <inttypes.h>
#include <sys/param.h>

#include "tools/cli/times.h"
#include "tools/model/input/names.h"
#include "tools/views/report/report.h"

#define MOST_AFFECTED 5

static void print_field(const struct page *page, const char *label, const char *text)
{
	if (!text || !*text)
		return;
	page_print(page, STYLE_dim, "   %-12s", label);
	page_print(page, STYLE_plain, "%s\n", text);
}

static void print_lines(const struct page *page, const char *label, const struct lines *lines)
{
	for (size_t i = 0; i < lines->count; i++)
		print_field(page, i ? "" : label, lines->kept[i]);
	if (lines->left_out)
		page_print(page, STYLE_dim, "   %-12sand %zu more\n", "", lines->left_out);
}

static int compare_suffering(const struct breakdown_entry *a, const struct breakdown_entry *b)
{
	if (a->total.errors != b->total.errors)
		return a->total.errors < b->total.errors ? 1 : -1;
	return (a->total.duration_ns < b->total.duration_ns) -
	       (a->total.duration_ns > b->total.duration_ns);
}

static void print_affected(const struct page *page, const char *label,
			   const struct breakdown *breakdown)
{
	struct breakdown sorted = breakdown_copy(breakdown);
	struct lines lines = {};

	HASH_SORT(sorted.entries, compare_suffering);
	for_each_entry(entry, &sorted) {
		const struct sums *sums = &entry->total;

		if (lines.count == MOST_AFFECTED)
			lines.left_out++;
		else
			lines_add(&lines, "%s: %" PRIu64 " request%s, %" PRIu64 " failed, mean %s",
				  entry->name, sums->requests, plural(sums->requests), sums->errors,
				  human_duration((double)sums->duration_ns / (double)sums->requests)
					  .text);
	}
	print_lines(page, label, &lines);
	lines_clear(&lines);
	breakdown_clear(&sorted);
}

static void print_port_counters(const struct page *page, const struct breakdown *gains)
{
	struct text_buf text = {};

	for_each_entry(entry, gains)
		APPEND(text, "%s%s +%" PRIu64, *text.text ? ", " : "", entry->name,
		       entry->total.requests);
	print_field(page, "Port", text.text);
}

static void print_gap(const struct page *page, const struct report_entry *gap)
{
	page_print(page, STYLE_warn, "Nothing is known");
	if (gap->from_ns)
		page_print(page, STYLE_warn, " from %s", date_text(gap->from_ns).text);
	if (gap->to_ns)
		page_print(page, STYLE_warn, " until %s", date_text(gap->to_ns).text);
	page_print(page, STYLE_warn, ": %s\n", gap->verdict);
}

void report_print_entry(const struct page *page, const struct report_entry *entry, size_t number)
{
	uint64_t end_ns = entry->end_ns ? entry->end_ns : entry->to_ns;
	/* One that came and went between two refreshes was never seen in trouble. */
	enum severity severity = severity_of_reported(entry->severity);

	if (!entry->subject) {
		print_gap(page, entry);
		return;
	}
	page_print(page, STYLE_bold, "%zu. %s  %s\n", number, date_text(entry->from_ns).text,
		   entry->subject);
	page_print(page, severity_style(severity), "   %s\n", entry->verdict ? entry->verdict : "");
	page_print(page, STYLE_dim, "   %-12s", entry->is_open ? "Still open" : "Closed");
	page_print(page, STYLE_plain, "at %s, after %s\n", date_text(end_ns).text,
		   human_duration((double)(end_ns - MIN(end_ns, entry->from_ns))).text);
	print_field(page, "Severity", severity_names[severity]);
	print_field(page, "Path", entry->place);
	print_field(page, "First cause", entry->first_cause);
	print_lines(page, "Other end", &entry->other_end);
	print_field(page, "Blame", blame_names[entry->blame]);
	print_field(page, "Waiting", entry->waiting);
	print_affected(page, "Processes", &entry->processes);
	print_affected(page, "Cgroups", &entry->cgroups);
	print_port_counters(page, &entry->port_counters);
	if (entry->turns.count > 1)
		print_lines(page, "Verdicts", &entry->turns);
	print_lines(page, "Events", &entry->events);
	print_field(page, "Advice", entry->advice);
}

static void print_paragraphs(const struct page *page, enum style style, const struct lines *lines)
{
	for (size_t i = 0; i < lines->count; i++)
		page_print(page, style, "%s\n", lines->kept[i]);
}

/* What a reader must know before believing that nothing else happened. */
static void print_caveats(const struct page *page, const struct report *report)
{
	if (report->ends_early)
		print_gap(page, report->entries[report->nr_entries - 1]);
	if (report->left_out)
		page_print(page, STYLE_warn,
			   "%zu older and lesser incidents are left out. Choose a time with --from "
			   "and --to to see them.\n",
			   report->left_out);
	if (report->is_redacted)
		page_print(page, STYLE_warn,
			   "This report is redacted: words such as name1 and address2 stand for "
			   "names and addresses.\n");
}

void report_print_heading(const struct page *page, const struct report *report)
{
	time_t seconds = (time_t)(report->last_ns / NS_PER_S);
	size_t incidents = report->left_out, gaps = 0;
	unsigned int conns = HASH_COUNT(report->conns);
	struct tm local;
	char zone[16];

	strftime(zone, sizeof(zone), "%z", localtime_r(&seconds, &local));
	for (size_t i = 0; i + report->ends_early < report->nr_entries; i++)
		*(report->entries[i]->subject ? &incidents : &gaps) += 1;
	page_print(page, STYLE_bold, "%s, from %s to %s %s\n", report->host->name,
		   date_text(report->first_ns).text, date_text(report->last_ns).text, zone);
	page_print(page, incidents ? STYLE_bad : STYLE_plain, "%u connection%s, %zu incident%s",
		   conns, plural(conns), incidents, plural(incidents));
	if (gaps)
		page_print(page, STYLE_warn, ", %zu gap%s in the recording", gaps, plural(gaps));
	page_print(page, STYLE_plain, "\n");
	print_caveats(page, report);
	print_paragraphs(page, STYLE_warn, &report->notices);
	print_paragraphs(page, STYLE_plain, &report->joins);
}

void report_print_host(const struct page *page, const struct report *report)
{
	page_print(page, STYLE_bold, "The host %s\n", report->host->name);
	for (size_t i = 0; i < report->host->count; i++) {
		const struct host_fact *fact = &report->host->facts[i];

		page_print(page, STYLE_dim, "   %s%s%s: ", fact->subject, *fact->subject ? " " : "",
			   fact->name);
		page_print(page, STYLE_plain, "%s\n", fact->value);
	}
}

void report_print(const struct page *page, const struct report *reports, size_t count)
{
	for (const struct report *report = reports; report < reports + count; report++) {
		size_t number = 0;

		if (report > reports)
			fputc('\n', page->out);
		report_print_heading(page, report);
		for (size_t i = 0; i < report->nr_entries; i++) {
			fputc('\n', page->out);
			report_print_entry(page, report->entries[i],
					   number += report->entries[i]->subject != NULL);
		}
		fputc('\n', page->out);
		report_print_host(page, report);
	}
}
