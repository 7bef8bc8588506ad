// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/text/journal.h"

#include <sys/param.h>

static void print_turn(const struct journal *journal, const struct episode *episode, enum turn turn)
{
	const struct page *page = &journal->page;

	if (turn == TURN_closes)
		page_print(page, STYLE_good, "closed after %s: ",
			   human_duration(
				   (double)(journal->now - MIN(journal->now, episode->start_ns)))
				   .text);
	else
		page_print(page, STYLE_bad, "%s: ", episode->own ? "changed" : "opened");
	page_print(page, STYLE_plain, "%s: %s\n", episode->subject.text,
		   episode->verdict.line.text);
}

static bool has_room(const struct journal *journal, uint32_t uid)
{
	return uid ? budget_allows(&journal->user_lines, uid, journal->now, JOURNAL_WINDOW_NS)
		   : journal->printed < JOURNAL_BURST;
}

/* An episode's `own` marks that it has been told. One that found no room is told when there is. */
static void follow(struct episode *episode, enum turn turn, void *arg)
{
	struct journal *journal = arg;
	bool is_owed = episode->own && turn == TURN_closes;

	if (episode->own && turn == TURN_goes_on)
		return;
	if (!is_owed && !has_room(journal, episode->key.uid)) {
		journal->left_out += turn != TURN_goes_on;
		return;
	}
	print_turn(journal, episode, turn);
	journal->printed += !episode->key.uid;
	budget_spend(&journal->user_lines, episode->key.uid, journal->now, USER_LINE_NS);
	episode->own = journal;
}

static void end_window(struct journal *journal)
{
	if (journal->left_out)
		page_print(&journal->page, STYLE_warn,
			   "%u more lines about incidents were left out; %u are open\n",
			   journal->left_out, HASH_COUNT(journal->episodes.open));
	journal->printed = journal->left_out = 0;
	journal->window_ns = journal->now;
}

void journal_update(struct journal *journal, const struct snapshot *snapshot)
{
	journal->episodes.follow = follow;
	journal->episodes.arg = journal;
	journal->now = snapshot->time_ns;
	if ((!journal->printed && !journal->left_out) ||
	    journal->now >= journal->window_ns + JOURNAL_WINDOW_NS)
		end_window(journal);
	episodes_update(&journal->episodes, snapshot);
}

void journal_close(struct journal *journal)
{
	end_window(journal);
	episodes_clear(&journal->episodes);
}
