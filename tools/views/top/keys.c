// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* One table gives the keys their effects, the footer and the help. */
#include <curses.h>
#include <sys/param.h>

#include "tools/views/text/columns.h"
#include "tools/views/top/top.h"

#define KEY_ESCAPE 27
#define KEY_DELETE 127
#define FAR 1000000

static void scroll_to(struct top *top, int line)
{
	top->scroll = MAX(0, line);
	top->is_at_end = false;
}

static void go(struct top *top, int lines)
{
	if (top->showing == SHOWING_LIST && top->by == BY_conn)
		top_move_cursor(top, lines);
	else
		scroll_to(top, top->scroll + lines);
}

static void turn_page(struct top *top, int pages)
{
	go(top, pages * MAX(1, top->page_length));
}

static void open_detail(struct top *top, int unused)
{
	top_move_cursor(top, 0);
	top->showing =
		top->showing == SHOWING_LIST && top->nr_conns ? SHOWING_DETAIL : SHOWING_LIST;
	top->by = top->showing == SHOWING_LIST ? BY_conn : top->by;
	scroll_to(top, 0);
}

static void go_back(struct top *top, int unused)
{
	if (top->showing == SHOWING_LIST) {
		top->filter[0] = '\0';
		top->has_chosen = false;
	}
	top->showing = SHOWING_LIST;
	top->by = BY_conn;
}

static void group_by_next(struct top *top, int direction)
{
	top->by = (top->by + NR_DIMENSIONS + direction) % NR_DIMENSIONS;
	scroll_to(top, 0);
}

