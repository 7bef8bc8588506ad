// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/report/entries.h"

#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/views/text/events.h"

#define MAX_AFFECTED 256

/* Gaps, and incidents that are still open, are never left out. */
#define NR_WORTHS (STUCK + 2)
#define WORTH_ANY_ROOM (2 * NR_WORTHS)

struct chapter *chapter_add(struct story *story)
{
	if (story->nr_chapters >= MAX(story->next_cut, 2 * (size_t)MAX_CHAPTERS))
		chapters_cut(story);
	story->chapters =
		must(reallocarray(story->chapters, story->nr_chapters + 1, sizeof(void *)));
	return story->chapters[story->nr_chapters++] = must(calloc(1, sizeof(struct chapter)));
}

void chapter_free(struct chapter *chapter)
{
	free(chapter->subject);
	free(chapter->verdict);
	free(chapter->place);
	free(chapter->first_cause);
	free(chapter->waiting);
	lines_clear(&chapter->turns);
	lines_clear(&chapter->events);
	lines_clear(&chapter->other_end);
	ledger_clear(&chapter->processes);
	ledger_clear(&chapter->cgroups);
	ledger_clear(&chapter->port_counters);
	free(chapter);
}

/* Half of the room goes to the newest incidents, and the rest to the worst of the older ones.
 * Unprivileged users' go before any other. */
static int worth_of(const struct story *story, size_t index)
{
	const struct chapter *chapter = story->chapters[index];
	bool is_new = index + MAX_CHAPTERS / 2 >= story->nr_chapters;

	if (!chapter->subject || chapter->is_open)
		return WORTH_ANY_ROOM;
	return (is_new ? STUCK + 1 : (int)chapter->severity) +
	       (chapter->is_of_user ? 0 : NR_WORTHS);
}

void chapters_cut(struct story *story)
{
	size_t excess = story->nr_chapters - MIN(story->nr_chapters, MAX_CHAPTERS), kept = 0;
	size_t to_drop[WORTH_ANY_ROOM + 1] = {};

	for (size_t i = 0; i < story->nr_chapters; i++)
		to_drop[worth_of(story, i)]++;
	for (int worth = 0; worth <= WORTH_ANY_ROOM; worth++) {
		to_drop[worth] = worth == WORTH_ANY_ROOM ? 0 : MIN(to_drop[worth], excess);
		excess -= to_drop[worth];
	}
	for (size_t i = 0; i < story->nr_chapters; i++) {
		size_t *left = &to_drop[worth_of(story, i)];

		if (*left)
			chapter_free(story->chapters[i]);
		else
			story->chapters[kept++] = story->chapters[i];
		*left -= *left != 0;
	}
	story->left_out += story->nr_chapters - kept;
	story->nr_chapters = kept;
	story->next_cut = kept + MAX_CHAPTERS;
}

static void set_text(char **text, const char *value)
{
	if (!*value || (*text && !strcmp(*text, value)))
		return;
	free(*text);
	*text = must(strdup(value));
}

static void add_latest(struct ledger *affected, const struct ledger *shares)
{
	for_each_entry(entry, shares)
		if (entry->latest.requests &&
		    !ledger_add(affected, MAX_AFFECTED, entry->name, &entry->latest, 0))
			ledger_add(affected, SIZE_MAX, LEDGER_OTHER, &entry->latest, 0);
}

/* Their gains are kept as a ledger's requests. */
static void add_port_gains(struct ledger *gains, const struct port *port,
			   const struct ports *before)
{
	const struct port *old = port ? ports_find(before, port->device, port->number) : NULL;

	for (size_t i = 0; old && i < MIN(old->nr_counters, port->nr_counters); i++) {
		const struct port_counter *counter = &port->counters[i];

		if (counter->gained > old->counters[i].gained &&
		    counter_kind_is_notable(counter->kind) && counter->sign != SIGN_harmless)
			ledger_add(gains, MAX_PORT_COUNTERS, counter->name,
				   &(struct sums){ .requests = counter->gained -
							       old->counters[i].gained },
				   0);
	}
}

static void take_row(const struct story *story, struct chapter *chapter, const struct row *row,
		     uint64_t start_ns)
{
	const struct snapshot *snapshot = story->snapshot;
	struct cell place = path_text(row);

	APPEND(place, " %s%s%s", port_text(row).text, *row->target ? " for " : "", row->target);
	set_text(&chapter->place, place.text);
	set_text(&chapter->waiting, who_waits_text(row->stalled).text);
	if (row->incident.first.time_ns >= start_ns && !chapter->first_cause) {
		set_text(&chapter->first_cause, first_cause_text(snapshot, row).text);
		chapter->first_cause_ns = snapshot_wall_ns(snapshot, row->incident.first.time_ns);
	}
	if (blame_of(row) != BLAME_nobody)
		chapter->blame = blame_of(row);
	if (row_knows(row, KNOWS(tenants))) {
		add_latest(&chapter->processes, &row->shares[BY_process]);
		add_latest(&chapter->cgroups, &row->shares[BY_cgroup]);
	}
	add_port_gains(&chapter->port_counters,
		       ports_find(&snapshot->ports, row->device, row->port), &story->ports_before);
}

static struct chapter *open_chapter(struct story *story, const struct episode *episode,
				    struct story_conn *conn)
{
	struct chapter *chapter = chapter_add(story);

	if (conn)
		conn->had_trouble = true;
	*chapter =
		(struct chapter){ .subject = must(strdup(episode->subject.text)),
				  .conn = conn,
				  .is_of_user = episode->key.uid,
				  .from_ns = snapshot_wall_ns(story->snapshot, episode->start_ns),
				  .advice = "" };
	return chapter;
}

static void take_verdict(struct chapter *chapter, const struct verdict *verdict)
{
	if (verdict->gist.severity < chapter->severity)
		return;
	chapter->severity = verdict->gist.severity;
	set_text(&chapter->verdict, verdict->line.text);
	if (*verdict->advice)
		chapter->advice = verdict->advice;
}

void chapter_follow(struct story *story, struct episode *episode, enum turn turn,
		    struct story_conn *conn)
{
	struct chapter *chapter =
		turn == TURN_opens ? open_chapter(story, episode, conn) : episode->own;
	bool was_seen = turn != TURN_opens && chapter->to_ns == story->latest_ns;

	episode->own = chapter;
	chapter->is_open = turn != TURN_closes;
	if (was_seen)
		return;
	chapter->to_ns = story->latest_ns;
	take_verdict(chapter, &episode->verdict);
	if (turn != TURN_goes_on)
		lines_add(&chapter->turns, "%s %s", clock_text(story->latest_ns, false).text,
			  episode->verdict.line.text);
	if (episode->row)
		take_row(story, chapter, episode->row, episode->start_ns);
	add_port_gains(&chapter->port_counters, episode->port, &story->ports_before);
	if (conn)
		lines_move(&chapter->events, &conn->events);
}
