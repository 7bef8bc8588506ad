// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/report/gather.h"

#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/model/names.h"
#include "tools/model/timeline.h"
#include "tools/views/report/entries.h"
#include "tools/views/text/events.h"
#include "tools/views/text/notices.h"

static const struct page plain = { .width = PAGE_UNLIMITED, .unicode = true };

static void keep_new_lines(struct draft *draft, struct lines *lines)
{
	for (char *rest = draft_close(draft), *line; (line = strsep(&rest, "\n"));) {
		line += strspn(line, " ");
		if (*line && !lines_have(lines, line))
			lines_add(lines, "%s", line);
	}
	free(draft->text);
}

/* NULL if there is no room. */
static struct story_conn *conn_of(struct story *story, const struct row *row)
{
	struct story_conn *conn;
	struct cell subject = {};

	APPEND(subject, "%s %s %s", row_title(row).text, row->source->name,
	       role_names[row->key.role]);
	HASH_FIND_STR(story->conns, subject.text, conn);
	if (conn || HASH_COUNT(story->conns) >= MAX_STORY_CONNS / (row->key.uid ? 2 : 1))
		return conn;
	conn = must(calloc(1, sizeof(*conn)));
	conn->subject = must(strdup(subject.text));
	conn->role = row->key.role;
	conn->uid = row->key.uid;
	text_copy(conn->source, sizeof(conn->source), row->source->name);
	if (HASH_COUNT(story->conns) < MAX_CHARTED_CONNS)
		conn->bins = must(calloc(STORY_BINS, sizeof(*conn->bins)));
	HASH_ADD_KEYPTR(hh, story->conns, conn->subject, strlen(conn->subject), conn);
	return conn;
}

/* What @row has so far is not the story's. With @row NULL, the next of its name starts from 0. */
static void count_from_here(struct story_conn *conn, const struct row *row)
{
	if (!conn)
		return;
	conn->taken = row ? row->totals : (struct counters){};
	conn->failed_taken = row ? row_tallies_of(row, EVENT_request_error) : 0;
	conn->errors_taken = row ? row_errors(row) : 0;
	conn->is_taken = row;
}

static void follow(struct episode *episode, enum turn turn, void *story)
{
	chapter_follow(story, episode, turn, episode->row ? conn_of(story, episode->row) : NULL);
}

void story_start(void *arg)
{
	struct story *story = arg;

	/* A damaged recording can start again without a gap, which would have ended these. */
	episodes_clear(&story->episodes);
	story->episodes = (struct episodes){ .follow = follow,
					     .arg = story,
					     .looked_ns = story->snapshot->time_ns };
	story->follows_gap = true;
	for_each_row(row, story->snapshot)
		count_from_here(conn_of(story, row), row);
	ports_clear(&story->ports_before);
	ports_copy(&story->ports_before, &story->snapshot->ports);
}

void story_observe(void *arg, const struct deed *deed)
{
	struct story *story = arg;

	if (deed->kind == DEED_remove && story->episodes.follow)
		count_from_here(conn_of(story, deed->row), NULL);
	if (deed->kind == DEED_restart && story->episodes.follow)
		for_each_row(row, story->snapshot)
			count_from_here(conn_of(story, row), row);
}

static void add_sighting(struct story *story, const struct story_conn *conn,
			 const struct report *report)
{
	if (!report->cause.has_xid || story->nr_sightings == MAX_SIGHTINGS ||
	    (report->cause.kind != EVENT_slow && report->cause.kind != EVENT_request_error))
		return;
	if (!story->sightings)
		story->sightings = must(calloc(MAX_SIGHTINGS, sizeof(*story->sightings)));
	story->sightings[story->nr_sightings++] =
		(struct sighting){ .conn = conn,
				   .end_ns = snapshot_wall_ns(story->snapshot, report->time_ns),
				   .duration_ns = SUM(report->stage_ns),
				   .xid = report->cause.xid,
				   .err = report->cause.err };
}

void story_take_event(const struct row *row, const struct event *event, void *arg)
{
	struct story *story = arg;
	struct story_conn *conn = conn_of(story, row);
	struct draft draft;

	if (!conn)
		return;
	add_sighting(story, conn, &event->report);
	event_print_brief(draft_open(&draft, &plain), story->snapshot, row, event);
	keep_new_lines(&draft, &conn->events);
}