static void sort_by_next(struct top *top, int direction)
{
	int nr_columns = 1;

	while (live_columns[nr_columns].heading)
		nr_columns++;
	top->sort_column = (top->sort_column + nr_columns + direction) % nr_columns;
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

static void toggle_play(struct top *top, int unused)
{
	top->timeline->is_playing = !top->timeline->is_playing;
}

static void wish_to_move(struct top *top, enum move move, int direction)
{
	top->moves = (top->move == move ? top->moves : 0) + direction;
	top->move = move;
	if (top->timeline)
		top->timeline->is_playing = false;
	if (top->paused)
		toggle_pause(top, 0);
}

static void go_to_now(struct top *top, int unused)
{
	wish_to_move(top, MOVE_to_now, 1);
}

static void step(struct top *top, int direction)
{
	wish_to_move(top, MOVE_step, direction);
}

static void leap(struct top *top, int direction)
{
	wish_to_move(top, MOVE_leap, direction);
}

static void go_to_incident(struct top *top, int direction)
{
	wish_to_move(top, MOVE_incident, direction);
}

static void toggle_help(struct top *top, int unused)
{
	top->showing = top->showing == SHOWING_HELP ? SHOWING_LIST : SHOWING_HELP;
	scroll_to(top, 0);
}

/* A replay has a timeline, and so has the service's feed while it shows its history. */
enum when {
	ALWAYS,
	IN_PRESENT,
	ON_TIMELINE,
	WITH_HISTORY,
	AT_SERVICES_PRESENT,
	IN_SERVICES_HISTORY
};

static const struct binding {
	int keys[3];
	void (*act)(struct top *top, int argument); /* NULL quits */
	int argument;
	const char *label, *footer, *help;
	enum when when;
	bool is_minor; /* a replay needs its room in the footer */
} bindings[] = {
	{ .keys = { KEY_UP, 'k' },
	  .act = go,
	  .argument = -1,
	  .label = "Up Down",
	  .help = "choose a connection, or scroll; also k and j" },
	{ .keys = { KEY_DOWN, 'j' }, .act = go, .argument = 1 },
	{ .keys = { KEY_PPAGE },
	  .act = turn_page,
	  .argument = -1,
	  .label = "PgUp PgDn",
	  .help = "the same by a page; Home and End go all the way" },
	{ .keys = { KEY_NPAGE }, .act = turn_page, .argument = 1 },
	{ .keys = { KEY_HOME, 'g' }, .act = go, .argument = -FAR },
	{ .keys = { KEY_END, 'G' }, .act = go, .argument = FAR },
	{ .keys = { '\n', '\r', KEY_ENTER },
	  .act = open_detail,
	  .label = "Enter",
	  .footer = "details",
	  .help = "open the chosen connection" },
	{ .keys = { KEY_ESCAPE },
	  .act = go_back,
	  .label = "Esc",
	  .footer = "back",
	  .help = "return to the connections; there, clear the filter" },
	{ .keys = { 'b', '\t' },
	  .act = group_by_next,
	  .argument = 1,
	  .label = "b",
	  .footer = "by",
	  .is_minor = true,
	  .help = "add up by target, process, cgroup, procedure or user; B goes back" },
	{ .keys = { 'B', KEY_BTAB }, .act = group_by_next, .argument = -1 },
	{ .keys = { 's', '>', KEY_RIGHT },
	  .act = sort_by_next,
	  .argument = 1,
	  .label = "s",
	  .footer = "sort",
	  .is_minor = true,
	  .help = "sort by the next column; S by the one before" },
	{ .keys = { 'S', '<', KEY_LEFT }, .act = sort_by_next, .argument = -1 },
	{ .keys = { 'r' },
	  .act = reverse,
	  .label = "r",
	  .help = "reverse the order; troubled connections stay first" },
	{ .keys = { '/', 'f' },
	  .act = start_filter,
	  .label = "/",
	  .footer = "filter",
	  .is_minor = true,
	  .help = "filter by name, source, role, target, peer or device" },
	{ .keys = { 'p', ' ' },
	  .act = toggle_pause,
	  .label = "p",
	  .footer = "pause",
	  .help = "freeze the figures; counting goes on",
	  .when = IN_PRESENT },
	{ .keys = { 'p', ' ' },
	  .act = toggle_play,
	  .label = "p",
	  .footer = "play",
	  .help = "play the recording, or stop",
	  .when = ON_TIMELINE },
	{ .keys = { '.' },
	  .act = step,
	  .argument = 1,
	  .label = ", .",
	  .footer = "step",
	  .help = "go one interval back, or on",
	  .when = WITH_HISTORY },
	{ .keys = { ',' }, .act = step, .argument = -1, .when = WITH_HISTORY },
	{ .keys = { ']' },
	  .act = leap,
	  .argument = 1,
	  .label = "[ ]",
	  .help = "go a fiftieth of the recording back, or on",
	  .when = WITH_HISTORY },
	{ .keys = { '[' }, .act = leap, .argument = -1, .when = WITH_HISTORY },
	{ .keys = { 'n' },
	  .act = go_to_incident,
	  .argument = 1,
	  .label = "n",
	  .footer = "incident",
	  .help = "go to the next incident; N to the one before",
	  .when = WITH_HISTORY },
	{ .keys = { 'N' }, .act = go_to_incident, .argument = -1, .when = WITH_HISTORY },
	{ .label = ",", .footer = "past", .when = AT_SERVICES_PRESENT },
	{ .keys = { 'l' },
	  .act = go_to_now,
	  .label = "l",
	  .footer = "live",
	  .help = "return to the present, as going on from the end does",
	  .when = IN_SERVICES_HISTORY },
	{ .keys = { '?', 'h', KEY_F(1) },
	  .act = toggle_help,
	  .label = "?",
	  .footer = "help",
	  .help = "show this page" },
	{ .keys = { 'q', 'Q', KEY_F(10) }, .label = "q", .footer = "quit", .help = "quit" },
};

static bool applies(const struct top *top, const struct binding *binding)
{
	bool is_of_service = top->feed == FEED_OF_service;
	const bool holds[] = { [ALWAYS] = true,
			       [IN_PRESENT] = !top->timeline,
			       [ON_TIMELINE] = top->timeline,
			       [WITH_HISTORY] = top->timeline || is_of_service,
			       [AT_SERVICES_PRESENT] = is_of_service && !top->timeline,
			       [IN_SERVICES_HISTORY] = is_of_service && top->timeline };

	return holds[binding->when];
}

/* It must fit in 80 columns. */
static bool is_in_footer(const struct top *top, const struct binding *binding)
{
	return binding->footer && applies(top, binding) &&
	       (top->timeline ? !binding->is_minor : binding->when != WITH_HISTORY);
}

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
		if (!applies(top, it) ||
		    (key != it->keys[0] && key != it->keys[1] && key != it->keys[2]))
			continue;
		if (!it->act)
			return false;
		it->act(top, it->argument);
	}
	return true;
}

void top_print_more(const struct page *page, size_t count, const char *what)
{
	if (count)
		page_print(page, STYLE_dim, "-- %zu more %s%s: Down, PgDn --\n", count, what,
			   plural(count));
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
		if (!is_in_footer(top, &bindings[i]))
			continue;
		page_print(page, STYLE_chosen, "%s", bindings[i].label);
		page_print(page, STYLE_plain, " %s  ", bindings[i].footer);
	}
	page_print(page, STYLE_plain, "\n");
}

void top_print_help(const struct top *top, const struct page *page)
{
	page_print(page, STYLE_bold, "Keys\n");
	for (size_t i = 0; i < ARRAY_SIZE(bindings); i++)
		if (bindings[i].help && applies(top, &bindings[i]))
			page_print(page, STYLE_plain, "  %-11s %s\n", bindings[i].label,
				   bindings[i].help);
	page_print(page, STYLE_bold, "\nColumns");
	page_print(page, STYLE_plain, " (a wider window shows more; \"-\" is unknown, not 0)\n");
	for (const struct column *column = live_columns; column->heading; column++)
		page_print(page, STYLE_plain, "  %-11s %s\n", column->heading, column->meaning);
	page_print(page, STYLE_bold, "\nSources\n");
	for_each_source(source, top_snapshot(top))
		page_print(page, STYLE_plain, "  %-11s %s\n", source->name, source->subject);
}
