// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/conn.h"

#include <sys/param.h>

#include "tools/base/memory.h"

#define GAUGES_OVERDUE_NS (500 * NS_PER_MS)

/* An automounter can put thousands of mounts on one transport, and this becomes a label. */
#define MAX_LABEL 1024

char *paths_label(const struct path_to *paths, size_t count)
{
	char label[MAX_LABEL + 32] = "";
	size_t i;

	for (i = 0; i < count && strlen(label) + strlen(paths[i].target) < MAX_LABEL; i++)
		text_append(label, sizeof(label), "%s%s", i ? "," : "", paths[i].target);
	if (i < count)
		text_append(label, sizeof(label), ",+%zu more", count - i);
	return must(strdup(label));
}

static void free_paths(struct conn *conn)
{
	while (conn->nr_paths)
		free(conn->paths[--conn->nr_paths].target);
	free(conn->paths);
	free(conn->target);
}

void conn_set_paths(struct conn *conn, const struct path_to *paths, size_t count)
{
	free_paths(conn);
	conn->target = paths_label(paths, count);
	conn->paths = count ? must(calloc(count, sizeof(*paths))) : NULL;
	conn->nr_paths = count;
	for (size_t i = 0; i < count; i++) {
		conn->paths[i] = paths[i];
		conn->paths[i].target = must(strdup(paths[i].target));
	}
}

#define UPDATE_TEXT(text, given)                                                 \
	do {                                                                     \
		if (*(given))                                                    \
			text_sanitize(text, sizeof(text), given, sizeof(given)); \
	} while (0)

void conn_describe(struct conn *conn, const struct description *description)
{
	char target[4 * sizeof(description->target)] = "";

	conn->caps &= ~description->lacks;
	conn->is_of_process |= description->is_of_process;
	if (conn->key.uid && !strcmp(conn->key.name, EXCESS_CONN_NAME))
		return;
	UPDATE_TEXT(conn->local, description->local);
	UPDATE_TEXT(conn->peer, description->peer);
	UPDATE_TEXT(conn->device, description->device);
	UPDATE_TEXT(target, description->target);
	if (*description->device)
		conn->port = description->port;
	if (*target)
		conn_set_paths(conn, &(struct path_to){ .target = target }, 1);
}

static void *copy_of(const void *original, size_t size)
{
	return original ? memcpy(must(malloc(size)), original, size) : NULL;
}

struct conn *conn_copy(const struct conn *conn)
{
	struct conn *copy = must(malloc(sizeof(*copy)));

	*copy = *conn;
	copy->observer_priv = NULL;
	copy->target = NULL;
	copy->paths = NULL;
	copy->nr_paths = 0;
	conn_set_paths(copy, conn->paths, conn->nr_paths);
	copy->error_counts =
		copy_of(conn->error_counts, conn->nr_error_counts * sizeof(*conn->error_counts));
	copy->events = copy_of(conn->events, CONN_EVENTS * sizeof(*conn->events));
	for (size_t i = 0; copy->events && i < CONN_EVENTS; i++)
		copy->events[i].labels = labels_copy(conn->events[i].labels);
	for (int by = 0; by < NR_DIMENSIONS; by++)
		copy->breakdowns[by] = breakdown_copy(&conn->breakdowns[by]);
	copy->stalled = labels_copy(conn->stalled);
	copy->slowness = NULL; /* a copy is only looked at */
	copy->trend = copy_of(conn->trend, sizeof(*conn->trend));
	return copy;
}

int conn_key_compare(const struct conn_key *a, const struct conn_key *b)
{
	int order;

	if (a->source != b->source)
		return a->source - b->source;
	if (a->role != b->role)
		return a->role - b->role;
	order = strverscmp(a->name, b->name);
	return order ? order : (a->uid > b->uid) - (a->uid < b->uid);
}

struct conn_title conn_title(const struct conn *conn)
{
	struct conn_title title;

	text_copy(title.text, sizeof(title.text), conn->key.name);
	if (conn->key.uid)
		text_append(title.text, sizeof(title.text), " (uid %u)", conn->key.uid);
	return title;
}

int conn_compare(const struct conn *a, const struct conn *b)
{
	return conn_key_compare(&a->key, &b->key);
}

void conn_free(struct conn *conn)
{
	free_paths(conn);
	free(conn->error_counts);
	for (size_t i = 0; conn->events && i < CONN_EVENTS; i++)
		free((void *)conn->events[i].labels);
	free(conn->events);
	for (int by = 0; by < NR_DIMENSIONS; by++)
		breakdown_clear(&conn->breakdowns[by]);
	free(conn->stalled);
	free(conn->trend);
	free(conn->slowness);
	free(conn);
}

bool conn_add_error_count(struct conn *conn, uint32_t key, uint64_t count)
{
	size_t i = 0;

	while (i < conn->nr_error_counts && conn->error_counts[i].key < key)
		i++;
	if (i == conn->nr_error_counts || conn->error_counts[i].key != key) {
		if (conn->nr_error_counts == CONN_ERROR_COUNTS)
			return false;
		conn->error_counts = must(reallocarray(
			conn->error_counts, conn->nr_error_counts + 1, sizeof(struct error_count)));
		memmove(&conn->error_counts[i + 1], &conn->error_counts[i],
			(conn->nr_error_counts++ - i) * sizeof(struct error_count));
		conn->error_counts[i] = (struct error_count){ .key = key };
	}
	conn->error_counts[i].count += count;
	return true;
}

/* The request has most likely ended since the gauges were read, unless their process is stopped. */
static uint64_t age_since(uint64_t start_ns, const struct gauges *gauges, uint64_t now)
{
	uint64_t as_of_ns = now > gauges->read_ns + GAUGES_OVERDUE_NS ? now : gauges->read_ns;

	return start_ns && start_ns < as_of_ns ? as_of_ns - start_ns : 0;
}

static void add_sends(struct conn *conn, const struct gauges *gauges, uint64_t now)
{
	conn->unacked_age_ns =
		MAX(conn->unacked_age_ns, age_since(gauges->unacked_ns, gauges, now));
	conn->has_silent_send |= gauges->has_silent_send;
	if (gauges->unacked_ns || gauges->acked_ns)
		conn->caps |= conn->source->caps_with_sysfs;
}

bool conn_add_gauges(struct conn *conn, const struct gauges *gauges, uint64_t now)
{
	uint64_t age_ns = age_since(gauges->oldest_start_ns, gauges, now);

	if (age_ns >= conn->oldest_age_ns) {
		conn->oldest_age_ns = age_ns;
		conn->acked_ns = gauges->acked_ns;
	}
	add_sends(conn, gauges, now);
	conn->nr_instances++;
	conn->in_flight += gauges->in_flight;
	conn->credits += gauges->credits;
	conn->state = worse_state(conn->state, gauges->state);
	conn->has_failed_ops |= gauges->failed_ops != 0;
	return conn_is_stalled(conn) && age_ns == conn->oldest_age_ns;
}

void conn_name_stall(struct conn *conn, const struct labels *labels)
{
	free(conn->stalled);
	conn->stalled = labels_copy(labels);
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

	for (size_t i = 0; i < conn->nr_error_counts; i++)
		if (ERROR_COUNT_KIND(conn->error_counts[i].key) == kind)
			total += conn->error_counts[i].count;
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
