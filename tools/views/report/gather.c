// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/report/report.h"

#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/model/timeline.h"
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
static struct report_conn *conn_of(struct report *report, const struct conn *conn)
{
	struct report_conn *summary;
	struct text_buf subject = subject_of(conn);

	HASH_FIND_STR(report->conns, subject.text, summary);
	if (summary || HASH_COUNT(report->conns) >= MAX_REPORT_CONNS / (conn->key.uid ? 2 : 1))
		return summary;
	summary = must(calloc(1, sizeof(*summary)));
	summary->subject = must(strdup(subject.text));
	summary->role = conn->key.role;
	summary->uid = conn->key.uid;
	text_copy(summary->source, sizeof(summary->source), conn->source->name);
	if (HASH_COUNT(report->conns) < MAX_CHARTED_CONNS)
		summary->bins = must(calloc(REPORT_BINS, sizeof(*summary->bins)));
	HASH_ADD_KEYPTR(hh, report->conns, summary->subject, strlen(summary->subject), summary);
	return summary;
}

/* What @conn has counted so far is not the report's, if it @began_earlier. */
static void begin_counting(struct report_conn *summary, const struct conn *conn, bool began_earlier)
{
	if (!summary)
		return;
	summary->taken = began_earlier ? conn->totals : (struct counters){};
	summary->failed_taken = began_earlier ? conn_error_counts_of(conn, EVENT_request_error) : 0;
	summary->errors_taken = began_earlier ? conn_errors(conn) : 0;
	summary->epoch = conn->epoch;
}

static void follow(struct logged_incident *logged, enum transition transition, void *report)
{
	report_entry_follow(report, logged, transition,
			    logged->conn ? conn_of(report, logged->conn) : NULL);
}

void report_start(void *arg)
{
	struct report *report = arg;

	/* A damaged recording can start again without a gap, which would have ended these. */
	incident_log_clear(&report->incident_log);
	report->incident_log = (struct incident_log){ .follow = follow,
						      .arg = report,
						      .updated_ns = report->snapshot->time_ns };
	report->follows_gap = true;
	for_each_conn(conn, report->snapshot)
		begin_counting(conn_of(report, conn), conn, true);
	ports_clear(&report->ports_before);
	ports_copy(&report->ports_before, &report->snapshot->ports);
}

static void add_observation(struct report *report, const struct report_conn *summary,
			    const struct raw_event *raw)
{
	if (!raw->cause.has_xid || report->nr_observations == MAX_OBSERVATIONS ||
	    (raw->cause.kind != EVENT_slow && raw->cause.kind != EVENT_request_error))
		return;
	if (!report->observations)
		report->observations =
			must(calloc(MAX_OBSERVATIONS, sizeof(*report->observations)));
	report->observations[report->nr_observations++] =
		(struct observation){ .summary = summary,
				      .end_ns = snapshot_wall_ns(report->snapshot, raw->time_ns),
				      .duration_ns = SUM(raw->stage_ns),
				      .xid = raw->cause.xid,
				      .err = raw->cause.err };
}

void report_add_event(const struct conn *conn, const struct event *event, void *arg)
{
	struct report *report = arg;
	struct report_conn *summary = conn_of(report, conn);
	struct draft draft;

	if (!summary)
		return;
	add_observation(report, summary, &event->raw);
	event_print_brief(draft_open(&draft, &plain), report->snapshot, conn, event);
	keep_new_lines(&draft, &summary->events);
}

static void fill_bin(const struct report *report, struct bin *bin, const struct conn *conn,
		     const struct counters *gains, uint64_t errors)
{
	bin->seconds += (float)report->snapshot->sample_interval_ns / (float)NS_PER_S;
	bin->requests += (float)SUM(gains->latency);
	bin->bytes += (float)SUM(gains->bytes);
	bin->duration_ns += (float)SUM(gains->duration_ns);
	bin->trips += (float)SUM(gains->round_trips);
	bin->trip_ns += (float)gains->round_trip_ns;
	bin->errors += (float)errors;
	bin->oldest_ns = MAX(bin->oldest_ns, (float)conn->gauges.oldest_age_ns);
	bin->follows_gap |= report->follows_gap;
}

