// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The table of incidents, and the details of each. */
#include "tools/model/incidents.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "tools/cli/times.h"
#include "tools/views/report/charts.h"
#include "tools/views/report/report.h"

#define MOST_VICTIMS_NAMED 3
#define MOST_AFFECTED 5
#define MOST_MEMBERS 3
#define MOST_CHARTED 1000 /* incidents */

static struct text_buf suspect_text(const struct fleet_incident *incident)
{
	struct text_buf text = {};

	APPEND(text, "%s %s", suspect_kind_names[incident->kind], incident->suspect);
	return text;
}

static struct text_buf victims_text(const struct fleet_incident *incident, size_t most)
{
	struct text_buf text = {};

	for (size_t i = 0; i < MIN(incident->nr_victims, most); i++)
		APPEND(text, "%s%s", i ? ", " : "", incident->victims[i]);
	if (incident->nr_victims > most)
		APPEND(text, " and %zu more", incident->nr_victims - most);
	return text;
}

static struct text_buf length_text(const struct fleet_incident *incident)
{
	struct text_buf text = {};

	APPEND(text, "%s%s",
	       human_duration((double)time_before(incident->end_ns, incident->start_ns)).text,
	       incident->is_open ? ", open" : "");
	return text;
}

/* Errors go by the words with which their first cause begins. */
static struct text_buf harm_text(const struct fleet_incident *incident)
{
	const struct host_incident *worst = incident->members[0];
	const char *words = incident->harm == HARM_slowdown ? "slowdown"
			    : incident->harm == HARM_stall  ? "stall"
							    : worst->first_cause ?: worst->verdict;
	struct text_buf text = {};

	APPEND(text, "%.*s", (int)strcspn(words ?: "", ":;,"), words ?: "");
	return text;
}

void report_write_incident_table(struct document *document, const struct fleet *fleet,
				 bool are_links)
{
	static const struct report_column columns[] = { { "#", true }, { "Severity" },
							{ "Start" },   { "Lasted" },
							{ "Symptom" }, { "Suspect" },
							{ "Victims" }, {} };
	struct report_table table = { "incidents", columns };

	for_each_fleet_incident(incident, fleet) {
		size_t number = table.nr_rows + 1;
		char digits[DIGITS_SIZE];

		format_digits(digits, number);
		report_table_add(
			&table, severity_style(incident->severity),
			(const char *[]){ digits, severity_names[incident->severity],
					  date_text(incident->start_ns).text,
					  length_text(incident).text, harm_text(incident).text,
					  suspect_text(incident).text,
					  victims_text(incident, MOST_VICTIMS_NAMED).text })
			->incident = are_links ? number : 0;
	}
	document_table(document, &table);
}

static void add_figures(struct report_table *table, const char *label, struct figures figures)
{
	struct human texts[NR_FIGURES];
	const char *cells[NR_FIGURES + 1] = { label };

	figures.values[FIGURE_errors] = round(figures.values[FIGURE_errors]);
	for (int i = 0; i < NR_FIGURES; i++) {
		texts[i] = figure_kinds[i].format(figures.values[i]);
		cells[i + 1] = texts[i].text;
	}
	report_table_add(table, STYLE_plain, cells);
}

/* A refresh that holds a part of the incident belongs to it as a whole. */
static void write_figures(struct document *document, const struct fleet_incident *incident,
			  const struct conn_set *conns)
{
	struct report_column columns[NR_FIGURES + 2] = { { "" } };
	struct report_table table = { "figures", columns };
	uint64_t from_ns = incident->start_ns, to_ns = incident->end_ns;

	for (size_t i = 0; i < conns->count; i++) {
		const struct series *series = &conns->all[i]->series;
		const struct point *first = series_find(series, incident->start_ns);
		const struct point *last = series_find(series, incident->end_ns);
		uint64_t interval_ns = conns->all[i]->history->interval_ns;

		if (first && point_start_ns(first) + 2 * interval_ns >= incident->start_ns)
			from_ns = MIN(from_ns, point_start_ns(first));
		if (last && last->end_ns <= incident->end_ns + 2 * interval_ns)
			to_ns = MAX(to_ns, last->end_ns);
	}
	for (int i = 0; i < NR_FIGURES; i++)
		columns[i + 1] = (struct report_column){ figure_kinds[i].title, true };
	add_figures(&table, "before", figures_of(conns, time_before(from_ns, USUAL_NS), from_ns));
	add_figures(&table, "during", figures_of(conns, from_ns, to_ns));
	document_table(document, &table);
}

