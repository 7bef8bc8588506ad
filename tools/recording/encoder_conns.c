// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/recording/encoder_conns.h"

#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/diagnosis/slowness.h"
#include "tools/model/input/names.h"

/* So that a line stays within the reader's limit. */
#define MAX_PATHS 2048

static struct json_object *object_new(void)
{
	return must(json_object_new_object());
}

void put_labels(struct json_object *object, const struct labels *labels)
{
	schema_write(object, labels_fields, nothing, labels);
	for (int kind = 0; kind < NR_LABELS; kind++)
		if (labels->texts[kind])
			put_text(object, label_names[kind], labels->texts[kind]);
}

static struct json_object *labels_object(const struct labels *labels)
{
	struct json_object *object = labels ? object_new() : NULL;

	if (labels)
		put_labels(object, labels);
	return object;
}

void put_event(struct json_object *record, const struct event *event)
{
	put_member(record, "cause", object_new());
	schema_write(record, raw_event_fields, nothing, &event->raw);
	put_text(member_of(record, "cause", json_type_object), "event",
		 event_names[event->raw.cause.kind]);
	schema_write(record, suppressed_state, nothing, event);
	put_member(record, "labels", labels_object(event->labels));
}

static bool have_same_paths(const struct conn *a, const struct conn *b)
{
	for (size_t i = 0; a->nr_paths == b->nr_paths && i < a->nr_paths; i++)
		if (strcmp(a->paths[i].target, b->paths[i].target) != 0 ||
		    a->paths[i].inaccessible != b->paths[i].inaccessible ||
		    a->paths[i].is_foreign != b->paths[i].is_foreign)
			return false;
	return a->nr_paths == b->nr_paths;
}

static struct json_object *new_paths(struct conn *known, const struct conn *conn)
{
	struct json_object *list;

	if (have_same_paths(known, conn))
		return NULL;
	list = must(json_object_new_array());
	for (size_t i = 0; i < MIN(conn->nr_paths, MAX_PATHS); i++) {
		struct json_object *path = object_new();

		put_text(path, "target", conn->paths[i].target);
		schema_write(path, path_fields, nothing, &conn->paths[i]);
		json_object_array_add(list, path);
	}
	conn_set_paths(known, conn->paths, conn->nr_paths);
	return list;
}

static const struct error_count *error_count_of(const struct conn *conn, uint32_t key)
{
	for (const struct error_count *error_count = conn->error_counts;
	     error_count < conn_error_counts_end(conn); error_count++)
		if (error_count->key == key)
			return error_count;
	return NULL;
}

/* One that is new is listed even at 0, since it makes a series. */
static struct json_object *new_error_counts(struct conn *known, const struct conn *conn)
{
	struct json_object *list = NULL, *object;

	for (const struct error_count *error_count = conn->error_counts;
	     error_count < conn_error_counts_end(conn); error_count++) {
		const struct error_count *before = error_count_of(known, error_count->key);
		const struct stored_error_count gain = {
			.kind = ERROR_COUNT_KIND(error_count->key),
			.opcode = ERROR_COUNT_OPCODE(error_count->key),
			.code = ERROR_COUNT_CODE(error_count->key),
			.count = error_count->count - (before ? before->count : 0)
		};

		if (before && !gain.count)
			continue;
		list = list ? list : must(json_object_new_array());
		json_object_array_add(list, object = object_new());
		put_text(object, "event", event_names[gain.kind]);
		schema_write(object, error_count_fields, nothing, &gain);
		conn_add_error_count(known, error_count->key, gain.count);
	}
	return list;
}

static void introduce(struct encoded_conn *known, const struct conn *conn,
		      struct json_object *record)
{
	known->conn = must(calloc(1, sizeof(*known->conn)));
	put_text(record, "source", conn->source->name);
	put_text(record, "role", role_names[conn->key.role]);
	put_text(record, "name", conn->key.name);
	if (conn->key.uid)
		put_number(record, "uid", conn->key.uid);
}

bool encoded_conn_update(struct encoded_conn *known, const struct conn *conn,
			 struct json_object *record)
{
	bool has_news = !known->conn;

	if (!known->conn)
		introduce(known, conn, record);
	has_news |= schema_write(record, conn_fields, known->conn, conn);
	schema_copy(conn_fields, known->conn, conn);
	has_news |= put_member(record, "paths", new_paths(known->conn, conn));
	has_news |= put_member(record, "tallies", new_error_counts(known->conn, conn));
	if (!conn_is_stalled(conn))
		return has_news;
	schema_write(record, stalled_conn_fields, known->conn, conn);
	schema_copy(stalled_conn_fields, known->conn, conn);
	put_member(record, "stalled", labels_object(conn->stalled));
	return true;
}

bool encoded_conn_is_current(const struct encoded_conn *known, const struct conn *conn)
{
	return known && known->conn && known->conn->caps == conn->caps &&
	       have_same_paths(known->conn, conn);
}

void encoded_conn_follow(struct encoded_conn *known, const struct conn *conn)
{
	if (!known->conn)
		return;
	schema_copy(conn_fields, known->conn, conn);
	for (size_t i = 0; i < known->conn->nr_error_counts; i++) {
		const struct error_count *error_count =
			error_count_of(conn, known->conn->error_counts[i].key);

		known->conn->error_counts[i].count = error_count ? error_count->count : 0;
	}
}

void encoded_conn_forget(struct encoded_conn *known)
{
	if (known->conn)
		conn_free(known->conn);
	known->conn = NULL;
}

/* The baseline's marks are the connection's totals, or nearly. */
void put_conn_state(struct json_object *record, const struct conn *conn)
{
	struct json_object *state = object_new(), *baseline = conn->slowness ? object_new() : NULL;

	schema_write(state, conn_model_state, nothing, conn);
	if (baseline)
		schema_write(baseline, slowness_state, &(struct slowness){ .marks = conn->totals },
			     conn->slowness);
	put_member(state, "baseline", baseline);
	put_member(record, "model", state);
}
