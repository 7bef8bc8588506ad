// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/report/gather.h"

#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/views/text/events.h"
#include "tools/views/text/notices.h"

#define MAX_HISTORY_CONNS 32768
#define REQUESTS_PER_INCIDENT 20

/* NTP slews a clock by far less between two refreshes. */
#define LEAST_STEP_NS NS_PER_S
#define MAX_CLOCK_STEPS 100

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

/* It is found by its subject, since another run may number the sources differently. */
static struct conn_history *history_of(struct history *history, const struct conn *conn)
{
	struct text_buf subject = subject_of(conn);
	struct conn_history *found;

	HASH_FIND_STR(history->conns, subject.text, found);
	if (found || HASH_COUNT(history->conns) >= MAX_HISTORY_CONNS / (conn->key.uid ? 2 : 1))
		return found;
	found = must(calloc(1, sizeof(*found)));
	found->history = history;
	found->subject = must(strdup(subject.text));
	found->name = must(strdup(conn->key.name));
	found->role = conn->key.role;
	found->uid = conn->key.uid;
	HASH_ADD_KEYPTR(hh, history->conns, found->subject, strlen(found->subject), found);
	return found;
}

/* NULL if there is no room. */
static struct gathered_conn *conn_of(struct gatherer *gatherer, const struct conn *conn)
{
	struct conn_history *history;
	struct gathered_conn *gathered;

	HASH_FIND(hh, gatherer->conns, &conn->key, conn_key_size(&conn->key), gathered);
	if (gathered)
		return gathered;
	history = history_of(gatherer->history, conn);
	if (!history)
		return NULL;
	gathered = must(calloc(1, sizeof(*gathered)));
	gathered->key = conn->key;
	gathered->history = history;
	HASH_ADD(hh, gatherer->conns, key, conn_key_size(&conn->key), gathered);
	return gathered;
}

static void free_conn(struct gathered_conn *gathered)
{
	lines_clear(&gathered->events);
	free(gathered);
}

static void follow(struct logged_incident *logged, enum transition transition, void *gatherer)
{
	gather_incident(gatherer, logged, transition,
			logged->conn ? conn_of(gatherer, logged->conn) : NULL);
}

static void remember_ports(struct gatherer *gatherer)
{
	ports_clear(&gatherer->ports_before);
	ports_copy(&gatherer->ports_before, &gatherer->snapshot->ports);
}

void gather_start(void *arg)
{
	struct gatherer *gatherer = arg;
	const struct snapshot *snapshot = gatherer->snapshot;

	/* A damaged recording can start again without a gap, which would have ended these. */
	incident_log_clear(&gatherer->incident_log);
	hash_clear(gatherer->conns, free_conn);
	gatherer->incident_log = (struct incident_log){ .follow = follow,
							.arg = gatherer,
							.updated_ns = snapshot->time_ns };
	gatherer->run_start_ns = 0;
	for_each_conn(conn, snapshot)
		gather_begin_counting(conn_of(gatherer, conn), conn, true);
	remember_ports(gatherer);
}

/* A step is taken to correct the clock, so what came before it is moved along. */
static void follow_clock(struct gatherer *gatherer)
{
	const struct snapshot *snapshot = gatherer->snapshot;
	struct history *history = gatherer->history;
	int64_t step_ns =
		(int64_t)((uint64_t)snapshot->wall_offset_ns - (uint64_t)gatherer->wall_offset_ns);
	bool is_step = step_ns > (int64_t)LEAST_STEP_NS || step_ns < -(int64_t)LEAST_STEP_NS;

	gatherer->wall_offset_ns = snapshot->wall_offset_ns;
	if (!gatherer->run_start_ns || !is_step || history->nr_steps == MAX_CLOCK_STEPS)
		return;
	history_shift(history, gatherer->run_start_ns, step_ns);
	gatherer->run_start_ns += (uint64_t)step_ns;
	*array_append(history->steps, history->nr_steps) =
		(struct clock_step){ snapshot_wall_ns(snapshot, snapshot->time_ns), step_ns };
}

