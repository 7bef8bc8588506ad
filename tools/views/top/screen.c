// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/top/screen.h"

#include <curses.h>
#include <signal.h>

#define ESCAPE_DELAY_MS 25
#define DEFAULT_COLOUR (-1)

static attr_t style_attributes[NR_STYLES];

static void set_up_styles(void)
{
	static const struct {
		attr_t attributes;
		short colour;
	} looks[NR_STYLES] = {
		[STYLE_bold] = { A_BOLD },
		[STYLE_dim] = { A_DIM },
		[STYLE_bad] = { A_BOLD, COLOR_RED },
		[STYLE_warn] = { A_NORMAL, COLOR_YELLOW },
		[STYLE_good] = { A_NORMAL, COLOR_GREEN },
		[STYLE_chosen] = { A_REVERSE },
	};
	bool coloured = colour_is_wanted() && has_colors() && start_color() == OK &&
			use_default_colors() == OK;

	for (int style = 0; style < NR_STYLES; style++) {
		style_attributes[style] = looks[style].attributes;
		if (coloured && looks[style].colour &&
		    init_pair((short)style, looks[style].colour, DEFAULT_COLOUR) == OK)
			style_attributes[style] |= COLOR_PAIR(style);
	}
}

void screen_close(void)
{
	if (!isendwin())
		endwin();
}

/* The handler is reset on entry, so the signal then takes its course. */
static void restore_and_die(int number)
{
	screen_close(); // NOLINT(bugprone-signal-handler,cert-sig30-c): there is no safer way
	raise(number);
}

static void catch_fatal_signals(void)
{
	struct sigaction action = { .sa_handler = restore_and_die, .sa_flags = SA_RESETHAND }, old;

	for (int number = 1; number <= SIGRTMAX; number++) {
		bool is_harmless = number == SIGCHLD || number == SIGCONT || number == SIGURG ||
				   number == SIGTTIN || number == SIGTTOU;

		/* Curses has taken SIGWINCH and SIGTSTP. */
		if (!is_harmless && !sigaction(number, NULL, &old) && old.sa_handler == SIG_DFL)
			sigaction(number, &action, NULL);
	}
}

bool screen_open(void)
{
	const char *terminal = getenv("TERM");

	if (!terminal || !strcmp(terminal, "dumb") || !newterm(terminal, stdout, stdin))
		return false;
	atexit(screen_close);
	catch_fatal_signals();
	cbreak();
	noecho();
	nodelay(stdscr, true);
	keypad(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	set_up_styles();
	return true;
}

/* Curses would wrap what is too long. */
static void draw_line(const struct page *page, int y, const char *line)
{
	int room = COLS;

	move(y, 0);
	while (*line && *line != '\n') {
		struct glyph glyph = glyph_at(page, line);

		if (IS_STYLE_MARK(*line))
			attrset(style_attributes[*line - STYLE_MARK(0)]);
		else if ((room -= glyph.columns) >= 0)
			addnstr(line, glyph.bytes);
		line += glyph.bytes;
	}
}

void screen_draw(struct top *top)
{
	struct page page = page_on(stdout);
	const char *line;
	struct draft draft;

	page.width = COLS;
	page.styles = STYLES_MARKED;
	top_print_screen(top, draft_open(&draft, &page), LINES);
	erase();
	line = draft_close(&draft);
	for (int y = 0; y < LINES && strchr(line, '\n'); y++, line = strchr(line, '\n') + 1) {
		attrset(A_NORMAL);
		draw_line(&page, y, line);
	}
	refresh();
	free(draft.text);
}

bool screen_read_keys(struct top *top)
{
	for (int key = getch(); key != ERR; key = getch())
		if (!top_press(top, key))
			return false;
	return true;
}
