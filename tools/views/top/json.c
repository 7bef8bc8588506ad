// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A screen as one line of JSON. The names are a promise to scripts. */
#include "tools/base/json.h"

#include <math.h>

#include "tools/base/memory.h"
#include "tools/model/incidents.h"
#include "tools/model/input/names.h"
#include "tools/views/text/columns.h"
#include "tools/views/text/events.h"
#include "tools/views/top/top.h"

static const char *unless_empty(const char *text)
{
	return *text ? text : NULL;
}

static bool is_seconds(const char *name)
{
	const char *unit = strrchr(name, '_');

	return unit && !strcmp(unit, "_seconds");
}

/* A duration's column is in nanoseconds. */
static void put_columns(struct json_object *object, const struct column *columns, const void *item)
{
	for (const struct column *column = columns; column->heading; column++)
		if (column->field)
			json_put_number(object, column->field,
					column->value(item) /
						(is_seconds(column->field) ? NS_PER_S : 1));
}

static void put_figures(struct json_object *object, const struct conn *conn)
{
	put_columns(object, live_columns, conn);
	json_put_number(object, "credits", column_credits(conn));
	json_put_number(object, "moving_queue_pairs",
			conn_has_caps(conn, CAP(moving_qps)) ? (double)conn->gauges.moving_qps
							     : NAN);
	json_put_number(object, "unacknowledged_seconds", column_unacked_ns(conn) / NS_PER_S);
}

static void put_who_waits(struct json_object *object, const struct conn *conn)
{
	struct json_object *waiting = conn->stalled ? json_new() : NULL;

	json_put_labels(waiting, conn->stalled);
	json_put(object, "waiting", waiting);
}

static struct json_object *mounts_of(const struct conn *conn)
{
	struct json_object *list = must(json_object_new_array());

	for_each_path(mount, &conn->mounts)
		json_object_array_add(list, must(json_object_new_string(mount->target)));
	return list;
}

static struct json_object *connection(const struct snapshot *snapshot, const struct conn *conn)
{
	struct text_buf verdict = verdict_of(snapshot, conn);
	struct json_object *object = json_new();

	json_put_connection(object, conn);
	json_put_text(object, "target", unless_empty(conn->target));
	json_put(object, "mounts", mounts_of(conn));
	json_put_text(object, "peer", unless_empty(conn->info.peer));
	json_put_port(object, conn);
	json_put_text(object, "state", state_text(conn));
	json_put_flag(object, "up", conn->gauges.state != CONN_unknown, conn_is_up(conn));
	json_put_flag(object, "trouble", severity_is_known(conn), is_trouble(severity_of(conn)));
	json_put_text(object, "severity",
		      severity_is_known(conn) ? severity_names[severity_of(conn)] : NULL);
	json_put_text(object, "verdict", unless_empty(verdict.text));
	json_put_text(object, "blame", blame_names[blame_of(conn)]);
	put_figures(object, conn);
	put_who_waits(object, conn);
	return object;
}

static void put_groups(struct json_object *screen, const struct top *top)
{
	struct json_object *array = must(json_object_new_array());
	struct groups groups = top_groups(top, false);
	struct group_columns columns;

	for (size_t i = 0; i < groups.count; i++) {
		const struct group *group = groups.sorted[i];
		struct json_object *object = json_new();

		json_put_text(object, "name", group->name);
		if (top->by == BY_user)
			json_put_text(object, "user", group_user_name(&groups, group->name));
		if (top->by == BY_cgroup)
			json_put_text(object, "pod", group->pod);
		json_put_text(object, "source",
			      group->has_other_sources ? NULL : group->conn->source->name);
		put_columns(object, group_columns(&columns, top->by, GROUPS_OF_ALL_CONNS), group);
		json_object_array_add(array, object);
	}
	json_put_text(screen, "by", dimension_names[top->by]);
	json_put(screen, "groups", array);
	groups_clear(&groups);
}

static struct json_object *failed_sources(const struct snapshot *snapshot)
{
	struct json_object *object = json_new();

	for_each_source(source, snapshot)
		if (source->state == SOURCE_FAILED)
			json_put_text(object, source->name, source->reason);
	return object;
}

static struct json_object *levels(const struct snapshot *snapshot)
{
	struct json_object *object = json_new();

	for_each_source(source, snapshot)
		if (source->state == SOURCE_UP)
			json_put_text(object, source->name, level_names[source->level]);
	return object;
}

void top_print_json(struct top *top, FILE *out)
{
	struct json_object *screen = json_new(), *connections = must(json_object_new_array());
	const struct snapshot *snapshot = top_snapshot(top);

	top_arrange(top);
	for (size_t i = 0; i < top->nr_conns; i++)
		json_object_array_add(connections, connection(snapshot, top->conns[i]));
	json_put_time(screen, "time", snapshot_wall_ns(snapshot, snapshot->time_ns));
	json_put_text(screen, "feed", feed_kind_name(top->feed));
	json_put_time(screen, "totals_since",
		      snapshot->counted_from_ns
			      ? snapshot_wall_ns(snapshot, snapshot->counted_from_ns)
			      : 0);
	json_put(screen, "connections", connections);
	if (top->by != BY_conn)
		put_groups(screen, top);
	json_put(screen, "failed_sources", failed_sources(snapshot));
	json_put(screen, "levels", levels(snapshot));
	json_put_count(screen, "lost_events", snapshot_lost(snapshot));
	json_print(out, screen);
	fputc('\n', out);
}
