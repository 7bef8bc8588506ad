// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/update.h"

#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/model/breakdowns.h"
#include "tools/model/incidents.h"
#include "tools/model/paths.h"

static void update_source(struct snapshot *snapshot, const struct input *input)
{
	struct source_status *source = &snapshot->sources[input->index];
	size_t nr_conns = source->nr_conns;

	*source = *input->status;
	source->nr_conns = nr_conns;
	snapshot->nr_sources = MAX(snapshot->nr_sources, input->index + 1);
}

static struct conn *add_conn(struct snapshot *snapshot, const struct conn_key *key)
{
	struct conn *conn;

	if (snapshot->sources[key->source].nr_conns == MAX_CONNS)
		return NULL;
	conn = must(calloc(1, sizeof(*conn)));
	conn->key = *key;
	conn->source = &snapshot->sources[key->source];
	conn->epoch = ++snapshot->nr_epochs;
	HASH_ADD(hh, snapshot->conns, key, conn_key_size(key), conn);
	snapshot->sources[key->source].nr_conns++;
	snapshot->unsorted = true;
	return conn;
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow uthash's list through a deletion
static void remove_incident(struct snapshot *snapshot, struct incident *incident)
{
	HASH_DEL(snapshot->incidents, incident);
	free(incident);
}

static void remove_conn(struct snapshot *snapshot, struct conn *conn)
{
	if (conn->incident)
		remove_incident(snapshot, (struct incident *)conn->incident);
	snapshot->sources[conn->key.source].nr_conns--;
	HASH_DEL(snapshot->conns, conn);
	conn_free(conn);
}

static void update_ports(struct snapshot *snapshot, const struct ports *ports)
{
	struct incident *incident, *next;

	ports_clear(&snapshot->ports);
	ports_copy(&snapshot->ports, ports);
	HASH_ITER(hh, snapshot->incidents, incident, next)
		if (incident->key.source == SOURCE_OF_PORTS &&
		    !incident_port(snapshot, &incident->key))
			remove_incident(snapshot, incident);
}
// NOLINTEND(clang-analyzer-unix.Malloc)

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

static void add_event(struct snapshot *snapshot, struct conn *conn, const struct input *input)
{
	const struct raw_event *raw = input->event;
	enum event_kind kind = raw->cause.kind;

	if (event_is_error(kind) && window_is_over(snapshot, conn, kind, raw->time_ns)) {
		/* Before the first window, anything suppressed came after this event. */
		if (conn->suppression[kind].window_ns)
			announce_suppressed(snapshot, conn, kind, raw->time_ns);
		conn->suppression[kind].window_ns = raw->time_ns;
	}
	publish(snapshot, conn, &(struct event){ .raw = *raw, .labels = input->labels });
}

static void announce_all_suppressed(struct snapshot *snapshot, bool ends_windows)
{
	for_each_conn(conn, snapshot)
		for (int kind = 0; kind < NR_ERROR_EVENTS; kind++)
			if (ends_windows || window_is_over(snapshot, conn, kind, snapshot->time_ns))
				announce_suppressed(snapshot, conn, kind, snapshot->time_ns);
}

static void end_refresh(struct snapshot *snapshot)
{
	for_each_conn(conn, snapshot) {
		if (!gauges_are_of_closed(&conn->gauges))
			conn->closed_ns = 0;
		else if (!conn->closed_ns)
			conn->closed_ns = snapshot->time_ns;
	}
	paths_evaluate(snapshot->conns);
	breakdowns_make_room(snapshot);
	announce_all_suppressed(snapshot, false);
	if (snapshot->unsorted)
		HASH_SORT(snapshot->conns, conn_compare);
	snapshot->unsorted = false;
}

static void restart_totals(struct snapshot *snapshot)
{
	for_each_conn(conn, snapshot) {
		if (conn->source->has_older_totals)
			continue;
		conn->epoch = ++snapshot->nr_epochs;
		conn->totals = (struct counters){};
		error_list_zero(&conn->errors);
		for (int by = 0; by < NR_DIMENSIONS; by++)
			breakdown_clear(&conn->breakdowns[by]);
		free(conn->trend);
		conn->trend = NULL;
		memset(conn->suppression, 0, sizeof(conn->suppression));
	}
	breakdown_clear(&snapshot->cgroup_series);
	snapshot->counted_from_ns = snapshot->time_ns;
}

static struct conn *update_conn(struct snapshot *snapshot, const struct input *input)
{
	struct conn *conn = snapshot_find_conn(snapshot, input->key);

	if (!conn && input->kind == INPUT_sample)
		conn = add_conn(snapshot, input->key);
	if (!conn)
		return NULL;
	if (input->kind == INPUT_sample)
		conn_add_sample(conn, input->sample);
	else if (input->kind == INPUT_event)
		add_event(snapshot, conn, input);
	else if (input->kind == INPUT_usage)
		breakdowns_add(snapshot, conn, input->labels, input->op, &input->usage);
	else if (input->kind == INPUT_remove)
		remove_conn(snapshot, conn);
	return input->kind == INPUT_remove ? NULL : conn;
}

struct conn *snapshot_update(struct snapshot *snapshot, const struct input *input)
{
	if (input->key)
		return update_conn(snapshot, input);
	if (input->kind == INPUT_begin) {
		snapshot->previous_ns = snapshot->time_ns;
		snapshot->time_ns = input->time_ns;
		snapshot->wall_offset_ns = input->wall_offset_ns;
	} else if (input->kind == INPUT_source) {
		update_source(snapshot, input);
	} else if (input->kind == INPUT_ports) {
		update_ports(snapshot, input->ports);
	} else if (input->kind == INPUT_tcp_mounts) {
		paths_copy(&snapshot->tcp_mounts, input->mounts);
	} else if (input->kind == INPUT_end) {
		end_refresh(snapshot);
	} else if (input->kind == INPUT_announce) {
		announce_all_suppressed(snapshot, true);
	} else if (input->kind == INPUT_restart) {
		restart_totals(snapshot);
	}
	return NULL;
}
