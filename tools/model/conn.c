// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/conn.h"

#include "tools/base/memory.h"

#define AS_NAME(name) #name,
const char *const dimension_names[] = { DIMENSIONS(AS_NAME) NULL };

static void name_paths(struct conn *conn)
{
	struct paths places = {};

	for_each_path(path, &conn->paths)
		path_list_mounts(path, &conn->mounts);
	paths_sort(&conn->mounts);
	paths_copy(&places, &conn->mounts);
	for_each_path(path, &conn->paths)
		if (!path->mounts && !path->is_mount)
			paths_add(&places, *path);
	conn->target = paths_label(&conn->paths);
	conn->place = paths_label(&places);
	paths_clear(&places);
}

static void clear_names(struct conn *conn)
{
	paths_clear(&conn->mounts);
	free(conn->target);
	free(conn->place);
}

void conn_add_sample(struct conn *conn, const struct sample *sample)
{
	conn->info = sample->info;
	conn->gauges = sample->gauges;
	free(conn->stalled);
	conn->stalled = labels_copy(sample->stalled);
	counters_add(&conn->totals, &sample->gains);
	error_list_add_all(&conn->errors, &sample->errors);
	if (sample->has_new_paths)
		paths_copy(&conn->paths, &sample->paths);
	if (sample->has_new_paths || !conn->target) {
		clear_names(conn);
		name_paths(conn);
	}
}

/* A copy is only looked at, so it needs no diagnosis. */
struct conn *conn_copy(const struct conn *conn)
{
	struct conn *copy = copy_of(conn, sizeof(*conn));

	copy->stalled = labels_copy(conn->stalled);
	copy->errors.all =
		copy_of(conn->errors.all, conn->errors.count * sizeof(*conn->errors.all));
	copy->paths = copy->mounts = (struct paths){};
	paths_copy(&copy->paths, &conn->paths);
	name_paths(copy);
	for (int by = 0; by < NR_DIMENSIONS; by++)
		copy->breakdowns[by] = breakdown_copy(&conn->breakdowns[by]);
	copy->trend = copy_of(conn->trend, sizeof(*conn->trend));
	copy->events = copy_of(conn->events, CONN_EVENTS * sizeof(*conn->events));
	for (size_t i = 0; copy->events && i < CONN_EVENTS; i++)
		copy->events[i].labels = labels_copy(conn->events[i].labels);
	copy->diagnosis = NULL;
	copy->slowness = NULL;
	copy->watches = NULL;
	copy->nr_watches = 0;
	return copy;
}

void conn_free(struct conn *conn)
{
	free(conn->stalled);
	free(conn->errors.all);
	paths_clear(&conn->paths);
	clear_names(conn);
	for (int by = 0; by < NR_DIMENSIONS; by++)
		breakdown_clear(&conn->breakdowns[by]);
	free(conn->trend);
	for (size_t i = 0; conn->events && i < CONN_EVENTS; i++)
		free((void *)conn->events[i].labels);
	free(conn->events);
	free(conn->diagnosis);
	free(conn->slowness);
	free(conn->watches);
	free(conn);
}

int conn_compare(const struct conn *a, const struct conn *b)
{
	int order;

	if (a->key.source != b->key.source)
		return a->key.source - b->key.source;
	if (a->key.role != b->key.role)
		return a->key.role - b->key.role;
	order = strverscmp(a->key.name, b->key.name);
	return order ? order : (a->key.uid > b->key.uid) - (a->key.uid < b->key.uid);
}

struct conn_title conn_title(const struct conn *conn)
{
	struct conn_title title;

	text_copy(title.text, sizeof(title.text), conn->key.name);
	if (conn->key.uid)
		text_append(title.text, sizeof(title.text), " (uid %u)", conn->key.uid);
	return title;
}

static int concern_for(const struct conn *conn, const struct path_to *path)
{
	const char *stalled = LABEL(conn->stalled, target);

	if (stalled && !strcmp(stalled, path->target))
		return 3;
	if (conn_is_up(conn) && path->inaccessible && !path->is_standby)
		return 2;
	return path->mounts != NULL;
}

struct text_buf conn_leading_mount(const struct conn *conn)
{
	const struct path_to *most = conn->paths.all;
	struct text_buf text = {};

	for_each_path(path, &conn->paths)
		if (concern_for(conn, path) > concern_for(conn, most))
			most = path;
	if (!conn->paths.count || !most->mounts)
		return text;
	APPEND(text, "%.*s", (int)strcspn(most->mounts, "\n"), most->mounts);
	if (conn->mounts.count > 1)
		APPEND(text, " +%zu", conn->mounts.count - 1);
	return text;
}

void conn_keep_event(struct conn *conn, const struct event *event)
{
	struct event *kept;

	if (!conn->events)
		conn->events = must(calloc(CONN_EVENTS, sizeof(*event)));
	kept = &conn->events[conn->nr_events++ % CONN_EVENTS];
	free((void *)kept->labels);
	*kept = *event;
	kept->labels = labels_copy(event->labels);
}

const struct event *conn_event(const struct conn *conn, size_t back)
{
	if (back >= CONN_EVENTS || back >= conn->nr_events)
		return NULL;
	return &conn->events[(conn->nr_events - 1 - back) % CONN_EVENTS];
}

uint64_t conn_error_counts_of(const struct conn *conn, enum event_kind kind)
{
	uint64_t total = 0;

	for_each_error_count(error, &conn->errors)
		if (ERROR_COUNT_KIND(error->key) == kind)
			total += error->count;
	return total;
}

uint64_t conn_requests(const struct conn *conn)
{
	return conn->totals.bare_requests ? conn->totals.bare_requests : SUM(conn->totals.latency);
}

uint64_t conn_completions(const struct conn *conn)
{
	return SUM(conn->totals.completed) + SUM(conn->totals.flushed) +
	       conn_error_counts_of(conn, EVENT_wc_error);
}

uint64_t conn_errors(const struct conn *conn)
{
	return SUM(conn->totals.reported) + SUM(conn->totals.suppressed) -
	       conn_events_of(conn, EVENT_alignment_violation);
}
