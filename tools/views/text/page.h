/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Text for people, written once for a pipe, a terminal and the curses screen alike. */
#pragma once

#include <stdio.h>

#include "tools/base/base.h"
#include "tools/model/incident.h"

/* Name, and its parameters in an ANSI escape sequence. */
#define STYLES(X)        \
	X(plain, "0")    \
	X(bold, "0;1")   \
	X(dim, "0;2")    \
	X(bad, "0;1;31") \
	X(warn, "0;33")  \
	X(good, "0;32")  \
	X(chosen, "0;7")

#define AS_STYLE(name, ansi) STYLE_##name,
enum style { STYLES(AS_STYLE) NR_STYLES };

/* Text never holds a control character, so a few of them can stand for the styles. */
#define STYLE_MARK(style) (0x10 + (style))
#define IS_STYLE_MARK(byte) ((byte) >= STYLE_MARK(0) && (byte) < STYLE_MARK(NR_STYLES))

#define PAGE_UNLIMITED 10000

struct page {
	FILE *out;
	int width;
	bool unicode;
	enum { STYLES_NONE, STYLES_ANSI, STYLES_MARKED } styles;
};

/* Asks the terminal, the locale and NO_COLOR. */
struct page page_on(FILE *out);
bool colour_is_wanted(void);

/* A page in memory. After draft_close() its text is for free(). */
struct draft {
	struct page page;
	char *text;
	size_t size;
};

const struct page *draft_open(struct draft *draft, const struct page *like);
char *draft_close(struct draft *draft);

/*
 * Closes the draft, copies it to @page, and frees it. For the screen, which would cut a long line,
 * that is broken at spaces. Returns how many lines it takes, and only counts them if @page has no
 * `out`.
 */
int draft_fold(struct draft *draft, const struct page *page);

void page_style(const struct page *page, enum style style);

/* Arguments are printable UTF-8. What the locale cannot show becomes '?'. */
void page_print(const struct page *page, enum style style, const char *format, ...) PRINTF_LIKE(3);

static inline const char *page_ellipsis(const struct page *page)
{
	return page->unicode ? "\u2026" : "~";
}

/*
 * Exactly |@width| columns; as with printf(), negative is flush left. Too long a text loses its
 * middle.
 */
void page_cell(const struct page *page, enum style style, const char *text, int width);
int page_text_width(const struct page *page, const char *text);

/* One line or, broken at spaces, several; none if @text is empty. */
void page_wrap(const struct page *page, enum style style, const char *text);

struct glyph {
	int bytes, columns;
	bool shown; /* else the locale lacks it */
};

struct glyph glyph_at(const struct page *page, const char *text);

/* Fills @share, from 0 to 1, of @width columns, and pads the rest. */
void page_bar(const struct page *page, double share, int width);

enum style severity_style(enum severity severity);
