// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/snapshot.h"

#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/diagnosis/failure.h"
#include "tools/diagnosis/slowness.h"
#include "tools/model/paths.h"

/* Evicting many at once spares a search for each new connection. */
#define CONNS_TO_EVICT (MAX_CONNS / 16)

/* The screen wants room for who is busy now, whereas Prometheus must get to scrape a last total. */
#define ENTRY_IDLE_NS (2 * NS_PER_S)
#define SERIES_IDLE_NS CLOSED_CONN_LIFE_NS

static int names_taken_by(const struct conn_key *key)
{
	return 1 + (int)(strlen(key->name) / USER_NAME_BYTES);
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow uthash's list through a deletion
void snapshot_remove_conn(struct snapshot *snapshot, struct conn *conn)
{
	snapshot_notify(snapshot, (struct model_update){ UPDATE_remove, conn });
	conn->source->nr_conns--;
	quota_add(&snapshot->user_names, conn->key.uid, -names_taken_by(&conn->key));
	HASH_DEL(snapshot->conns, conn);
	conn_free(conn);
}

/* Returns how many it removed. */
static size_t remove_closed_conns(struct snapshot *snapshot, const struct source_status *source,
				  uint64_t closed_for_ns, size_t most)
{
	struct conn *conn, *next;
	size_t removed = 0;

	HASH_ITER(hh, snapshot->conns, conn, next) {
		if (removed < most && conn->source == source && conn->closed_ns && !conn->holders &&
		    snapshot->time_ns - conn->closed_ns >= closed_for_ns) {
			snapshot_remove_conn(snapshot, conn);
			removed++;
		}
	}
	return removed;
}

void snapshot_drop_conns(struct snapshot *snapshot, const struct source_status *source)
{
	struct conn *conn, *next;

	HASH_ITER(hh, snapshot->conns, conn, next)
		if (conn->source == source)
			snapshot_remove_conn(snapshot, conn);
}

void snapshot_clear(struct snapshot *snapshot)
{
	while (snapshot->conns)
		snapshot_remove_conn(snapshot, snapshot->conns);
	ports_clear(&snapshot->ports);
	breakdown_clear(&snapshot->cgroup_series);
}
// NOLINTEND(clang-analyzer-unix.Malloc)

static void copy_caps(struct conn *conn)
{
	conn->caps = conn->source->caps[conn->key.role];
	/* Present from the start, so that Prometheus's increase() sees the first. */
	for (const uint32_t *error = conn->source->map_errors; error && *error; error++)
		conn_add_error_count(conn, *error, 0);
}

void snapshot_change_level(struct snapshot *snapshot, const struct source_status *source)
{
	for_each_conn(conn, snapshot)
		if (conn->source == source)
			copy_caps(conn);
}

static size_t key_size(const struct conn_key *key)
{
	return offsetof(struct conn_key, name) + strlen(key->name);
}

struct source_status *snapshot_find_source(const struct snapshot *snapshot, const char *name)
{
	for_each_source(source, snapshot)
		if (!strcmp(source->name, name))
			return (struct source_status *)source;
	return NULL;
}

struct conn *snapshot_find_conn(const struct snapshot *snapshot, const struct conn_key *key)
{
	struct conn *conn;

	HASH_FIND(hh, snapshot->conns, key, key_size(key), conn);
	return conn;
}

static struct conn_key key_of(const struct snapshot *snapshot, const struct source_status *source,
			      enum rdmascope_role role, const char *name, uint32_t uid)
{
	struct conn_key key = { .source = source - snapshot->sources, .role = role, .uid = uid };

	text_sanitize(key.name, sizeof(key.name), name, SIZE_MAX);
	return key;
}

struct conn *snapshot_user_conn(struct snapshot *snapshot, struct source_status *source,
				enum rdmascope_role role, const char *name, uint32_t uid)
{
	struct conn_key key = key_of(snapshot, source, role, name, uid);
	struct conn *conn = snapshot_find_conn(snapshot, &key);

	if (conn)
		return conn;
	if (source->nr_conns == MAX_CONNS)
		return NULL;
	conn = must(calloc(1, sizeof(*conn)));
	conn->source = source;
	conn->key = key;
	conn_set_paths(conn, NULL, 0);
	copy_caps(conn);
	HASH_ADD(hh, snapshot->conns, key, key_size(&key), conn);
	source->nr_conns++;
	quota_add(&snapshot->user_names, uid, names_taken_by(&key));
	snapshot->unsorted = true;
	return conn;
}

struct conn *snapshot_conn(struct snapshot *snapshot, struct source_status *source,
			   enum rdmascope_role role, const char *name)
{
	return snapshot_user_conn(snapshot, source, role, name, 0);
}

struct conn *snapshot_described_conn(struct snapshot *snapshot, struct source_status *source,
				     const struct description *description)
{
	uint32_t uid = description->uid;
	struct conn_key key = key_of(snapshot, source, description->role, description->name, uid);

	if (quota_allows(&snapshot->user_names, uid, MAX_USER_NAMES, MAX_NAMES_OF_ALL_USERS) ||
	    snapshot_find_conn(snapshot, &key))
		return snapshot_user_conn(snapshot, source, key.role, description->name, uid);
	source->lost[LOSS_user_budget]++;
	key = key_of(snapshot, source, key.role, EXCESS_CONN_NAME, uid);
	/* Subordinate uids could otherwise make such a connection each. */
	if (snapshot->user_names.all_held >= 2 * MAX_NAMES_OF_ALL_USERS)
		return snapshot_find_conn(snapshot, &key);
	return snapshot_user_conn(snapshot, source, key.role, key.name, uid);
}

void snapshot_copy(struct snapshot *copy, const struct snapshot *snapshot)
{
	*copy = *snapshot;
	copy->conns = NULL;
	copy->observer = NULL;
	copy->cgroup_series = breakdown_copy(&snapshot->cgroup_series);
	ports_copy(&copy->ports, &snapshot->ports);
	for_each_conn(original, snapshot) {
		struct conn *conn = conn_copy(original);

		conn->source = &copy->sources[conn->key.source];
		HASH_ADD(hh, copy->conns, key, key_size(&conn->key), conn);
	}
}

static void publish(struct snapshot *snapshot, struct conn *conn, const struct event *event)
{
	/* A flood of slow requests would push the errors out. */
	if (event->raw.cause.kind != EVENT_slow)
		conn_keep_event(conn, event);
	if (snapshot->listener)
		snapshot->listener(conn, event, snapshot->listener_arg);
}

static void announce_suppressed(struct snapshot *snapshot, struct conn *conn, enum event_kind kind,
				uint64_t now)
{
	struct event event = {
		.raw = { .time_ns = now, .cause.kind = EVENT_suppressed },
		.of = kind,
		.count = conn->totals.suppressed[kind] - conn->suppression[kind].announced,
	};

	if (!event.count)
		return;
	conn->suppression[kind].announced += event.count;
	publish(snapshot, conn, &event);
}

static bool window_is_over(const struct snapshot *snapshot, const struct conn *conn,
			   enum event_kind kind, uint64_t now)
{
	return !conn->suppression[kind].window_ns ||
	       now >= conn->suppression[kind].window_ns + snapshot->error_interval_ns;
}

void snapshot_add_event(struct snapshot *snapshot, struct conn *conn, const struct raw_event *raw,
			const struct labels *labels)
{
	enum event_kind kind = raw->cause.kind;

	snapshot_notify(snapshot, (struct model_update){ UPDATE_event, conn, raw, labels });
	if (event_is_error(kind)) {
		if (window_is_over(snapshot, conn, kind, raw->time_ns)) {
			/* Before the first window, anything suppressed came after this report. */
			if (conn->suppression[kind].window_ns)
				announce_suppressed(snapshot, conn, kind, raw->time_ns);
			conn->suppression[kind].window_ns = raw->time_ns;
		}
		incident_add_cause(conn, raw);
	}
	publish(snapshot, conn, &(struct event){ .raw = *raw, .labels = labels });
}

void snapshot_add_trouble(struct snapshot *snapshot, struct conn *conn, enum trouble trouble,
			  const struct stall *stall)
{
	snapshot_notify(snapshot, (struct model_update){ UPDATE_trouble, conn, .trouble = trouble,
							 .stall = stall });
	if (trouble == TROUBLE_stall)
		incident_add_stall(conn, stall);
	else if (trouble == TROUBLE_outage)
		incident_add_outage(conn, snapshot->time_ns);
	else
		incident_add_failures(conn, snapshot->time_ns);
}

void snapshot_announce_all_suppressed(struct snapshot *snapshot)
{
	snapshot_notify(snapshot, (struct model_update){ UPDATE_announce });
	for_each_conn(conn, snapshot)
		for (int kind = 0; kind < NR_ERROR_EVENTS; kind++)
			announce_suppressed(snapshot, conn, kind, snapshot->time_ns);
}

void snapshot_begin(struct snapshot *snapshot, uint64_t now, int64_t wall_offset_ns)
{
	snapshot->time_ns = now;
	snapshot->wall_offset_ns = wall_offset_ns;
	for_each_conn(conn, snapshot) {
		conn->nr_instances = 0;
		conn->in_flight = conn->credits = conn->oldest_age_ns = conn->unacked_age_ns = 0;
		conn->state = CONN_unknown;
		conn->has_failed_ops = conn->has_silent_send = false;
		conn_name_stall(conn, NULL);
	}
	snapshot_notify(snapshot, (struct model_update){ UPDATE_begin });
}

/* What the kernel has given up does not count as closed, and so stays in sight. */
static void evaluate_state(struct conn *conn, uint64_t now)
{
	if (conn_is_up(conn))
		conn->was_given_up = false;
	if (conn->was_given_up && conn->state == CONN_unknown)
		conn->state = CONN_given_up;
	if (conn->nr_instances || conn->was_given_up)
		conn->closed_ns = 0;
	else if (!conn->closed_ns)
		conn->closed_ns = now;
}

static void evaluate_conn(struct snapshot *snapshot, struct conn *conn)
{
	for (int kind = 0; kind < NR_ERROR_EVENTS; kind++)
		if (window_is_over(snapshot, conn, kind, snapshot->time_ns))
			announce_suppressed(snapshot, conn, kind, snapshot->time_ns);
	slowness_evaluate(conn, &snapshot->ports, snapshot->time_ns);
	incident_evaluate(conn, snapshot->time_ns);
}

static uint64_t ago(const struct snapshot *snapshot, uint64_t ns)
{
	return snapshot->time_ns - MIN(snapshot->time_ns, ns);
}

/* A series that goes is not added to the others, which Prometheus would take for traffic. */
static void make_room_in_breakdowns(struct snapshot *snapshot)
{
	if (!snapshot->keeps_closed_conns)
		breakdown_make_room(&snapshot->cgroup_series, MAX_CGROUP_SERIES,
				    ago(snapshot, SERIES_IDLE_NS), false);
	for_each_conn(conn, snapshot)
		for (int by = BY_target; snapshot->keeps_all_breakdowns && by < BY_procedure; by++)
			breakdown_make_room(&conn->breakdowns[by], max_entries_of(conn),
					    ago(snapshot, ENTRY_IDLE_NS), true);
}

void snapshot_evaluate(struct snapshot *snapshot)
{
	snapshot_notify(snapshot, (struct model_update){ UPDATE_evaluate });
	for_each_conn(conn, snapshot)
		evaluate_state(conn, snapshot->time_ns);
	paths_evaluate(snapshot->conns);
	make_room_in_breakdowns(snapshot);
	for_each_conn(conn, snapshot)
		evaluate_conn(snapshot, conn);
	for_each_source(source, snapshot) {
		if (source->nr_conns && !snapshot->keeps_closed_conns)
			remove_closed_conns(snapshot, source, CLOSED_CONN_LIFE_NS, SIZE_MAX);
		/* Closed connections make way early, rather than keep live ones out. */
		if (source->nr_conns > MAX_CONNS - CONNS_TO_EVICT)
			source->lost[LOSS_row_limit] +=
				remove_closed_conns(snapshot, source, 0, CONNS_TO_EVICT);
	}
	if (snapshot->unsorted)
		HASH_SORT(snapshot->conns, conn_compare);
	snapshot->unsorted = false;
	snapshot_notify(snapshot, (struct model_update){ UPDATE_evaluated });
}

void snapshot_restart_totals(struct snapshot *snapshot)
{
	for_each_conn(conn, snapshot) {
		if (conn->source->has_older_totals)
			continue;
		conn->totals = (struct counters){};
		for (size_t i = 0; i < conn->nr_error_counts; i++)
			conn->error_counts[i].count = 0;
		for (int by = 0; by < NR_DIMENSIONS; by++)
			breakdown_clear(&conn->breakdowns[by]);
		conn->incident.before = conn->incident.during = (struct incident_marks){};
		conn->incident.errors_evaluated = conn->incident.errors_reported = 0;
		slowness_forget(conn);
		free(conn->trend);
		conn->trend = NULL;
		memset(conn->slowdowns, 0, sizeof(conn->slowdowns));
		memset(conn->suppression, 0, sizeof(conn->suppression));
	}
	breakdown_clear(&snapshot->cgroup_series);
	snapshot->counted_from_ns = snapshot->time_ns;
	snapshot_notify(snapshot, (struct model_update){ UPDATE_restart });
}

uint64_t snapshot_lost(const struct snapshot *snapshot)
{
	uint64_t lost = 0;

	for_each_source(source, snapshot)
		lost += SUM(source->lost);
	return lost;
}
