// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The line that shows where a replay stands, and when there was trouble. */
#include <sys/param.h>

#include "tools/cli/times.h"
#include "tools/views/top/top.h"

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