static void fill_bin(const struct story *story, struct bin *bin, const struct row *row,
		     const struct counters *gains, uint64_t errors)
{
	bin->seconds += (float)story->snapshot->sample_interval_ns / (float)NS_PER_S;
	bin->requests += (float)SUM(gains->latency);
	bin->bytes += (float)SUM(gains->bytes);
	bin->duration_ns += (float)SUM(gains->duration_ns);
	bin->trips += (float)SUM(gains->round_trips);
	bin->trip_ns += (float)gains->round_trip_ns;
	bin->errors += (float)errors;
	bin->oldest_ns = MAX(bin->oldest_ns, (float)row->oldest_age_ns);
	bin->follows_gap |= story->follows_gap;
}

static void count_row(const struct story *story, struct story_conn *conn, const struct row *row)
{
	struct counters gains;
	uint64_t errors;

	if (!conn->is_taken && row->source->has_older_totals)
		count_from_here(conn, row);
	gains = counters_take_gains(&conn->taken, &row->totals);
	errors = take_gain(&conn->errors_taken, row_errors(row));
	counters_add(&conn->totals, &gains);
	conn->failed += take_gain(&conn->failed_taken, row_tallies_of(row, EVENT_request_error));
	conn->recorded_ns +=
		row->closed_ns && !SUM(gains.latency) ? 0 : story->snapshot->sample_interval_ns;
	conn->knows = row->knows;
	conn->is_taken = true;
	memcpy(conn->local, row->local, sizeof(conn->local));
	memcpy(conn->peer, row->peer, sizeof(conn->peer));
	if (conn->bins)
		fill_bin(story,
			 &conn->bins[timeline_part(story->first_ns, story->last_ns,
						   story->latest_ns, STORY_BINS)],
			 row, &gains, errors);
}

void story_take_refresh(struct story *story)
{
	const struct snapshot *snapshot = story->snapshot;

	if (!story->episodes.follow)
		story_start(story);
	story->latest_ns = snapshot_wall_ns(snapshot, snapshot->time_ns);
	episodes_update(&story->episodes, snapshot);
	for_each_row(row, snapshot) {
		struct story_conn *conn = conn_of(story, row);

		if (!conn)
			continue;
		count_row(story, conn, row);
		lines_clear(&conn->events);
	}
	story->follows_gap = false;
	ports_clear(&story->ports_before);
	ports_copy(&story->ports_before, &snapshot->ports);
}

/* What the sources could not see belongs in a report, or its silence would read as health. */
static void end_run(struct story *story)
{
	struct draft draft;

	if (!story->episodes.follow)
		return;
	notice_sources(draft_open(&draft, &plain), story->snapshot);
	notice_losses(&draft.page, story->snapshot);
	keep_new_lines(&draft, &story->notices);
	episodes_clear(&story->episodes);
	story->episodes.follow = NULL;
	for (struct story_conn *conn = story->conns; conn; conn = conn->hh.next)
		count_from_here(conn, NULL);
}

void story_take_gap(struct story *story, uint64_t from_ns, uint64_t to_ns, const char *why)
{
	struct chapter *gap = chapter_add(story);

	end_run(story);
	*gap = (struct chapter){ .from_ns = from_ns, .to_ns = to_ns, .verdict = must(strdup(why)) };
}

/*
 * A stall is noticed after it has begun, and so may belong before an incident that opened earlier.
 * Nothing passes a gap, since the clock may have been set there.
 */
static void sort_chapters(struct story *story)
{
	for (size_t i = 1; i < story->nr_chapters; i++) {
		struct chapter *chapter = story->chapters[i], **at = &story->chapters[i];

		for (; at > story->chapters && chapter->subject && at[-1]->subject &&
		       at[-1]->from_ns > chapter->from_ns && at[-1]->from_ns <= chapter->to_ns;
		     at--)
			at[0] = at[-1];
		*at = chapter;
	}
}

void story_finish(struct story *story)
{
	end_run(story);
	chapters_cut(story);
	sort_chapters(story);
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow uthash's list through a deletion
void story_clear(struct story *story)
{
	while (story->conns) {
		struct story_conn *conn = story->conns;

		HASH_DEL(story->conns, conn);
		lines_clear(&conn->events);
		free(conn->subject);
		free(conn->bins);
		free(conn);
	}
	while (story->nr_chapters)
		chapter_free(story->chapters[--story->nr_chapters]);
	free(story->chapters);
	free(story->sightings);
	lines_clear(&story->notices);
	lines_clear(&story->joins);
	ports_clear(&story->ports_before);
	episodes_clear(&story->episodes);
}
// NOLINTEND(clang-analyzer-unix.Malloc)
