// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The list of connections, and the pane of their latest events. */
#include <sys/param.h>

#include "tools/model/incidents.h"
#include "tools/views/text/columns.h"
#include "tools/views/text/events.h"
#include "tools/views/text/notices.h"
#include "tools/views/top/top.h"

#define MAX_EVENT_LINES 20

static struct page only_counting(const struct page *page)
{
	struct page copy = *page;

	copy.out = NULL;
	return copy;
}

/* Returns its lines. */
static int print_verdict(const struct top *top, const struct page *page, const struct conn *conn)
{
	enum severity severity = severity_of(conn);
	struct draft draft;

	if (!conn->incident)
		return 0;
	page_print(draft_open(&draft, page), severity_style(severity), " %s %s",
		   page->unicode ? "\u2514" : "`", verdict_of(top_snapshot(top), conn).text);
	return draft_fold(&draft, page);
}

static int lines_of(const struct top *top, const struct page *page, size_t index)
{
	struct page counting = only_counting(page);

	return 1 + print_verdict(top, &counting, top->conns[index]);
}

int top_list_height(const struct top *top, const struct page *page, int most)
{
	int height = 1;

	for (size_t i = 0; i < top->nr_conns && height < most; i++)
		height += lines_of(top, page, i);
	return MIN(height, most);
}

/* The first shows, even if the end of its verdict does not. */
static size_t rows_that_fit(const struct top *top, const struct page *page, int height)
{
	size_t end = top->first_shown;

	while (end < top->nr_conns && (height -= lines_of(top, page, end)) >= 0)
		end++;
	return MAX(end - top->first_shown, end < top->nr_conns);
}

static void scroll_to_cursor(struct top *top, const struct page *page, int height)
{
	size_t earliest = top->cursor > (size_t)height ? top->cursor - height : 0;

	top->first_shown = MAX(MIN(top->first_shown, top->cursor), earliest);
	while (top->first_shown < top->cursor &&
	       top->first_shown + rows_that_fit(top, page, height) <= top->cursor)
		top->first_shown++;
}

/* Returns how many are shown. If some are left below, a line stays free to say so. */
static size_t choose_conns(struct top *top, const struct page *page, int height)
{
	scroll_to_cursor(top, page, height);
	if (height > 1 && top->first_shown + rows_that_fit(top, page, height) < top->nr_conns)
		scroll_to_cursor(top, page, --height);
	return rows_that_fit(top, page, height);
}

static void print_row(const struct top *top, const struct table *table, size_t index)
{
	const struct conn *conn = top->conns[index];
	enum style style = conn->closed_ns  ? STYLE_dim
			   : conn->incident ? severity_style(severity_of(conn))
					    : STYLE_plain;

	table_print_item(table, conn, index == top->cursor ? STYLE_chosen : style);
	print_verdict(top, table->page, conn);
}

static void print_why_empty(const struct top *top, const struct page *page)
{
	struct draft sources;

	if (top_snapshot(top)->conns) {
		page_print(page, STYLE_plain, "No connection matches the filter. Esc clears it.\n");
		return;
	}
	page_print(page, STYLE_bold, "No RDMA connection is visible.");
	page_print(page, STYLE_plain,
		   top_snapshot(top)->ports.count
			   ? " This is what is being looked for:\n"
			   : " To start one: rdmascope-load --duration 60\n");
	notice_each_source(draft_open(&sources, page), top_snapshot(top));
	draft_fold(&sources, page);
}

void top_print_list(struct top *top, const struct page *page, int height)
{
	struct table table = { page, live_columns };
	size_t shown;

	if (top->by != BY_conn && top_snapshot(top)->conns) {
		top_print_groups(top, page, height);
		return;
	}
	if (!top->nr_conns) {
		print_why_empty(top, page);
		return;
	}
	shown = choose_conns(top, page, MAX(height - 1, 0));
	table_fit(&table, top->conns + top->first_shown, shown);
	table_print_headings(&table, &live_columns[top->sort_column]);
	for (size_t i = 0; i < shown; i++)
		print_row(top, &table, top->first_shown + i);
	top_print_more(page, top->nr_conns - top->first_shown - shown, "connection");
	top->page_length = (int)shown;
}

/* The latest events of all the connections, the oldest of them first. */
struct latest {
	struct line {
		const struct conn *conn;
		const struct event *event;
	} lines[MAX_EVENT_LINES + 1];
	int count, most;
};

static void consider(struct latest *latest, struct line line)
{
	int i = latest->count++;

	for (; i && latest->lines[i - 1].event->raw.time_ns > line.event->raw.time_ns; i--)
		latest->lines[i] = latest->lines[i - 1];
	latest->lines[i] = line;
	if (latest->count > latest->most)
		memmove(latest->lines, latest->lines + 1, --latest->count * sizeof(line));
}

/* Returns its lines. */
static int print_event(const struct top *top, const struct page *page, struct line line)
{
	struct draft draft;

	event_print(draft_open(&draft, page), top_snapshot(top), line.conn, line.event);
	return draft_fold(&draft, page);
}

/* The newest of them that fit whole. */
static void print_latest(const struct top *top, const struct page *page,
			 const struct latest *latest, int height)
{
	struct page counting = only_counting(page);
	int first = latest->count;

	while (first && (height -= print_event(top, &counting, latest->lines[first - 1])) >= 0)
		first--;
	while (first < latest->count)
		print_event(top, page, latest->lines[first++]);
}

void top_print_events(const struct top *top, const struct page *page, int height)
{
	struct latest latest = { .most = MIN(MAX(height - 1, 0), MAX_EVENT_LINES) };
	uint64_t reported = 0, suppressed = 0;

	for (size_t i = 0; i < top->nr_conns; i++) {
		const struct conn *conn = top->conns[i];
		/* A noisy connection takes no more than half, if another has something to say. */
		size_t share = top->nr_conns > 1 ? (latest.most + 1) / 2 : latest.most;

		reported += SUM(conn->totals.reported);
		suppressed += SUM(conn->totals.suppressed);
		for (size_t back = 0; back < share && conn_event(conn, back); back++)
			consider(&latest, (struct line){ conn, conn_event(conn, back) });
	}
	if (!top->nr_conns)
		return;
	page_print(page, STYLE_bold, "Error events: %s reported, %s suppressed\n",
		   human_count((double)reported).text, human_count((double)suppressed).text);
	print_latest(top, page, &latest, height - 1);
}
