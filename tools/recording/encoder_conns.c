// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/recording/encoder_conns.h"

#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/diagnosis/slowness.h"
#include "tools/model/input/names.h"

/* So that a line stays within the reader's limit. */
#define MAX_PATHS 2048

void put_labels(struct json_object *object, const struct labels *labels)
{
	schema_write(object, labels_fields, nothing, labels);
	for (int kind = 0; kind < NR_LABELS; kind++)
		if (labels->texts[kind])
			json_put_text(object, label_names[kind], labels->texts[kind]);
}

static struct json_object *put_object(struct json_object *record, const char *name)
{
	struct json_object *object = json_new();

	json_put(record, name, object);
	return object;
}

void put_event(struct json_object *record, const struct event *event)
{
	put_object(record, "cause");
	schema_write(record, raw_event_fields, nothing, &event->raw);
	json_put_text(json_member(record, "cause", json_type_object), "event",
		      event_names[event->raw.cause.kind]);
	schema_write(record, suppressed_state, nothing, event);
	if (event->labels)
		put_labels(put_object(record, "labels"), event->labels);
}

void encoded_conn_add(struct encoded_conn *conn, const struct sample *sample)
{
	struct sample *next = &conn->next;

	conn->is_waiting = true;
	next->info = sample->info;
	next->gauges = sample->gauges;
	free(next->stalled);
	next->stalled = labels_copy(sample->stalled);
	counters_add(&next->gains, &sample->gains);
	error_list_add_all(&next->errors, &sample->errors);
	if (sample->has_new_paths)
		paths_copy(&next->paths, &sample->paths);
	next->has_new_paths |= sample->has_new_paths;
}

static void put_key(struct json_object *record, const char *source, const struct conn_key *key)
{
	json_put_text(record, "source", source);
	json_put_text(record, "role", role_names[key->role]);
	json_put_text(record, "name", key->name);
	if (key->uid)
		json_put_count(record, "uid", key->uid);
}

static void put_mounts(struct json_object *object, const struct path_to *path)
{
	struct json_object *list = must(json_object_new_array());
	struct paths mounts = {};

	path_list_mounts(path, &mounts);
	for_each_path(mount, &mounts)
		json_object_array_add(list, must(json_object_new_string(mount->target)));
	json_put(object, "mounts", list);
	paths_clear(&mounts);
}

void put_paths(struct json_object *record, const struct paths *paths)
{
	struct json_object *list = must(json_object_new_array()), *path;

	for (size_t i = 0; i < MIN(paths->count, MAX_PATHS); i++) {
		json_object_array_add(list, path = json_new());
		json_put_text(path, "target", paths->all[i].target);
		schema_write(path, path_fields, nothing, &paths->all[i]);
		if (paths->all[i].mounts)
			put_mounts(path, &paths->all[i]);
	}
	json_put(record, "paths", list);
}

/* A new key makes a series, so it is listed even at 0. */
static void put_errors(struct json_object *record, const struct error_list *errors,
		       bool has_new_key)
{
	struct json_object *list = NULL, *object;

	for_each_error_count(error, errors) {
		const struct stored_error_count gain = { ERROR_COUNT_KIND(error->key),
							 ERROR_COUNT_OPCODE(error->key),
							 ERROR_COUNT_CODE(error->key),
							 error->count };

		if (!has_new_key && !gain.count)
			continue;
		if (!list)
			json_put(record, "tallies", list = must(json_object_new_array()));
		json_object_array_add(list, object = json_new());
		json_put_text(object, "event", event_names[gain.kind]);
		schema_write(object, error_count_fields, nothing, &gain);
	}
}

/* A reader that skips an opening may have other values than we think, so both are written. */
static void put_stall(struct json_object *record, const struct sample *sample)
{
	const struct conn_gauges others = { .acked_ns = ~sample->gauges.acked_ns,
					    .stall_note = !sample->gauges.stall_note,
					    .has_silent_send = !sample->gauges.has_silent_send };

	schema_write(record, stalled_gauge_fields, &others, &sample->gauges);
	if (sample->stalled)
		put_labels(put_object(record, "stalled"), sample->stalled);
}

bool encoded_conn_write(struct encoded_conn *conn, const char *source, struct json_object *record)
{
	int nr_members = json_object_object_length(record);
	struct sample *next = &conn->next;

	if (!conn->is_known)
		put_key(record, source, &next->key);
	schema_write(record, info_fields, &conn->info, &next->info);
	schema_write(record, gains_fields, nothing, next);
	schema_write(record, gauge_fields, &conn->gauges, &next->gauges);
	if (next->has_new_paths)
		put_paths(record, &next->paths);
	put_errors(record, &next->errors, next->errors.count != conn->nr_error_counts);
	if (next->gauges.oldest_age_ns > STALL_NS)
		put_stall(record, next);
	conn->is_known = true;
	conn->is_waiting = false;
	conn->info = next->info;
	conn->gauges = next->gauges;
	conn->nr_error_counts = next->errors.count;
	next->gains = (struct counters){};
	next->has_new_paths = false;
	error_list_zero(&next->errors);
	return json_object_object_length(record) > nr_members;
}

static void put_baseline(struct json_object *baseline, const struct conn *conn)
{
	struct json_object *watches = must(json_object_new_array());

	/* Its marks are the connection's totals, or nearly. */
	schema_write(baseline, slowness_state, &(struct slowness){ .marks = conn->totals },
		     conn->slowness);
	for_each_watch(watch, conn) {
		struct json_object *object = json_new();

		schema_write(object, watch_state, nothing, watch);
		json_object_array_add(watches, object);
	}
	json_put(baseline, "watches", watches);
}

void encoded_conn_write_whole(struct encoded_conn *conn, const struct conn *whole,
			      bool with_diagnosis, struct json_object *record)
{
	struct json_object *state;

	sample_clear(&conn->next);
	*conn = (struct encoded_conn){ .id = conn->id, .next.key = whole->key, .hh = conn->hh };
	encoded_conn_add(conn, &(struct sample){ whole->key, whole->info, whole->gauges,
						 whole->stalled, whole->totals, whole->errors,
						 whole->paths, whole->paths.count != 0 });
	encoded_conn_write(conn, whole->source->name, record);
	state = put_object(record, "model");
	schema_write(state, conn_state, nothing, whole);
	if (with_diagnosis && whole->diagnosis)
		schema_write(state, diagnosis_state, nothing, whole->diagnosis);
	if (with_diagnosis && whole->slowness)
		put_baseline(put_object(state, "baseline"), whole);
}
