// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/text/journal.h"

#include <sys/param.h>
#include <syslog.h>

#include "tools/base/units.h"

/* As sd-daemon(3) has it. */
static void print_priority(const struct journal *journal, int priority)
{
	if (journal->has_priorities)
		page_print(&journal->page, STYLE_plain, "<%d>", priority);
}

static int priority_of(const struct logged_incident *logged)
{
	static const int priorities[] = { [SEVERITY_ok] = LOG_NOTICE,
					  [SEVERITY_warning] = LOG_WARNING,
					  [SEVERITY_critical] = LOG_CRIT };
	enum severity severity = logged->incident.severity;

	return priorities[logged->priv ? severity : severity_of_reported(severity)];
}

static void print_transition(const struct journal *journal, const struct logged_incident *logged,
			     enum transition transition)
{
	uint64_t end_ns = logged->incident.end_ns ? logged->incident.end_ns : journal->now;
	const struct page *page = &journal->page;

	print_priority(journal, priority_of(logged));
	if (transition == TRANSITION_closes)
		page_print(page, STYLE_good, "closed after %s: ",
			   human_duration((double)(end_ns - MIN(end_ns, logged->incident.start_ns)))
				   .text);
	else
		page_print(page, STYLE_bad, "%s: ",
			   logged->priv		  ? "changed"
			   : journal->is_resuming ? "open before the restart"
						  : "opened");
	page_print(page, STYLE_plain, "%s: %s\n", logged->subject.text, logged->verdict.text);
}

static bool has_room(const struct journal *journal, uint32_t uid)
{
	return uid ? budget_allows(&journal->user_lines, uid, journal->now, JOURNAL_WINDOW_NS)
		   : journal->printed < JOURNAL_BURST;
}

/* An incident's `priv` marks that it has been logged. One that found no room is logged later. */
static void follow(struct logged_incident *logged, enum transition transition, void *arg)
{
	struct journal *journal = arg;
	bool is_owed = logged->priv && transition == TRANSITION_closes;

	if (logged->priv && transition == TRANSITION_goes_on)
		return;
	if (!is_owed && !has_room(journal, logged->incident.key.uid)) {
		journal->left_out += transition != TRANSITION_goes_on;
		return;
	}
	print_transition(journal, logged, transition);
	journal->printed += !logged->incident.key.uid;
	budget_spend(&journal->user_lines, logged->incident.key.uid, journal->now, USER_LINE_NS);
	logged->priv = journal;
}

static void end_window(struct journal *journal)
{
	if (journal->left_out)
		page_print(&journal->page, STYLE_warn,
			   "%u more lines about incidents were left out; %u are open\n",
			   journal->left_out, HASH_COUNT(journal->incident_log.open));
	journal->printed = journal->left_out = 0;
	journal->window_ns = journal->now;
}

void journal_update(struct journal *journal, const struct snapshot *snapshot)
{
	journal->incident_log.follow = follow;
	journal->incident_log.arg = journal;
	journal->now = snapshot->time_ns;
	if ((!journal->printed && !journal->left_out) ||
	    journal->now >= journal->window_ns + JOURNAL_WINDOW_NS)
		end_window(journal);
	incident_log_update(&journal->incident_log, snapshot);
}

void journal_resume(struct journal *journal, const struct snapshot *previous)
{
	journal->incident_log.updated_ns = previous->time_ns;
	journal->is_resuming = true;
	journal_update(journal, previous);
	journal->is_resuming = false;
}

void journal_close(struct journal *journal)
{
	end_window(journal);
	incident_log_clear(&journal->incident_log);
}
