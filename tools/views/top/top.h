/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What `top` shows, and how keys change that. Only screen.c knows of curses. */
#pragma once

#include "tools/model/timeline.h"
#include "tools/views/text/groups.h"

struct top {
	const struct snapshot *live;
	struct snapshot frozen; /* while paused */
	bool paused;

	enum feed_kind feed;
	struct timeline *timeline; /* NULL while it shows the present */
	enum move move;		   /* for the feed to make and to clear, */
	int moves;		   /* that many times; backwards if negative */

	enum { SHOWING_LIST, SHOWING_DETAIL, SHOWING_HELP } showing;
	enum dimension by; /* of the list, and of the table in the detail */
	int scroll;	 /* lines of the groups, the detail or the help that are above the screen */
	bool is_at_end;	 /* until a key scrolls again */
	int page_length; /* the connections or lines that the screen before had room for */

	int sort_column;
	bool reversed;
	char filter[64];
	bool typing_filter;

	/* Made anew by top_arrange(), since a refresh may free a connection. */
	const void **conns;
	size_t nr_conns, cursor, first_shown;
	/* The cursor stays on this connection as others pass it. At first it stays on top. */
	struct conn_key chosen;
	bool has_chosen;
};

static inline const struct snapshot *top_snapshot(const struct top *top)
{
	return top->paused ? &top->frozen : top->live;
}

/* Filters and sorts the connections. */
void top_arrange(struct top *top);
bool top_lists_conn(const struct top *top, const struct conn *conn);
void top_move_cursor(struct top *top, long by);
const struct conn *top_chosen_conn(const struct top *top);
void top_clear(struct top *top);

/* @key is a byte, or a KEY_ code of curses. Returns false to quit. */
bool top_press(struct top *top, int key);
void top_print_footer(const struct top *top, const struct page *page);
void top_print_help(const struct top *top, const struct page *page);
void top_print_timeline(const struct top *top, const struct page *page);
/* Prints nothing for a @count of 0. */
void top_print_more(const struct page *page, size_t count, const char *what);

/* Exactly @height lines. They may be longer than the page is wide. */
void top_print_screen(struct top *top, const struct page *page, int height);
void top_print_batch(struct top *top, const struct page *page);
void top_print_json(struct top *top, FILE *out);

int top_list_height(const struct top *top, const struct page *page, int most);

/* These print at most @height lines. */
void top_print_list(struct top *top, const struct page *page, int height);
void top_print_groups(struct top *top, const struct page *page, int height);
void top_print_events(const struct top *top, const struct page *page, int height);

/* Filters, adds up and sorts. The result is for groups_clear(). */
struct groups top_groups(const struct top *top, bool is_for_people);

void top_print_detail(const struct top *top, const struct page *page, const struct conn *conn);