static void write_lines(struct document *document, const char *label, const struct lines *lines)
{
	struct text_buf more = {};

	for (size_t i = 0; i < lines->count; i++)
		document_field(document, i ? "" : label, lines->kept[i]);
	if (lines->left_out)
		APPEND(more, "and %zu more", lines->left_out);
	document_field(document, "", more.text);
}

static int compare_suffering(const struct breakdown_entry *a, const struct breakdown_entry *b)
{
	if (a->total.errors != b->total.errors)
		return a->total.errors < b->total.errors ? 1 : -1;
	return (a->total.duration_ns < b->total.duration_ns) -
	       (a->total.duration_ns > b->total.duration_ns);
}

static void write_affected(struct document *document, const char *label,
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
	write_lines(document, label, &lines);
	lines_clear(&lines);
	breakdown_clear(&sorted);
}

static void write_port_counters(struct document *document, const struct breakdown *gains)
{
	struct text_buf text = {};

	for_each_entry(entry, gains)
		APPEND(text, "%s%s +%" PRIu64, *text.text ? ", " : "", entry->name,
		       entry->total.requests);
	document_field(document, "Port", text.text);
}

static void write_member(struct document *document, const struct host_incident *member,
			 bool is_first)
{
	enum section_kind kind = is_first ? SECTION_first_detail : SECTION_detail;
	struct text_buf title = {}, end = {};

	APPEND(title, "On %s: %s", member->history->host.name, member->subject);
	APPEND(end, "at %s, after %s", date_text(member->end_ns).text,
	       human_duration((double)host_incident_length_ns(member)).text);
	document_open(document, (struct section){ kind, title.text });
	document_say(document, severity_style(member->severity), "%s", member->verdict ?: "");
	document_field(document, member->is_open ? "Still open" : "Closed", end.text);
	document_field(document, "Path", member->place);
	document_field(document, "First cause", member->first_cause);
	write_lines(document, "Other end", &member->other_end);
	document_field(document, "Waiting", member->waiting);
	write_affected(document, "Processes", &member->processes);
	write_affected(document, "Cgroups", &member->cgroups);
	write_port_counters(document, &member->port_counters);
	if (is_first) {
		if (member->verdicts.count > 1)
			write_lines(document, "Verdicts", &member->verdicts);
		write_lines(document, "Events", &member->events);
		document_field(document, "Advice", member->advice);
	}
	document_close(document, kind);
}

/* A server's record of a client's trouble stands with the client's, as its other end. */
static void write_members(struct document *document, const struct fleet_incident *incident)
{
	size_t count = 0;

	for (size_t i = 0; i < incident->nr_members; i++) {
		if (incident->members[i]->is_other_end)
			continue;
		if (count < MOST_MEMBERS)
			write_member(document, incident->members[i], !count);
		count++;
	}
	if (count > MOST_MEMBERS)
		document_say(document, STYLE_dim,
			     "The hosts recorded it %zu more time%s, which --json lists.",
			     count - MOST_MEMBERS, plural(count - MOST_MEMBERS));
}

static void write_incident(struct document *document, const struct fleet *fleet, size_t index)
{
	const struct fleet_incident *incident = &fleet->incidents[index];
	struct conn_set conns = conns_of_incident(incident);
	struct text_buf title = {};

	APPEND(title, "%zu. %s  %s", index + 1, date_text(incident->start_ns).text,
	       suspect_text(incident).text);
	document_open(document, (struct section){ SECTION_incident, title.text,
						  severity_style(incident->severity), index + 1 });
	document_say(document, STYLE_plain, "%s", incident->summary);
	if (conns.count)
		write_figures(document, incident, &conns);
	if (conns.count && document->format->charts && index < MOST_CHARTED)
		document->format->charts(document, charts_of_incident(fleet, incident, &conns));
	write_members(document, incident);
	document_close(document, SECTION_incident);
	free(conns.all);
}

void report_write_incidents(struct document *document, const struct fleet *fleet)
{
	for (size_t i = 0; i < fleet->nr_incidents; i++)
		write_incident(document, fleet, i);
}
