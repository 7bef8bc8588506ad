// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* One table gives the keys their effects, the footer and the help. */
#include <curses.h>
#include <sys/param.h>

#include "tools/views/columns.h"
#include "tools/views/top/top.h"

#define KEY_ESCAPE 27
#define KEY_DELETE 127
#define FAR 1000000

static void go(struct top *top, int lines)
{
	if (top->showing == SHOWING_LIST)
		top_move_cursor(top, lines);
	else
		top->scroll = MAX(0, top->scroll + lines);
}

static void turn_page(struct top *top, int pages)
{
	go(top, pages * MAX(1, top->body_height - 2));
}

static void open_detail(struct top *top, int unused)
{
	top_move_cursor(top, 0);
	top->showing = top->showing == SHOWING_LIST && top->nr_rows ? SHOWING_DETAIL : SHOWING_LIST;
	top->scroll = 0;
}

static void go_back(struct top *top, int unused)
{
	if (top->showing == SHOWING_LIST) {
		top->filter[0] = '\0';
		top->has_chosen = false;
	}
	top->showing = SHOWING_LIST;
}

static void sort_by_next(struct top *top, int step)
{
	int nr_columns = 1;

	while (live_columns[nr_columns].heading)
		nr_columns++;
	top->sort_column = (top->sort_column + nr_columns + step) % nr_columns;
}

static void reverse(struct top *top, int unused)
{
	top->reversed = !top->reversed;
}

static void start_filter(struct top *top, int unused)
{
	top->showing = SHOWING_LIST;
	top->typing_filter = true;
}

static void toggle_pause(struct top *top, int unused)
{
	snapshot_clear(&top->frozen);
	top->paused = !top->paused;
	if (top->paused)
		snapshot_copy(&top->frozen, top->live);
}

static void toggle_help(struct top *top, int unused)
{
	top->showing = top->showing == SHOWING_HELP ? SHOWING_LIST : SHOWING_HELP;
	top->scroll = 0;
}

static const struct binding {
	int keys[3];
	void (*act)(struct top *top, int argument); /* NULL quits */
	int argument;
	const char *label, *footer, *help;
} bindings[] = {
	/* clang-format off */
	{ { KEY_UP, 'k' }, go, -1, "Up Down", NULL, "choose a connection, or scroll; also k and j" },
	{ { KEY_DOWN, 'j' }, go, 1 },
	{ { KEY_PPAGE }, turn_page, -1, "PgUp PgDn", NULL, "the same by a page; Home and End go all the way" },
	{ { KEY_NPAGE }, turn_page, 1 },
	{ { KEY_HOME, 'g' }, go, -FAR },
	{ { KEY_END, 'G' }, go, FAR },
	{ { '\n', '\r', KEY_ENTER }, open_detail, 0, "Enter", "details", "open the chosen connection" },
	{ { KEY_ESCAPE }, go_back, 0, "Esc", "back", "return to the list; there, clear the filter" },
	{ { 's', '>', KEY_RIGHT }, sort_by_next, 1, "s", "sort", "sort by the next column; S by the one before" },
	{ { 'S', '<', KEY_LEFT }, sort_by_next, -1 },
	{ { 'r' }, reverse, 0, "r", "reverse", "reverse the order; troubled connections stay first" },
	{ { '/', 'f' }, start_filter, 0, "/", "filter", "filter by name, source, role, target, peer or device" },
	{ { 'p', ' ' }, toggle_pause, 0, "p", "pause", "freeze the figures; counting goes on" },
	{ { '?', 'h', KEY_F(1) }, toggle_help, 0, "?", "help", "show this page" },
	{ { 'q', 'Q', KEY_F(10) }, NULL, 0, "q", "quit", "quit" },
	/* clang-format on */
};

static void erase_character(char *text)
{
	size_t length = strlen(text);

	while (length && (text[--length] & 0xc0) == 0x80)
		continue;
	text[length] = '\0';
}

static void type_filter(struct top *top, int key)
{
	if (key == KEY_ESCAPE)
		top->filter[0] = '\0';
	if (key == KEY_ESCAPE || key == '\n' || key == '\r' || key == KEY_ENTER)
		top->typing_filter = false;
	else if (key == KEY_BACKSPACE || key == KEY_DELETE || key == '\b')
		erase_character(top->filter);
	else if (key >= ' ' && key < KEY_MIN - 1)
		text_append(top->filter, sizeof(top->filter), "%c", key);
}

bool top_press(struct top *top, int key)
{
	if (top->typing_filter) {
		type_filter(top, key);
		return true;
	}
	for (const struct binding *it = bindings; key && it < bindings + ARRAY_SIZE(bindings);
	     it++) {
		if (key != it->keys[0] && key != it->keys[1] && key != it->keys[2])
			continue;
		if (!it->act)
			return false;
		it->act(top, it->argument);
	}
	return true;
}

void top_print_footer(const struct top *top, const struct page *page)
{
	char filter[4 * sizeof(top->filter)];

	text_sanitize(filter, sizeof(filter), top->filter, sizeof(top->filter));
	if (top->typing_filter) {
		page_print(page, STYLE_bold, "Filter: %s_", filter);
		page_print(page, STYLE_dim, "   Enter keeps it, Esc clears it");
	}
	for (size_t i = 0; !top->typing_filter && i < ARRAY_SIZE(bindings); i++) {
		if (!bindings[i].footer)
			continue;
		page_print(page, STYLE_chosen, "%s", bindings[i].label);
		page_print(page, STYLE_plain, " %s  ", bindings[i].footer);
	}
	page_print(page, STYLE_plain, "\n");
}

void top_print_help(const struct page *page)
{
	page_print(page, STYLE_bold, "Keys\n");
	for (size_t i = 0; i < ARRAY_SIZE(bindings); i++)
		if (bindings[i].help)
			page_print(page, STYLE_plain, "  %-11s %s\n", bindings[i].label,
				   bindings[i].help);
	page_print(page, STYLE_bold, "\nColumns");
	page_print(page, STYLE_plain, " (a wider window shows more; \"-\" is unknown, not 0)\n");
	for (const struct column *column = live_columns; column->heading; column++)
		page_print(page, STYLE_plain, "  %-11s %s\n", column->heading, column->meaning);
}
