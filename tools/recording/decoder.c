// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/recording/decoder.h"

#include "tools/base/memory.h"
#include "tools/model/breakdowns.h"
#include "tools/model/names.h"
#include "tools/model/slowness.h"
#include "tools/recording/decoder_ports.h"

#define TEXT_SIZE 1536

/* A row or a set of labels, by the number that the recording has given it. */
struct numbered {
	uint64_t number;
	void *thing;
	UT_hash_handle hh;
};

static struct numbered *find(struct numbered *table, uint64_t number)
{
	struct numbered *found;

	HASH_FIND(hh, table, &number, sizeof(number), found);
	return found;
}

static void add(struct numbered **table, uint64_t number, void *thing)
{
	struct numbered *entry = must(malloc(sizeof(*entry)));

	*entry = (struct numbered){ .number = number, .thing = thing };
	HASH_ADD(hh, *table, number, sizeof(number), entry);
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow uthash's list through a deletion
static void *take_out(struct numbered **table, struct numbered *entry)
{
	void *thing = entry->thing;

	HASH_DEL(*table, entry);
	free(entry);
	return thing;
}

void teller_forget_labels(struct teller *teller)
{
	while (teller->labels)
		free(take_out(&teller->labels, teller->labels));
}

static void forget_snapshot(struct teller *teller)
{
	teller_forget_labels(teller);
	while (teller->rows)
		take_out(&teller->rows, teller->rows);
	snapshot_clear(teller->snapshot);
	ports_clear(&teller->new_ports);
}
// NOLINTEND(clang-analyzer-unix.Malloc)

void teller_start_afresh(struct teller *teller, struct json_object *header)
{
	struct snapshot *snapshot = teller->snapshot;

	forget_snapshot(teller);
	snapshot->nr_sources = snapshot->sampled_ns = 0;
	shape_copy(clock_fields, snapshot, nothing);
	shape_copy(snapshot_state, snapshot, nothing);
	shape_read(header, clock_fields, snapshot, NULL);
	shape_read(header, snapshot_state, snapshot, NULL);
}

void teller_clear(struct teller *teller)
{
	forget_snapshot(teller);
	host_clear(&teller->host);
}

static void read_text(const struct teller *teller, enum privacy privacy, char *text, size_t size,
		      const char *stored)
{
	text_sanitize(text, size, stored, SIZE_MAX);
	redact(teller->redactor, privacy, text, size);
}

/* @row is NULL for labels that several rows may use. */
static enum privacy privacy_of_label(const struct row *row, enum label_kind kind)
{
	if (kind == LABEL_target && row)
		return privacy_of_target(row->source->name);
	return kind == LABEL_procedure ? PRIVACY_generated : PRIVACY_name;
}

/* For free(). NULL if @object is. */
static struct labels *read_labels(const struct teller *teller, const struct row *row,
				  struct json_object *object)
{
	char texts[NR_LABELS][TEXT_SIZE];
	struct labels labels = {};

	if (!object)
		return NULL;
	shape_read(object, labels_fields, &labels, NULL);
	for (int kind = 0; kind < NR_LABELS; kind++) {
		if (!member_of(object, label_names[kind], json_type_string))
			continue;
		read_text(teller, privacy_of_label(row, kind), texts[kind], TEXT_SIZE,
			  text_in(object, label_names[kind]));
		labels.texts[kind] = texts[kind];
	}
	return labels_copy(&labels);
}

static void take_host(struct teller *teller, struct json_object *record)
{
	struct json_object *facts = member_of(record, "facts", json_type_array);

	shape_read(record, host_fields, &teller->host, teller->redactor);
	for (size_t i = 0; i < length_of(facts); i++) {
		struct host_fact fact = {};

		shape_read(json_object_array_get_idx(facts, i), fact_fields, &fact, NULL);
		redact_host_fact(teller->redactor, &fact);
		host_add(&teller->host, fact.subject, fact.name, fact.value);
	}
}

/* Returns its index, or -1 if there is no room. */
static int source_named(struct teller *teller, const char *text)
{
	struct snapshot *snapshot = teller->snapshot;
	size_t index = 0;
	char name[sizeof(teller->sources->name)];

	text_sanitize(name, sizeof(name), text, SIZE_MAX);
	while (index < snapshot->nr_sources && strcmp(teller->sources[index].name, name) != 0)
		index++;
	if (index == MAX_SOURCES)
		return -1;
	if (index == snapshot->nr_sources) {
		teller->sources[index] = (struct stored_source){};
		text_copy(teller->sources[index].name, sizeof(name), name);
		snapshot->sources[snapshot->nr_sources++] =
			(struct source_status){ .name = teller->sources[index].name,
						.subject = teller->sources[index].subject };
	}
	return (int)index;
}

/* The losses come out whole, so those that our own model has added are put back. */
static void take_source(struct teller *teller, struct json_object *record)
{
	int index = source_named(teller, text_in(record, "name"));
	struct source_status *status, *told;

	if (index < 0)
		return;
	status = &teller->snapshot->sources[index];
	told = &teller->sources[index].status;
	shape_read(record, source_fields, &teller->sources[index], teller->redactor);
	told->name = status->name;
	told->subject = status->subject;
	told->nr_rows = status->nr_rows;
	*status = *told;
}

static struct row *row_of(const struct teller *teller, struct json_object *record)
{
	struct numbered *entry = find(teller->rows, number_in(record, "conn"));

	return entry ? entry->thing : NULL;
}

/* It is held until the recording says that it went. Two names may be one, once they are redacted.
 */
static struct row *add_row(struct teller *teller, struct json_object *record)
{
	int role = word_in(record, "role", role_names, RDMASCOPE_NR_ROLES);
	int source = role < 0 ? -1 : source_named(teller, text_in(record, "source"));
	char name[ROW_NAME_SIZE];
	struct row *row;

	read_text(teller, privacy_of_name(text_in(record, "source")), name, sizeof(name),
		  text_in(record, "name"));
	row = source < 0 ? NULL
			 : snapshot_user_row(teller->snapshot, &teller->snapshot->sources[source],
					     role, name, number_in(record, "uid"));
	if (!row)
		return NULL;
	if (!row->holders++)
		row->knows = 0;
	add(&teller->rows, number_in(record, "conn"), row);
	return row;
}

static void take_paths(const struct teller *teller, struct row *row, struct json_object *list)
{
	struct path_to *paths = must(calloc(length_of(list) + 1, sizeof(*paths)));
	char target[TEXT_SIZE];

	for (size_t i = 0; i < length_of(list); i++) {
		struct json_object *path = json_object_array_get_idx(list, i);

		read_text(teller, privacy_of_target(row->source->name), target, sizeof(target),
			  text_in(path, "target"));
		paths[i].target = must(strdup(target));
		shape_read(path, path_fields, &paths[i], NULL);
	}
	row_set_paths(row, paths, length_of(list));
	for (size_t i = 0; i < length_of(list); i++)
		free(paths[i].target);
	free(paths);
}

static void take_tallies(struct row *row, struct json_object *list)
{
	for (size_t i = 0; i < length_of(list); i++) {
		struct json_object *object = json_object_array_get_idx(list, i);
		struct stored_tally tally = {};

		shape_read(object, tally_fields, &tally, NULL);
		if (word_in(object, "event", event_names, NR_ERROR_EVENTS) >= 0)
			row_add_tally(row, TALLY_KEY(tally.kind, tally.opcode, tally.code),
				      tally.count);
	}
}

/* The model takes nothing else for the cause of an incident, and the views count on that. */
static void check_cause(struct timed_cause *timed)
{
	if (!event_is_error(timed->cause.kind) || timed->cause.kind == EVENT_alignment_violation)
		*timed = (struct timed_cause){};
}

static void take_model(struct row *row, struct json_object *model)
{
	struct json_object *baseline = member_of(model, "baseline", json_type_object);

	shape_read(model, row_state, row, NULL);
	check_cause(&row->incident.first);
	check_cause(&row->incident.earlier);
	if (!baseline || row->slowness)
		return;
	row->slowness = must(malloc(sizeof(*row->slowness)));
	*row->slowness = (struct slowness){ .marks = row->totals };
	shape_read(baseline, slowness_state, row->slowness, NULL);
}

static void take_row(struct teller *teller, struct json_object *record)
{
	struct row *row = row_of(teller, record);
	struct json_object *part;

	row = row ? row : add_row(teller, record);
	if (!row)
		return;
	shape_read(record, row_fields, row, teller->redactor);
	shape_read(record, stalled_row_fields, row, NULL);
	take_tallies(row, member_of(record, "tallies", json_type_array));
	free(row->stalled);
	row->stalled = read_labels(teller, row, member_of(record, "stalled", json_type_object));
	if ((part = member_of(record, "paths", json_type_array)))
		take_paths(teller, row, part);
	if ((part = member_of(record, "model", json_type_object)))
		take_model(row, part);
}

static void take_gone(struct teller *teller, struct json_object *record)
{
	struct numbered *entry = find(teller->rows, number_in(record, "conn"));
	struct row *row = entry ? take_out(&teller->rows, entry) : NULL;

	if (row && !--row->holders)
		snapshot_remove_row(teller->snapshot, row);
}

static void take_event(struct teller *teller, struct json_object *record, bool is_past)
{
	struct json_object *cause = member_of(record, "cause", json_type_object);
	struct row *row = row_of(teller, record);
	struct labels *labels =
		read_labels(teller, row, member_of(record, "labels", json_type_object));
	struct event event = { .labels = labels };

	shape_read(record, report_fields, &event.report, NULL);
	shape_read(record, suppressed_state, &event, NULL);
	if (word_in(cause, "event", event_names, NR_EVENT_KINDS) < 0)
		row = NULL;
	if (row && is_past)
		row_keep_event(row, &event);
	else if (row)
		snapshot_report(teller->snapshot, row, &event.report, labels);
	free(labels);
}

static void take_note(struct teller *teller, struct json_object *record)
{
	int trouble = word_in(record, "of", trouble_names, NR_TROUBLES);
	struct row *row = row_of(teller, record);
	struct stall stall = {};

	shape_read(record, stall_fields, &stall, NULL);
	if (row && trouble >= 0)
		snapshot_note(teller->snapshot, row, trouble, &stall);
}

static void take_labels(struct teller *teller, struct json_object *record)
{
	if (!find(teller->labels, number_in(record, "id")))
		add(&teller->labels, number_in(record, "id"), read_labels(teller, NULL, record));
}

static void take_share(struct teller *teller, struct json_object *record)
{
	const struct numbered *labels = find(teller->labels, number_in(record, "labels"));
	int op = word_in(record, "op", op_names, RDMASCOPE_NR_OPS);
	struct row *row = row_of(teller, record);
	struct usage usage = {};

	shape_read(record, usage_fields, &usage, NULL);
	if (row && labels && op >= 0)
		shares_add(teller->snapshot, row, labels->thing, op, &usage);
}

/* A series has four names, of which the second and the third are private. */
static void read_series_name(const struct teller *teller, char *name, size_t size, const char *text)
{
	name[0] = '\0';
	for (int i = 0; i < 4; i++) {
		size_t length = strcspn(text, SERIES_JOINT);
		char part[TEXT_SIZE];

		text_sanitize(part, sizeof(part), text, length);
		redact(teller->redactor, i == 1 || i == 2 ? PRIVACY_name : PRIVACY_generated, part,
		       sizeof(part));
		text_append(name, size, "%s%s", i ? SERIES_JOINT : "", part);
		text += length + (text[length] != '\0');
	}
}

static void take_sum(struct teller *teller, struct json_object *record)
{
	static const enum privacy privacies[NR_DIMENSIONS] = { [BY_process] = PRIVACY_process,
							       [BY_cgroup] = PRIVACY_cgroup,
							       [BY_procedure] = PRIVACY_generated };
	int by = word_in(record, "by", dimension_names, NR_DIMENSIONS);
	struct row *row = row_of(teller, record);
	char name[4 * (TEXT_SIZE + 1)];
	struct sums sums = {};

	shape_read(record, sums_state, &sums, NULL);
	if (row && by >= 0) {
		read_text(teller, privacies[by], name, TEXT_SIZE, text_in(record, "name"));
		ledger_add(&row->shares[by], MAX_SHARES + 1, name, &sums,
			   number_in(record, "used_ns"));
	} else if (!number_in(record, "conn")) {
		read_series_name(teller, name, sizeof(name), text_in(record, "name"));
		ledger_add(&teller->snapshot->cgroup_series, 2 * (size_t)MAX_CGROUP_SERIES, name,
			   &sums, number_in(record, "used_ns"));
	}
}

static void take_ports(struct teller *teller)
{
	ports_clear(&teller->snapshot->ports);
	teller->snapshot->ports = teller->new_ports;
	teller->new_ports = (struct ports){};
}

/* A refresh begins without snapshot_begin(), since a gauge is stored only when it changes. */
void teller_take(struct teller *teller, enum record type, struct json_object *record)
{
	switch (type) {
	case RECORD_begin:
		return shape_read(record, clock_fields, teller->snapshot, NULL);
	case RECORD_settle:
		return snapshot_settle(teller->snapshot);
	case RECORD_restart:
		return snapshot_restart_totals(teller->snapshot);
	case RECORD_announce:
		return snapshot_announce_all_suppressed(teller->snapshot);
	case RECORD_host:
		return take_host(teller, record);
	case RECORD_source:
		return take_source(teller, record);
	case RECORD_conn:
		return take_row(teller, record);
	case RECORD_gone:
		return take_gone(teller, record);
	case RECORD_event:
	case RECORD_past:
		return take_event(teller, record, type == RECORD_past);
	case RECORD_note:
		return take_note(teller, record);
	case RECORD_labels:
		return take_labels(teller, record);
	case RECORD_share:
		return take_share(teller, record);
	case RECORD_sum:
		return take_sum(teller, record);
	case RECORD_port:
		return tell_port(&teller->new_ports, &teller->snapshot->ports, record,
				 teller->redactor);
	case RECORD_ports:
		return take_ports(teller);
	default:
		return;
	}
}
