// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Shares the screen's lines out among the panes. */
#include <inttypes.h>
#include <limits.h>
#include <sys/param.h>

#include "tools/cli/times.h"
#include "tools/views/text/columns.h"
#include "tools/views/text/notices.h"
#include "tools/views/text/ports.h"
#include "tools/views/top/top.h"

/* The line that shows where a replay stands, and when there was trouble. */

#define MOST_COLUMNS 200

static enum moment worst_in(const struct timeline *timeline, int column, int columns)
{
	enum moment worst = MOMENT_unrecorded;

	for (int i = column * TIMELINE_CELLS / columns; i < (column + 1) * TIMELINE_CELLS / columns;
	     i++)
		worst = MAX(worst, timeline->cells[i]);
	return worst;
}

void top_print_timeline(const struct top *top, const struct page *page)
{
	static const struct {
		const char *ascii, *unicode;
		enum style style;
	} looks[] = { [MOMENT_unrecorded] = { " ", " ", STYLE_plain },
		      [MOMENT_calm] = { "-", "\u2500", STYLE_dim },
		      [MOMENT_troubled] = { "#", "\u2588", STYLE_bad } };
	const struct timeline *timeline = top->timeline;
	const struct snapshot *snapshot = top_snapshot(top);
	struct date_text first = date_text(timeline->first_ns), last = date_text(timeline->last_ns);
	int columns = MIN(MAX(page->width - 2 * (int)strlen("12-25 03:00 "), 1), MOST_COLUMNS);
	int here = (int)timeline_part(timeline->first_ns, timeline->last_ns,
				      snapshot_wall_ns(snapshot, snapshot->time_ns), columns);

	page_print(page, STYLE_dim, "%.11s ", first.text + strlen("2026-"));
	for (int column = 0; column < columns; column++) {
		enum moment moment = worst_in(timeline, column, columns);

		if (column == here)
			page_print(page, STYLE_chosen, "|");
		else
			page_print(page, looks[moment].style, "%s",
				   page->unicode ? looks[moment].unicode : looks[moment].ascii);
	}
	page_print(page, STYLE_dim, " %.11s\n", last.text + strlen("2026-"));
}

#define BATCH_EVENT_LINES 11

/* A pane is a draft, to learn how many lines it has. */
static int pane_height(struct draft *pane)
{
	int lines = 0;

	fflush(pane->page.out);
	for (size_t i = 0; i < pane->size; i++)
		lines += pane->text[i] == '\n';
	return lines;
}

/* Copies @height lines from line @first on, with blank ones if it runs out, and frees the pane. */
static void pane_close(struct draft *pane, const struct page *page, int first, int height)
{
	const char *line = draft_close(pane);

	for (int i = 0; i < first + height; i++) {
		int length = (int)strcspn(line, "\n");

		if (i >= first)
			fprintf(page->out, "%.*s\n", length, line);
		line += length + (line[length] == '\n');
	}
	free(pane->text);
}

#define MOST_OF_A_DAY_NS (20ULL * 3600 * NS_PER_S)

static void print_feed(const struct top *top, const struct page *page)
{
	const struct snapshot *snapshot = top_snapshot(top);
	struct date_text since = date_text(snapshot_wall_ns(snapshot, snapshot->counted_from_ns));
	bool is_recent = snapshot->time_ns < snapshot->counted_from_ns + MOST_OF_A_DAY_NS;

	page_print(page, STYLE_dim, "  %s, totals since %.5s",
		   top->feed == FEED_OF_service ? "service" : "tracing",
		   since.text + (is_recent ? strlen("2026-12-25 ") : strlen("2026-")));
}

static void print_title(const struct top *top, const struct page *page)
{
	const struct snapshot *snapshot = top_snapshot(top);
	unsigned int nr_conns = HASH_COUNT(snapshot->conns), troubled = 0;
	uint64_t wall_ns = snapshot_wall_ns(snapshot, snapshot->time_ns);
	char filter[4 * sizeof(top->filter)];

	for_each_conn(conn, snapshot)
		troubled += is_trouble(severity_of(conn));
	page_print(page, STYLE_bold, "rdmascope");
	page_print(page, STYLE_plain, " %s  %u connection%s, ",
		   top->timeline ? date_text(wall_ns).text : clock_text(wall_ns, false).text,
		   nr_conns, plural(nr_conns));
	if (snapshot->is_stale)
		page_print(page, STYLE_bad, "OUT OF DATE");
	else
		page_print(page, troubled ? STYLE_bad : STYLE_good, "%u in trouble", troubled);
	if (top->timeline)
		page_print(page, STYLE_warn, "  %s%s",
			   top->feed == FEED_OF_service ? "HISTORY" : "REPLAY",
			   top->timeline->is_playing ? ", playing" : "");
	if (top->paused)
		page_print(page, STYLE_warn, "  PAUSED");
	if (top->by == BY_conn && (top->sort_column || top->reversed))
		page_print(page, STYLE_plain, "  sort: %s%s",
			   live_columns[top->sort_column].heading,
			   top->reversed ? ", reversed" : "");
	text_sanitize(filter, sizeof(filter), top->filter, sizeof(top->filter));
	if (*filter)
		page_print(page, STYLE_warn, "  filter: %s", filter);
	if (!top->timeline)
		print_feed(top, page);
	page_print(page, STYLE_plain, "\n");
}

