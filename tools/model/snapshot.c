// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/snapshot.h"

#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/model/incident.h"
#include "tools/model/paths.h"
#include "tools/model/slowness.h"

/* Evicting many at once spares a search for each new row. */
#define ROWS_TO_EVICT (MAX_ROWS / 16)

/* The screen wants room for who is busy now, whereas Prometheus must get to scrape a last total. */
#define SHARE_PATIENCE_NS (2 * NS_PER_S)
#define SERIES_PATIENCE_NS CLOSED_ROW_LIFE_NS

static int names_taken_by(const struct row_key *key)
{
	return 1 + (int)(strlen(key->name) / USER_NAME_BYTES);
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow uthash's list through a deletion
void snapshot_remove_row(struct snapshot *snapshot, struct row *row)
{
	snapshot_tell(snapshot, (struct deed){ DEED_remove, row });
	row->source->nr_rows--;
	quota_add(&snapshot->user_names, row->key.uid, -names_taken_by(&row->key));
	HASH_DEL(snapshot->rows, row);
	row_free(row);
}

/* Returns how many it removed. */
static size_t remove_closed_rows(struct snapshot *snapshot, const struct source_status *source,
				 uint64_t closed_for_ns, size_t most)
{
	struct row *row, *next;
	size_t removed = 0;

	HASH_ITER(hh, snapshot->rows, row, next) {
		if (removed < most && row->source == source && row->closed_ns && !row->holders &&
		    snapshot->time_ns - row->closed_ns >= closed_for_ns) {
			snapshot_remove_row(snapshot, row);
			removed++;
		}
	}
	return removed;
}

void snapshot_drop_rows(struct snapshot *snapshot, const struct source_status *source)
{
	struct row *row, *next;

	HASH_ITER(hh, snapshot->rows, row, next)
		if (row->source == source)
			snapshot_remove_row(snapshot, row);
}

void snapshot_clear(struct snapshot *snapshot)
{
	while (snapshot->rows)
		snapshot_remove_row(snapshot, snapshot->rows);
	ports_clear(&snapshot->ports);
	ledger_clear(&snapshot->cgroup_series);
}
// NOLINTEND(clang-analyzer-unix.Malloc)

static void take_knowledge(struct row *row)
{
	row->knows = row->source->knows[row->key.role];
	/* Present from the start, so that Prometheus's increase() sees the first. */
	for (const uint32_t *error = row->source->map_errors; error && *error; error++)
		row_add_tally(row, *error, 0);
}

void snapshot_change_level(struct snapshot *snapshot, const struct source_status *source)
{
	for_each_row(row, snapshot)
		if (row->source == source)
			take_knowledge(row);
}

static size_t key_size(const struct row_key *key)
{
	return offsetof(struct row_key, name) + strlen(key->name);
}

struct source_status *snapshot_find_source(const struct snapshot *snapshot, const char *name)
{
	for_each_source(source, snapshot)
		if (!strcmp(source->name, name))
			return (struct source_status *)source;
	return NULL;
}

struct row *snapshot_find_row(const struct snapshot *snapshot, const struct row_key *key)
{
	struct row *row;

	HASH_FIND(hh, snapshot->rows, key, key_size(key), row);
	return row;
}

static struct row_key key_of(const struct snapshot *snapshot, const struct source_status *source,
			     enum rdmascope_role role, const char *name, uint32_t uid)
{
	struct row_key key = { .source = source - snapshot->sources, .role = role, .uid = uid };

	text_sanitize(key.name, sizeof(key.name), name, SIZE_MAX);
	return key;
}

struct row *snapshot_user_row(struct snapshot *snapshot, struct source_status *source,
			      enum rdmascope_role role, const char *name, uint32_t uid)
{
	struct row_key key = key_of(snapshot, source, role, name, uid);
	struct row *row = snapshot_find_row(snapshot, &key);

	if (row)
		return row;
	if (source->nr_rows == MAX_ROWS)
		return NULL;
	row = must(calloc(1, sizeof(*row)));
	row->source = source;
	row->key = key;
	row_set_paths(row, NULL, 0);
	take_knowledge(row);
	HASH_ADD(hh, snapshot->rows, key, key_size(&key), row);
	source->nr_rows++;
	quota_add(&snapshot->user_names, uid, names_taken_by(&key));
	snapshot->unsorted = true;
	return row;
}

struct row *snapshot_row(struct snapshot *snapshot, struct source_status *source,
			 enum rdmascope_role role, const char *name)
{
	return snapshot_user_row(snapshot, source, role, name, 0);
}

struct row *snapshot_described_row(struct snapshot *snapshot, struct source_status *source,
				   const struct description *description)
{
	uint32_t uid = description->uid;
	struct row_key key = key_of(snapshot, source, description->role, description->name, uid);

	if (quota_allows(&snapshot->user_names, uid, MAX_USER_NAMES, MAX_NAMES_OF_ALL_USERS) ||
	    snapshot_find_row(snapshot, &key))
		return snapshot_user_row(snapshot, source, key.role, description->name, uid);
	source->lost[LOSS_user_budget]++;
	key = key_of(snapshot, source, key.role, EXCESS_ROW_NAME, uid);
	/* Subordinate uids could otherwise make such a row each. */
	if (snapshot->user_names.all_held >= 2 * MAX_NAMES_OF_ALL_USERS)
		return snapshot_find_row(snapshot, &key);
	return snapshot_user_row(snapshot, source, key.role, key.name, uid);
}

void snapshot_copy(struct snapshot *copy, const struct snapshot *snapshot)
{
	*copy = *snapshot;
	copy->rows = NULL;
	copy->observer = NULL;
	copy->cgroup_series = ledger_copy(&snapshot->cgroup_series);
	ports_copy(&copy->ports, &snapshot->ports);
	for_each_row(original, snapshot) {
		struct row *row = row_copy(original);

		row->source = &copy->sources[row->key.source];
		HASH_ADD(hh, copy->rows, key, key_size(&row->key), row);
	}
}

static void publish(struct snapshot *snapshot, struct row *row, const struct event *event)
{
	/* A flood of slow requests would push the errors out. */
	if (event->report.cause.kind != EVENT_slow)
		row_keep_event(row, event);
	if (snapshot->listener)
		snapshot->listener(row, event, snapshot->listener_arg);
}

static void announce_suppressed(struct snapshot *snapshot, struct row *row, enum event_kind kind,
				uint64_t now)
{
	struct event event = {
		.report = { .time_ns = now, .cause.kind = EVENT_suppressed },
		.of = kind,
		.count = row->totals.suppressed[kind] - row->suppression[kind].announced,
	};

	if (!event.count)
		return;
	row->suppression[kind].announced += event.count;
	publish(snapshot, row, &event);
}

static bool window_is_over(const struct snapshot *snapshot, const struct row *row,
			   enum event_kind kind, uint64_t now)
{
	return !row->suppression[kind].window_ns ||
	       now >= row->suppression[kind].window_ns + snapshot->error_interval_ns;
}

void snapshot_report(struct snapshot *snapshot, struct row *row, const struct report *report,
		     const struct labels *labels)
{
	enum event_kind kind = report->cause.kind;

	snapshot_tell(snapshot, (struct deed){ DEED_report, row, report, labels });
	if (event_is_error(kind)) {
		if (window_is_over(snapshot, row, kind, report->time_ns)) {
			/* Before the first window, anything suppressed came after this report. */
			if (row->suppression[kind].window_ns)
				announce_suppressed(snapshot, row, kind, report->time_ns);
			row->suppression[kind].window_ns = report->time_ns;
		}
		incident_note_cause(row, report);
	}
	publish(snapshot, row, &(struct event){ .report = *report, .labels = labels });
}

void snapshot_note(struct snapshot *snapshot, struct row *row, enum trouble trouble,
		   const struct stall *stall)
{
	snapshot_tell(snapshot,
		      (struct deed){ DEED_note, row, .trouble = trouble, .stall = stall });
	if (trouble == TROUBLE_stall)
		incident_note_stall(row, stall);
	else if (trouble == TROUBLE_outage)
		incident_note_outage(row, snapshot->time_ns);
	else
		incident_note_failures(row, snapshot->time_ns);
}

void snapshot_announce_all_suppressed(struct snapshot *snapshot)
{
	snapshot_tell(snapshot, (struct deed){ DEED_announce });
	for_each_row(row, snapshot)
		for (int kind = 0; kind < NR_ERROR_EVENTS; kind++)
			announce_suppressed(snapshot, row, kind, snapshot->time_ns);
}

void snapshot_begin(struct snapshot *snapshot, uint64_t now, int64_t wall_offset_ns)
{
	snapshot->time_ns = now;
	snapshot->wall_offset_ns = wall_offset_ns;
	for_each_row(row, snapshot) {
		row->members = 0;
		row->in_flight = row->credits = row->oldest_age_ns = row->unacked_age_ns = 0;
		row->state = CONN_unknown;
		row->has_failed_ops = row->has_silent_send = false;
		row_name_stall(row, NULL);
	}
	snapshot_tell(snapshot, (struct deed){ DEED_begin });
}

/* What the kernel has given up does not count as closed, and so stays in sight. */
static void settle_state(struct row *row, uint64_t now)
{
	if (row_is_up(row))
		row->was_given_up = false;
	if (row->was_given_up && row->state == CONN_unknown)
		row->state = CONN_given_up;
	if (row->members || row->was_given_up)
		row->closed_ns = 0;
	else if (!row->closed_ns)
		row->closed_ns = now;
}

static void settle_row(struct snapshot *snapshot, struct row *row)
{
	for (int kind = 0; kind < NR_ERROR_EVENTS; kind++)
		if (window_is_over(snapshot, row, kind, snapshot->time_ns))
			announce_suppressed(snapshot, row, kind, snapshot->time_ns);
	slowness_settle(row, &snapshot->ports, snapshot->time_ns);
	incident_settle(row, snapshot->time_ns);
}

static uint64_t ago(const struct snapshot *snapshot, uint64_t ns)
{
	return snapshot->time_ns - MIN(snapshot->time_ns, ns);
}

/* A series that goes is not added to the others, which Prometheus would take for traffic. */
static void make_room_for_shares(struct snapshot *snapshot)
{
	if (!snapshot->keeps_closed_rows)
		ledger_make_room(&snapshot->cgroup_series, MAX_CGROUP_SERIES,
				 ago(snapshot, SERIES_PATIENCE_NS), false);
	for_each_row(row, snapshot)
		for (int by = BY_target; snapshot->keeps_all_shares && by < BY_procedure; by++)
			ledger_make_room(&row->shares[by], most_shares_of(row),
					 ago(snapshot, SHARE_PATIENCE_NS), true);
}

void snapshot_settle(struct snapshot *snapshot)
{
	snapshot_tell(snapshot, (struct deed){ DEED_settle });
	for_each_row(row, snapshot)
		settle_state(row, snapshot->time_ns);
	paths_settle(snapshot->rows);
	make_room_for_shares(snapshot);
	for_each_row(row, snapshot)
		settle_row(snapshot, row);
	for_each_source(source, snapshot) {
		if (source->nr_rows && !snapshot->keeps_closed_rows)
			remove_closed_rows(snapshot, source, CLOSED_ROW_LIFE_NS, SIZE_MAX);
		/* Closed rows make way early, rather than keep live ones out. */
		if (source->nr_rows > MAX_ROWS - ROWS_TO_EVICT)
			source->lost[LOSS_row_limit] +=
				remove_closed_rows(snapshot, source, 0, ROWS_TO_EVICT);
	}
	if (snapshot->unsorted)
		HASH_SORT(snapshot->rows, row_compare);
	snapshot->unsorted = false;
	snapshot_tell(snapshot, (struct deed){ DEED_settled });
}

void snapshot_restart_totals(struct snapshot *snapshot)
{
	for_each_row(row, snapshot) {
		if (row->source->has_older_totals)
			continue;
		row->totals = (struct counters){};
		for (size_t i = 0; i < row->nr_tallies; i++)
			row->tallies[i].count = 0;
		for (int by = 0; by < NR_DIMENSIONS; by++)
			ledger_clear(&row->shares[by]);
		row->incident.before = row->incident.during = (struct incident_marks){};
		row->incident.errors_settled = row->incident.errors_reported = 0;
		slowness_forget(row);
		free(row->trend);
		row->trend = NULL;
		memset(row->slowdowns, 0, sizeof(row->slowdowns));
		memset(row->suppression, 0, sizeof(row->suppression));
	}
	ledger_clear(&snapshot->cgroup_series);
	snapshot->counted_from_ns = snapshot->time_ns;
	snapshot_tell(snapshot, (struct deed){ DEED_restart });
}

uint64_t snapshot_lost(const struct snapshot *snapshot)
{
	uint64_t lost = 0;

	for_each_source(source, snapshot)
		lost += SUM(source->lost);
	return lost;
}
