// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/text/page.h"

#include <langinfo.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "tools/base/memory.h"

#define FOLD_INDENT 3

bool colour_is_wanted(void)
{
	const char *no_colour = getenv("NO_COLOR");

	return !no_colour || !*no_colour;
}

struct page page_on(FILE *out)
{
	struct page page = { out, PAGE_UNLIMITED, !strcmp(nl_langinfo(CODESET), "UTF-8") };
	const char *terminal = getenv("TERM");
	struct winsize size;

	if (!ioctl(fileno(out), TIOCGWINSZ, &size) && size.ws_col)
		page.width = size.ws_col;
	if (isatty(fileno(out)) && colour_is_wanted() && terminal && strcmp(terminal, "dumb") != 0)
		page.styles = STYLES_ANSI;
	return page;
}

const struct page *draft_open(struct draft *draft, const struct page *like)
{
	draft->page = *like;
	draft->page.out = must(open_memstream(&draft->text, &draft->size));
	return &draft->page;
}

char *draft_close(struct draft *draft)
{
	fclose(draft->page.out);
	return draft->text;
}

void page_style(const struct page *page, enum style style)
{
#define AS_ANSI(name, ansi) "\033[" ansi "m",
	static const char *const sequences[] = { STYLES(AS_ANSI) };

	if (page->styles == STYLES_ANSI)
		fputs(sequences[style], page->out);
	else if (page->styles == STYLES_MARKED)
		fputc(STYLE_MARK(style), page->out);
}

struct glyph glyph_at(const struct page *page, const char *text)
{
	struct glyph glyph = { 1, 1, (unsigned char)*text < 0x80 };
	wchar_t code;

	if (glyph.shown)
		return glyph;
	while ((text[glyph.bytes] & 0xc0) == 0x80)
		glyph.bytes++;
	glyph.shown = page->unicode && mbtowc(&code, text, glyph.bytes) > 0 && wcwidth(code) >= 0;
	if (glyph.shown)
		glyph.columns = wcwidth(code);
	return glyph;
}

int page_text_width(const struct page *page, const char *text)
{
	int width = 0;

	while (*text) {
		struct glyph glyph = glyph_at(page, text);

		width += glyph.columns;
		text += glyph.bytes;
	}
	return width;
}

/* Writes the glyphs that lie wholly within columns [@from, @to), and returns their width. */
static int write_columns(const struct page *page, const char *text, int from, int to)
{
	int written = 0;

	for (int column = 0; *text;) {
		struct glyph glyph = glyph_at(page, text);

		if (column >= from && column + glyph.columns <= to) {
			fwrite(glyph.shown ? text : "?", 1, glyph.shown ? glyph.bytes : 1,
			       page->out);
			written += glyph.columns;
		}
		column += glyph.columns;
		text += glyph.bytes;
	}
	return written;
}

static void restyle(const struct page *page, enum style from, enum style to)
{
	if (from != to)
		page_style(page, to);
}

void page_print(const struct page *page, enum style style, const char *format, ...)
{
	char text[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	/* A style stays within its line, since a pane may show any part of the page. */
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		restyle(page, STYLE_plain, *line ? style : STYLE_plain);
		write_columns(page, line, 0, sizeof(text));
		restyle(page, *line ? style : STYLE_plain, STYLE_plain);
		if (rest)
			fputc('\n', page->out);
	}
}

void page_wrap(const struct page *page, enum style style, const char *text)
{
	while (*text) {
		int length = (int)strlen(text);
		const char *space =
			length > page->width ? memrchr(text, ' ', page->width + 1) : NULL;

		if (space)
			length = (int)(space - text);
		page_print(page, style, "%.*s\n", length, text);
		text += length + (space != NULL);
	}
}

/* Returns how many of its bytes fit, up to a space if there is one. */
static size_t piece_that_fits(const struct page *page, const char *text, int room)
{
	size_t length = 0, to_space = 0;

	while (text[length]) {
		struct glyph glyph = glyph_at(page, text + length);

		if (text[length] == ' ')
			to_space = length;
		room -= IS_STYLE_MARK(text[length]) ? 0 : glyph.columns;
		if (room < 0 && length)
			return to_space ? to_space : length;
		length += glyph.bytes;
	}
	return length;
}

static int fold_line(const struct page *page, const char *text)
{
	int width = page->styles == STYLES_MARKED ? page->width : INT_MAX, lines = 0;
	enum style style = STYLE_plain;

	do {
		int margin = lines++ ? FOLD_INDENT : 0;
		size_t length = piece_that_fits(page, text, width - margin);

		if (page->out) {
			restyle(page, STYLE_plain, style);
			fprintf(page->out, "%*s%.*s\n", margin, "", (int)length, text);
		}
		for (; length; length--, text++)
			if (IS_STYLE_MARK(*text))
				style = *text - STYLE_MARK(0);
		text += strspn(text, " ");
	} while (*text);
	return lines;
}

int draft_fold(struct draft *draft, const struct page *page)
{
	int lines = 0;

	for (char *rest = draft_close(draft); rest && *rest;)
		lines += fold_line(page, strsep(&rest, "\n"));
	free(draft->text);
	return lines;
}

void page_cell(const struct page *page, enum style style, const char *text, int width)
{
	int room = abs(width), needed = page_text_width(page, text), used = 0;

	restyle(page, STYLE_plain, style);
	if (width > needed)
		used = fprintf(page->out, "%*s", width - needed, "");
	if (needed <= room) {
		used += write_columns(page, text, 0, needed);
	} else if (room) {
		used = write_columns(page, text, 0, (room - 1) / 2) + 1;
		fputs(page_ellipsis(page), page->out);
		used += write_columns(page, text, needed - (room - used), needed);
	}
	restyle(page, style, STYLE_plain);
	fprintf(page->out, "%*s", room - used, "");
}

void page_bar(const struct page *page, double share, int width)
{
	/* Whatever is not nothing shows. */
	int filled = share > 0 ? (int)fmax(1, round(fmin(share, 1) * width)) : 0;

	page_style(page, STYLE_good);
	for (int i = 0; i < filled; i++)
		fputs(page->unicode ? "\u2587" : "#", page->out);
	page_style(page, STYLE_plain);
	fprintf(page->out, "%*s", width - filled, "");
}

enum style severity_style(enum severity severity)
{
	static const enum style styles[] = { [SEVERITY_ok] = STYLE_dim,
					     [SEVERITY_warning] = STYLE_warn,
					     [SEVERITY_critical] = STYLE_bad };

	return styles[severity];
}