static void count_conn(const struct report *report, struct report_conn *summary,
		       const struct conn *conn)
{
	struct counters gains;
	uint64_t errors;

	if (summary->epoch != conn->epoch)
		begin_counting(summary, conn, conn->source->has_older_totals);
	gains = counters_take_gains(&summary->taken, &conn->totals);
	errors = take_gain(&summary->errors_taken, conn_errors(conn));
	counters_add(&summary->totals, &gains);
	summary->failed +=
		take_gain(&summary->failed_taken, conn_error_counts_of(conn, EVENT_request_error));
	summary->recorded_ns +=
		conn->closed_ns && !SUM(gains.latency) ? 0 : report->snapshot->sample_interval_ns;
	summary->caps = conn->info.caps;
	memcpy(summary->local, conn->info.local, sizeof(summary->local));
	memcpy(summary->peer, conn->info.peer, sizeof(summary->peer));
	if (summary->bins)
		fill_bin(report,
			 &summary->bins[timeline_part(report->first_ns, report->last_ns,
						      report->latest_ns, REPORT_BINS)],
			 conn, &gains, errors);
}

void report_add_refresh(struct report *report)
{
	const struct snapshot *snapshot = report->snapshot;

	if (!report->incident_log.follow)
		report_start(report);
	report->latest_ns = snapshot_wall_ns(snapshot, snapshot->time_ns);
	incident_log_update(&report->incident_log, snapshot);
	for_each_conn(conn, snapshot) {
		struct report_conn *summary = conn_of(report, conn);

		if (!summary)
			continue;
		count_conn(report, summary, conn);
		lines_clear(&summary->events);
	}
	report->follows_gap = false;
	ports_clear(&report->ports_before);
	ports_copy(&report->ports_before, &snapshot->ports);
}

/* What the sources could not see belongs in a report, or its silence would read as health. */
static void end_run(struct report *report)
{
	struct draft draft;

	if (!report->incident_log.follow)
		return;
	notice_sources(draft_open(&draft, &plain), report->snapshot);
	notice_losses(&draft.page, report->snapshot);
	keep_new_lines(&draft, &report->notices);
	incident_log_clear(&report->incident_log);
	report->incident_log.follow = NULL;
}

void report_add_gap(struct report *report, uint64_t from_ns, uint64_t to_ns, const char *why)
{
	struct report_entry *gap = report_entry_add(report);

	end_run(report);
	report->broke_off_ns = report->snapshot->time_ns;
	*gap = (struct report_entry){ .from_ns = from_ns,
				      .to_ns = to_ns,
				      .verdict = must(strdup(why)) };
}

/*
 * A stall is noticed after it has begun, and so may belong before an incident that opened earlier.
 * Nothing passes a gap, since the clock may have been set there.
 */
static void sort_entries(struct report *report)
{
	for (size_t i = 1; i < report->nr_entries; i++) {
		struct report_entry *entry = report->entries[i], **at = &report->entries[i];

		for (; at > report->entries && entry->subject && at[-1]->subject &&
		       at[-1]->from_ns > entry->from_ns && at[-1]->from_ns <= entry->to_ns;
		     at--)
			at[0] = at[-1];
		*at = entry;
	}
}

void report_finish(struct report *report)
{
	end_run(report);
	report_entries_cut(report);
	sort_entries(report);
}

static void free_conn(struct report_conn *summary)
{
	lines_clear(&summary->events);
	free(summary->subject);
	free(summary->bins);
	free(summary);
}

void report_clear(struct report *report)
{
	hash_clear(report->conns, free_conn);
	while (report->nr_entries)
		report_entry_free(report->entries[--report->nr_entries]);
	free(report->entries);
	free(report->observations);
	lines_clear(&report->notices);
	lines_clear(&report->joins);
	ports_clear(&report->ports_before);
	incident_log_clear(&report->incident_log);
}
