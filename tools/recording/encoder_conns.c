// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/recording/encoder_conns.h"

#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/model/names.h"
#include "tools/model/slowness.h"

/* So that a line stays within the reader's limit. */
#define MAX_PATHS 2048

static struct json_object *object_new(void)
{
	return must(json_object_new_object());
}

void put_labels(struct json_object *object, const struct labels *labels)
{
	shape_write(object, labels_fields, nothing, labels);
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
	shape_write(record, report_fields, nothing, &event->report);
	put_text(member_of(record, "cause", json_type_object), "event",
		 event_names[event->report.cause.kind]);
	shape_write(record, suppressed_state, nothing, event);
	put_member(record, "labels", labels_object(event->labels));
}

static bool have_same_paths(const struct row *a, const struct row *b)
{
	for (size_t i = 0; a->nr_paths == b->nr_paths && i < a->nr_paths; i++)
		if (strcmp(a->paths[i].target, b->paths[i].target) != 0 ||
		    a->paths[i].inaccessible != b->paths[i].inaccessible ||
		    a->paths[i].is_foreign != b->paths[i].is_foreign)
			return false;
	return a->nr_paths == b->nr_paths;
}

static struct json_object *new_paths(struct row *known, const struct row *row)
{
	struct json_object *list;

	if (have_same_paths(known, row))
		return NULL;
	list = must(json_object_new_array());
	for (size_t i = 0; i < MIN(row->nr_paths, MAX_PATHS); i++) {
		struct json_object *path = object_new();

		put_text(path, "target", row->paths[i].target);
		shape_write(path, path_fields, nothing, &row->paths[i]);
		json_object_array_add(list, path);
	}
	row_set_paths(known, row->paths, row->nr_paths);
	return list;
}

static const struct tally *tally_of(const struct row *row, uint32_t key)
{
	for (const struct tally *tally = row->tallies; tally < row_tallies_end(row); tally++)
		if (tally->key == key)
			return tally;
	return NULL;
}

/* One that is new is listed even at 0, since it makes a series. */
static struct json_object *new_tallies(struct row *known, const struct row *row)
{
	struct json_object *list = NULL, *object;

	for (const struct tally *tally = row->tallies; tally < row_tallies_end(row); tally++) {
		const struct tally *before = tally_of(known, tally->key);
		const struct stored_tally gain = { .kind = TALLY_KIND(tally->key),
						   .opcode = TALLY_OPCODE(tally->key),
						   .code = TALLY_CODE(tally->key),
						   .count = tally->count -
							    (before ? before->count : 0) };

		if (before && !gain.count)
			continue;
		list = list ? list : must(json_object_new_array());
		json_object_array_add(list, object = object_new());
		put_text(object, "event", event_names[gain.kind]);
		shape_write(object, tally_fields, nothing, &gain);
		row_add_tally(known, tally->key, gain.count);
	}
	return list;
}

static void introduce(struct known_row *known, const struct row *row, struct json_object *record)
{
	known->row = must(calloc(1, sizeof(*known->row)));
	put_text(record, "source", row->source->name);
	put_text(record, "role", role_names[row->key.role]);
	put_text(record, "name", row->key.name);
	if (row->key.uid)
		put_number(record, "uid", row->key.uid);
}

bool known_row_catch_up(struct known_row *known, const struct row *row, struct json_object *record)
{
	bool has_news = !known->row;

	if (!known->row)
		introduce(known, row, record);
	has_news |= shape_write(record, row_fields, known->row, row);
	shape_copy(row_fields, known->row, row);
	has_news |= put_member(record, "paths", new_paths(known->row, row));
	has_news |= put_member(record, "tallies", new_tallies(known->row, row));
	if (!row_is_stalled(row))
		return has_news;
	shape_write(record, stalled_row_fields, known->row, row);
	shape_copy(stalled_row_fields, known->row, row);
	put_member(record, "stalled", labels_object(row->stalled));
	return true;
}

bool known_row_can_take_shares(const struct known_row *known, const struct row *row)
{
	return known && known->row && known->row->knows == row->knows &&
	       have_same_paths(known->row, row);
}

void known_row_follow(struct known_row *known, const struct row *row)
{
	if (!known->row)
		return;
	shape_copy(row_fields, known->row, row);
	for (size_t i = 0; i < known->row->nr_tallies; i++) {
		const struct tally *tally = tally_of(row, known->row->tallies[i].key);

		known->row->tallies[i].count = tally ? tally->count : 0;
	}
}

void known_row_forget(struct known_row *known)
{
	if (known->row)
		row_free(known->row);
	known->row = NULL;
}

/* The baseline's marks are the row's totals, or nearly. */
void put_row_state(struct json_object *record, const struct row *row)
{
	struct json_object *state = object_new(), *baseline = row->slowness ? object_new() : NULL;

	shape_write(state, row_state, nothing, row);
	if (baseline)
		shape_write(baseline, slowness_state, &(struct slowness){ .marks = row->totals },
			    row->slowness);
	put_member(state, "baseline", baseline);
	put_member(record, "model", state);
}
