// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The list by target, process, cgroup, procedure or user. */
#include <sys/param.h>

#include "tools/model/incidents.h"
#include "tools/views/top/top.h"

#define MAX_VERDICTS 3

struct groups top_groups(const struct top *top, bool is_for_people)
{
	struct groups groups = { .snapshot = top_snapshot(top),
				 .by = top->by,
				 .is_for_people = is_for_people,
				 .is_of_replay = top->feed == FEED_OF_recording };

	for_each_conn(conn, groups.snapshot)
		groups_add_conn(&groups, conn, top_lists_conn(top, conn) ? "" : top->filter);
	groups_sort(&groups);
	return groups;
}

/* No way of adding up may hide that a connection is in trouble. Returns the lines that it took. */
static int print_verdicts(const struct top *top, const struct page *page, int most)
{
	int lines = 0;

	for (; lines < most && (size_t)lines < top->nr_conns; lines++) {
		const struct conn *conn = top->conns[lines];

		if (!is_trouble(severity_of(conn)))
			break;
		page_print(page, severity_style(severity_of(conn)), "%s: %s\n",
			   conn_title(conn).text, verdict_of(top_snapshot(top), conn).text);
	}
	return lines;
}

static void print_why_empty(const struct top *top, const struct page *page)
{
	bool is_by_tenant = top->by != BY_target && top->by != BY_procedure;

	if (*top->filter)
		page_print(page, STYLE_plain, "No %s matches the filter. Esc clears it.\n",
			   dimension_names[top->by]);
	else
		page_print(page, STYLE_plain, "No request%s has ended yet.\n",
			   is_by_tenant ? " of a client" : "");
}

void top_print_groups(struct top *top, const struct page *page, int height)
{
	struct groups groups = top_groups(top, true);
	struct group_columns columns;
	size_t shown;

	height -= print_verdicts(top, page, MIN(MAX_VERDICTS, height / 4));
	shown = MIN(groups.count, (size_t)MAX(height - 1, 0));
	top->scroll = MIN(top->scroll, (int)(groups.count - shown));
	if (shown > 1 && top->scroll + shown < groups.count)
		shown--; /* for the line that says so */
	if (groups.count)
		table_print(page, group_columns(&columns, top->by, GROUPS_OF_ALL_CONNS),
			    groups.sorted + top->scroll, shown);
	else
		print_why_empty(top, page);
	top_print_more(page, groups.count - top->scroll - shown, "row");
	top->page_length = (int)shown;
	groups_clear(&groups);
}