static void add_request(struct gatherer *gatherer, const struct conn_history *conn,
			const struct raw_event *raw)
{
	struct history *history = gatherer->history;

	if (!raw->cause.has_xid ||
	    history->nr_requests == REQUESTS_PER_INCIDENT * gatherer->most_incidents ||
	    (raw->cause.kind != EVENT_slow && raw->cause.kind != EVENT_request_error))
		return;
	*array_append(history->requests, history->nr_requests) =
		(struct known_request){ conn, snapshot_wall_ns(gatherer->snapshot, raw->time_ns),
					SUM(raw->stage_ns), raw->cause.xid, raw->cause.err };
}

void gather_event(const struct conn *conn, const struct event *event, void *arg)
{
	struct gatherer *gatherer = arg;
	struct gathered_conn *gathered = conn_of(gatherer, conn);
	struct draft draft;

	if (!gathered)
		return;
	follow_clock(gatherer);
	add_request(gatherer, gathered->history, &event->raw);
	gathered->longest_ns = MAX(gathered->longest_ns, SUM(event->raw.stage_ns));
	gathered->has_broken |= event->raw.cause.breaks;
	gathered->has_hit_retry_limit |= event->raw.cause.kind == EVENT_wc_error &&
					 event->raw.cause.status == RDMASCOPE_WC_RETRY_EXC_ERR;
	event_print_brief(draft_open(&draft, &plain), gatherer->snapshot, conn, event);
	keep_new_lines(&draft, &gathered->events);
}

static void follow_time(struct gatherer *gatherer)
{
	const struct snapshot *snapshot = gatherer->snapshot;
	struct history *history = gatherer->history;

	follow_clock(gatherer);
	gatherer->now_ns = snapshot_wall_ns(snapshot, snapshot->time_ns);
	gatherer->run_start_ns = gatherer->run_start_ns ?: gatherer->now_ns;
	history->first_ns = MIN(history->first_ns ?: UINT64_MAX, gatherer->now_ns);
	history->last_ns = MAX(history->last_ns, gatherer->now_ns);
	gatherer->recorded_ns += snapshot->sample_interval_ns;
	gatherer->nr_intervals += snapshot->sample_interval_ns ? 1 + gatherer->nr_merged : 0;
	history->interval_ns = gatherer->recorded_ns / MAX(gatherer->nr_intervals, 1);
}

void gather_refresh(struct gatherer *gatherer)
{
	if (!gatherer->incident_log.follow)
		gather_start(gatherer);
	follow_time(gatherer);
	incident_log_update(&gatherer->incident_log, gatherer->snapshot);
	for_each_conn(conn, gatherer->snapshot) {
		struct gathered_conn *gathered = conn_of(gatherer, conn);

		if (!gathered)
			continue;
		gather_traffic(gatherer, gathered, conn);
		lines_clear(&gathered->events);
		gathered->longest_ns = 0;
		gathered->has_broken = gathered->has_hit_retry_limit = false;
	}
	remember_ports(gatherer);
}

/* What the sources could not see belongs in a report, or its silence would read as health. */
static void end_run(struct gatherer *gatherer)
{
	struct draft draft;

	if (!gatherer->incident_log.follow)
		return;
	notice_sources(draft_open(&draft, &plain), gatherer->snapshot);
	notice_losses(&draft.page, gatherer->snapshot);
	keep_new_lines(&draft, &gatherer->history->notices);
	incident_log_clear(&gatherer->incident_log);
	gatherer->incident_log.follow = NULL;
	gatherer->run_start_ns = 0;
}

void gather_gap(const struct gap *gap, void *arg)
{
	struct gatherer *gatherer = arg;
	struct history *history = gatherer->history;

	end_run(gatherer);
	gatherer->broke_off_ns = gatherer->snapshot->time_ns;
	*array_append(history->gaps, history->nr_gaps) = *gap;
}

static void sum_up(const struct host_incident *incident)
{
	struct conn_history *conn = incident->conn;

	if (!conn)
		return;
	conn->nr_incidents++;
	conn->trouble_ns += host_incident_length_ns(incident);
	conn->severity = MAX(conn->severity, incident->severity);
}

void gather_finish(struct gatherer *gatherer)
{
	struct history *history = gatherer->history;

	end_run(gatherer);
	gather_cut_incidents(gatherer);
	for (size_t i = 0; i < history->nr_incidents; i++)
		sum_up(history->incidents[i]);
	hash_clear(gatherer->conns, free_conn);
	ports_clear(&gatherer->ports_before);
}