static void print_sources(const struct page *page, const struct snapshot *snapshot)
{
	uint64_t lost = snapshot_lost(snapshot);

	page_print(page, STYLE_dim, "sources:");
	for_each_source(source, snapshot)
		if (source->state != SOURCE_ABSENT)
			page_print(page, source->state == SOURCE_UP ? STYLE_good : STYLE_bad,
				   " %s%s", source->name,
				   source->state == SOURCE_UP ? "" : "(off)");
	page_print(page, lost ? STYLE_bad : STYLE_dim, "  lost events: %" PRIu64 "\n", lost);
}

static void print_header(const struct top *top, const struct page *page)
{
	const struct snapshot *snapshot = top_snapshot(top);
	struct draft sources;

	print_title(top, page);
	if (top->timeline && page->width != PAGE_UNLIMITED)
		top_print_timeline(top, page);
	if (*snapshot->notice)
		page_print(page, STYLE_warn, "%s\n", snapshot->notice);
	print_sources(draft_open(&sources, page), snapshot);
	draft_fold(&sources, page);
	/* An empty list explains the sources at length. */
	if (snapshot->conns)
		notice_sources(page, snapshot);
	notice_losses(page, snapshot);
}

static void print_connections(struct top *top, const struct page *page, int height)
{
	int spare = top->by == BY_conn ? height - 1 - top_list_height(top, page, height) : 0;
	int events_height;
	struct draft list, events;

	top_print_events(top, draft_open(&events, page), MAX(height / 3, spare));
	events_height = MIN(pane_height(&events), height);
	top_print_list(top, draft_open(&list, page), height - events_height);
	pane_close(&list, page, 0, height - events_height);
	pane_close(&events, page, 0, events_height);
}

static void print_overview(struct top *top, const struct page *page, int height)
{
	struct draft ports;
	int ports_height;

	ports_print_pane(draft_open(&ports, page), &top_snapshot(top)->ports, height / 4);
	ports_height = pane_height(&ports);
	print_connections(top, page, height - ports_height);
	pane_close(&ports, page, 0, ports_height);
}

/* A view that was sent to its end stays there, though a histogram above it gains a line. */
static void bound_scroll(struct top *top, int last)
{
	top->is_at_end |= top->scroll && top->scroll >= last;
	if (top->is_at_end)
		top->scroll = last;
}

static void print_scrolled(struct top *top, const struct page *page, int height)
{
	const struct conn *conn = top_chosen_conn(top);
	struct draft pane;
	int below;

	draft_open(&pane, page);
	if (top->showing == SHOWING_HELP)
		top_print_help(top, &pane.page);
	else if (conn)
		top_print_detail(top, &pane.page, conn);
	else
		page_print(&pane.page, STYLE_plain, "This connection is gone. Esc returns.\n");
	bound_scroll(top, MAX(0, pane_height(&pane) - height));
	below = height ? MAX(0, pane_height(&pane) - height - top->scroll) : 0;
	pane_close(&pane, page, top->scroll, height - (below > 0));
	top_print_more(page, below ? below + 1 : 0, "line");
	top->page_length = height - 2;
}

void top_print_screen(struct top *top, const struct page *page, int height)
{
	struct draft header;
	int header_height;

	top_arrange(top);
	print_header(top, draft_open(&header, page));
	header_height = MIN(pane_height(&header), height / 3);
	pane_close(&header, page, 0, header_height);
	height = MAX(0, height - header_height - 1);
	if (top->showing == SHOWING_LIST)
		print_overview(top, page, height);
	else
		print_scrolled(top, page, height);
	top_print_footer(top, page);
}

void top_print_batch(struct top *top, const struct page *page)
{
	top_arrange(top);
	print_header(top, page);
	top_print_list(top, page, INT_MAX);
	top_print_events(top, page, BATCH_EVENT_LINES);
	ports_print_pane(page, &top_snapshot(top)->ports, INT_MAX);
	fputc('\n', page->out);
}
