// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Gaps, clocks, and what the sources could not see. */
#include <math.h>

#include "tools/base/memory.h"
#include "tools/base/units.h"
#include "tools/cli/times.h"
#include "tools/views/report/report.h"

#define MOST_OF_A_KIND 20
#define MOST_HOSTS_NAMED 3

/* Each text stands once, with the hosts of which it is true. */
struct remark {
	char *text;
	struct text_buf hosts;
	size_t nr_hosts;
	UT_hash_handle hh;
};

static void add_remark(struct remark **remarks, const struct history *history, const char *text)
{
	struct remark *remark;

	HASH_FIND_STR(*remarks, text, remark);
	if (!remark) {
		remark = must(calloc(1, sizeof(*remark)));
		remark->text = must(strdup(text));
		HASH_ADD_KEYPTR(hh, *remarks, remark->text, strlen(text), remark);
	}
	if (remark->nr_hosts++ < MOST_HOSTS_NAMED)
		APPEND(remark->hosts, "%s%s", *remark->hosts.text ? ", " : "", history->host.name);
}

static void add_gaps(struct remark **remarks, const struct history *history)
{
	for (size_t i = 0; i < history->nr_gaps; i++) {
		const struct gap *gap = &history->gaps[i];
		struct text_buf text = { "Nothing is known" };

		if (gap->from_ns)
			APPEND(text, " from %s", date_text(gap->from_ns).text);
		if (gap->to_ns)
			APPEND(text, " until %s", date_text(gap->to_ns).text);
		APPEND(text, ": %s", gap->why);
		add_remark(remarks, history, text.text);
	}
}

static void add_clock(struct remark **remarks, const struct history *history)
{
	struct text_buf text = {};

	for (size_t i = 0; i < history->nr_steps; i++) {
		const struct clock_step *step = &history->steps[i];

		text_format(text.text, sizeof(text.text),
			    "The clock was stepped %s by %s at %s. Earlier times are corrected by "
			    "as much.",
			    step->by_ns < 0 ? "back" : "forward",
			    human_duration(fabs((double)step->by_ns)).text,
			    date_text(step->time_ns).text);
		add_remark(remarks, history, text.text);
	}
	if (fabs((double)history->lead_ns) < NS_PER_S)
		return;
	text_format(text.text, sizeof(text.text),
		    "The clock %s %s %s, %s. Its times are corrected.",
		    history->is_lead_guessed ? "seems to be" : "is",
		    human_duration(fabs((double)history->lead_ns)).text,
		    history->lead_ns < 0 ? "behind" : "ahead",
		    history->is_lead_guessed ? "by a guess that lines its recording up with others"
					     : "by requests that both ends recorded");
	add_remark(remarks, history, text.text);
}

static void add_notices(struct remark **remarks, const struct history *history)
{
	struct text_buf text = {};

	for (size_t i = 0; i < history->notices.count; i++)
		add_remark(remarks, history, history->notices.kept[i]);
	if (!history->nr_left_out)
		return;
	APPEND(text,
	       "%zu older and lesser incidents are left out. Choose a time with --from and --to to "
	       "see them.",
	       history->nr_left_out);
	add_remark(remarks, history, text.text);
}

static void free_remark(struct remark *remark)
{
	free(remark->text);
	free(remark);
}

static void write_remarks(struct document *document, const struct fleet *fleet,
			  struct remark *remarks, const char *kind)
{
	size_t count = 0;

	for_each_item(remark, remarks) {
		if (remark->nr_hosts > MOST_HOSTS_NAMED)
			APPEND(remark->hosts, " and %zu more", remark->nr_hosts - MOST_HOSTS_NAMED);
		if (count++ < MOST_OF_A_KIND)
			document_say(document, STYLE_warn, "%s%s%s",
				     fleet->nr_hosts > 1 ? remark->hosts.text : "",
				     fleet->nr_hosts > 1 ? ": " : "", remark->text);
	}
	if (count > MOST_OF_A_KIND)
		document_say(document, STYLE_warn, "There are %zu more %s, which --json lists.",
			     count - MOST_OF_A_KIND, kind);
	hash_clear(remarks, free_remark);
}

void report_write_coverage(struct document *document, const struct fleet *fleet)
{
	struct remark *gaps = NULL, *clocks = NULL, *notices = NULL;

	for_each_host(history, fleet) {
		add_gaps(&gaps, history);
		add_clock(&clocks, history);
		add_notices(&notices, history);
	}
	if (!gaps && !clocks && !notices && !fleet->is_redacted)
		return;
	document_open(document, (struct section){ SECTION_chapter, "Limits of this report" });
	write_remarks(document, fleet, gaps, "gaps");
	write_remarks(document, fleet, clocks, "corrections of clocks");
	write_remarks(document, fleet, notices, "notices");
	if (fleet->is_redacted)
		document_say(document, STYLE_warn,
			     "This report is redacted: words such as name1 and address2 stand for "
			     "names and addresses.");
	document_close(document, SECTION_chapter);
}
