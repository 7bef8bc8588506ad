// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/recording/decoder.h"

#include "tools/base/memory.h"
#include "tools/diagnosis/slowness.h"
#include "tools/model/breakdowns.h"
#include "tools/model/input/names.h"
#include "tools/recording/decoder_ports.h"

#define TEXT_SIZE 1536

/* A connection or a set of labels, by the number that the recording has given it. */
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

void decoder_forget_labels(struct decoder *decoder)
{
	while (decoder->labels)
		free(take_out(&decoder->labels, decoder->labels));
}

static void forget_snapshot(struct decoder *decoder)
{
	decoder_forget_labels(decoder);
	while (decoder->conns)
		take_out(&decoder->conns, decoder->conns);
	snapshot_clear(decoder->snapshot);
	ports_clear(&decoder->new_ports);
}
// NOLINTEND(clang-analyzer-unix.Malloc)

void decoder_start_afresh(struct decoder *decoder, struct json_object *header)
{
	struct snapshot *snapshot = decoder->snapshot;

	forget_snapshot(decoder);
	snapshot->nr_sources = snapshot->sampled_ns = 0;
	schema_copy(clock_fields, snapshot, nothing);
	schema_copy(snapshot_state, snapshot, nothing);
	schema_read(header, clock_fields, snapshot, NULL);
	schema_read(header, snapshot_state, snapshot, NULL);
}

void decoder_clear(struct decoder *decoder)
{
	forget_snapshot(decoder);
	host_clear(&decoder->host);
}

static void read_text(const struct decoder *decoder, enum privacy privacy, char *text, size_t size,
		      const char *stored)
{
	text_sanitize(text, size, stored, SIZE_MAX);
	redact(decoder->redactor, privacy, text, size);
}

/* @conn is NULL for labels that several connections may use. */
static enum privacy privacy_of_label(const struct conn *conn, enum label_kind kind)
{
	if (kind == LABEL_target && conn)
		return privacy_of_target(conn->source->name);
	return kind == LABEL_procedure ? PRIVACY_generated : PRIVACY_name;
}

/* For free(). NULL if @object is. */
static struct labels *read_labels(const struct decoder *decoder, const struct conn *conn,
				  struct json_object *object)
{
	char texts[NR_LABELS][TEXT_SIZE];
	struct labels labels = {};

	if (!object)
		return NULL;
	schema_read(object, labels_fields, &labels, NULL);
	for (int kind = 0; kind < NR_LABELS; kind++) {
		if (!member_of(object, label_names[kind], json_type_string))
			continue;
		read_text(decoder, privacy_of_label(conn, kind), texts[kind], TEXT_SIZE,
			  text_in(object, label_names[kind]));
		labels.texts[kind] = texts[kind];
	}
	return labels_copy(&labels);
}

static void decode_host(struct decoder *decoder, struct json_object *record)
{
	struct json_object *facts = member_of(record, "facts", json_type_array);

	schema_read(record, host_fields, &decoder->host, decoder->redactor);
	for (size_t i = 0; i < length_of(facts); i++) {
		struct host_fact fact = {};

		schema_read(json_object_array_get_idx(facts, i), fact_fields, &fact, NULL);
		redact_host_fact(decoder->redactor, &fact);
		host_add(&decoder->host, fact.subject, fact.name, fact.value);
	}
}

/* Returns its index, or -1 if there is no room. */
static int source_named(struct decoder *decoder, const char *text)
{
	struct snapshot *snapshot = decoder->snapshot;
	size_t index = 0;
	char name[sizeof(decoder->sources->name)];

	text_sanitize(name, sizeof(name), text, SIZE_MAX);
	while (index < snapshot->nr_sources && strcmp(decoder->sources[index].name, name) != 0)
		index++;
	if (index == MAX_SOURCES)
		return -1;
	if (index == snapshot->nr_sources) {
		decoder->sources[index] = (struct stored_source){};
		text_copy(decoder->sources[index].name, sizeof(name), name);
		snapshot->sources[snapshot->nr_sources++] =
			(struct source_status){ .name = decoder->sources[index].name,
						.subject = decoder->sources[index].subject };
	}
	return (int)index;
}

/* The losses come out whole, so those that our own model has added are put back. */
static void decode_source(struct decoder *decoder, struct json_object *record)
{
	int index = source_named(decoder, text_in(record, "name"));
	struct source_status *status, *given;

	if (index < 0)
		return;
	status = &decoder->snapshot->sources[index];
	given = &decoder->sources[index].status;
	schema_read(record, source_fields, &decoder->sources[index], decoder->redactor);
	given->name = status->name;
	given->subject = status->subject;
	given->nr_conns = status->nr_conns;
	*status = *given;
}

static struct conn *conn_of(const struct decoder *decoder, struct json_object *record)
{
	struct numbered *entry = find(decoder->conns, number_in(record, "conn"));

	return entry ? entry->thing : NULL;
}

/*
 * It is held until the recording says that it went. Two names may be one, once they are redacted.
 */
static struct conn *add_conn(struct decoder *decoder, struct json_object *record)
{
	int role = word_in(record, "role", role_names, RDMASCOPE_NR_ROLES);
	int source = role < 0 ? -1 : source_named(decoder, text_in(record, "source"));
	char name[CONN_NAME_SIZE];
	struct conn *conn;

	read_text(decoder, privacy_of_name(text_in(record, "source")), name, sizeof(name),
		  text_in(record, "name"));
	conn = source < 0
		       ? NULL
		       : snapshot_user_conn(decoder->snapshot, &decoder->snapshot->sources[source],
					    role, name, number_in(record, "uid"));
	if (!conn)
		return NULL;
	if (!conn->holders++)
		conn->caps = 0;
	add(&decoder->conns, number_in(record, "conn"), conn);
	return conn;
}

static void decode_paths(const struct decoder *decoder, struct conn *conn, struct json_object *list)
{
	struct path_to *paths = must(calloc(length_of(list) + 1, sizeof(*paths)));
	char target[TEXT_SIZE];

	for (size_t i = 0; i < length_of(list); i++) {
		struct json_object *path = json_object_array_get_idx(list, i);

		read_text(decoder, privacy_of_target(conn->source->name), target, sizeof(target),
			  text_in(path, "target"));
		paths[i].target = must(strdup(target));
		schema_read(path, path_fields, &paths[i], NULL);
	}
	conn_set_paths(conn, paths, length_of(list));
	for (size_t i = 0; i < length_of(list); i++)
		free(paths[i].target);
	free(paths);
}

static void decode_error_counts(struct conn *conn, struct json_object *list)
{
	for (size_t i = 0; i < length_of(list); i++) {
		struct json_object *object = json_object_array_get_idx(list, i);
		struct stored_error_count error_count = {};

		schema_read(object, error_count_fields, &error_count, NULL);
		if (word_in(object, "event", event_names, NR_ERROR_EVENTS) >= 0)
			conn_add_error_count(conn,
					     ERROR_COUNT_KEY(error_count.kind, error_count.opcode,
							     error_count.code),
					     error_count.count);
	}
}

/* The model takes nothing else for the cause of an incident, and the views count on that. */
static void check_cause(struct timed_cause *timed)
{
	if (!event_is_error(timed->cause.kind) || timed->cause.kind == EVENT_alignment_violation)
		*timed = (struct timed_cause){};
}

static void decode_model(struct conn *conn, struct json_object *model)
{
	struct json_object *baseline = member_of(model, "baseline", json_type_object);

	schema_read(model, conn_model_state, conn, NULL);
	check_cause(&conn->incident.first);
	check_cause(&conn->incident.earlier);
	if (!baseline || conn->slowness)
		return;
	conn->slowness = must(malloc(sizeof(*conn->slowness)));
	*conn->slowness = (struct slowness){ .marks = conn->totals };
	schema_read(baseline, slowness_state, conn->slowness, NULL);
}

static void decode_conn(struct decoder *decoder, struct json_object *record)
{
	struct conn *conn = conn_of(decoder, record);
	struct json_object *part;

	conn = conn ? conn : add_conn(decoder, record);
	if (!conn)
		return;
	schema_read(record, conn_fields, conn, decoder->redactor);
	schema_read(record, stalled_conn_fields, conn, NULL);
	decode_error_counts(conn, member_of(record, "tallies", json_type_array));
	free(conn->stalled);
	conn->stalled = read_labels(decoder, conn, member_of(record, "stalled", json_type_object));
	if ((part = member_of(record, "paths", json_type_array)))
		decode_paths(decoder, conn, part);
	if ((part = member_of(record, "model", json_type_object)))
		decode_model(conn, part);
}

static void decode_gone(struct decoder *decoder, struct json_object *record)
{
	struct numbered *entry = find(decoder->conns, number_in(record, "conn"));
	struct conn *conn = entry ? take_out(&decoder->conns, entry) : NULL;

	if (conn && !--conn->holders)
		snapshot_remove_conn(decoder->snapshot, conn);
}

static void decode_event(struct decoder *decoder, struct json_object *record, bool is_past)
{
	struct json_object *cause = member_of(record, "cause", json_type_object);
	struct conn *conn = conn_of(decoder, record);
	struct labels *labels =
		read_labels(decoder, conn, member_of(record, "labels", json_type_object));
	struct event event = { .labels = labels };

	schema_read(record, raw_event_fields, &event.raw, NULL);
	schema_read(record, suppressed_state, &event, NULL);
	if (word_in(cause, "event", event_names, NR_EVENT_KINDS) < 0)
		conn = NULL;
	if (conn && is_past)
		conn_keep_event(conn, &event);
	else if (conn)
		snapshot_add_event(decoder->snapshot, conn, &event.raw, labels);
	free(labels);
}

static void decode_trouble(struct decoder *decoder, struct json_object *record)
{
	int trouble = word_in(record, "of", trouble_names, NR_TROUBLES);
	struct conn *conn = conn_of(decoder, record);
	struct stall stall = {};

	schema_read(record, stall_fields, &stall, NULL);
	if (conn && trouble >= 0)
		snapshot_add_trouble(decoder->snapshot, conn, trouble, &stall);
}

static void decode_labels(struct decoder *decoder, struct json_object *record)
{
	if (!find(decoder->labels, number_in(record, "id")))
		add(&decoder->labels, number_in(record, "id"), read_labels(decoder, NULL, record));
}

static void decode_usage(struct decoder *decoder, struct json_object *record)
{
	const struct numbered *labels = find(decoder->labels, number_in(record, "labels"));
	int op = word_in(record, "op", op_names, RDMASCOPE_NR_OPS);
	struct conn *conn = conn_of(decoder, record);
	struct usage usage = {};

	schema_read(record, usage_fields, &usage, NULL);
	if (conn && labels && op >= 0)
		breakdowns_add(decoder->snapshot, conn, labels->thing, op, &usage);
}

/* A series has four names, of which the second and the third are private. */
static void read_series_name(const struct decoder *decoder, char *name, size_t size,
			     const char *text)
{
	name[0] = '\0';
	for (int i = 0; i < 4; i++) {
		size_t length = strcspn(text, SERIES_SEPARATOR);
		char part[TEXT_SIZE];

		text_sanitize(part, sizeof(part), text, length);
		redact(decoder->redactor, i == 1 || i == 2 ? PRIVACY_name : PRIVACY_generated, part,
		       sizeof(part));
		text_append(name, size, "%s%s", i ? SERIES_SEPARATOR : "", part);
		text += length + (text[length] != '\0');
	}
}

static void decode_sum(struct decoder *decoder, struct json_object *record)
{
	static const enum privacy privacies[NR_DIMENSIONS] = { [BY_process] = PRIVACY_process,
							       [BY_cgroup] = PRIVACY_cgroup,
							       [BY_procedure] = PRIVACY_generated };
	int by = word_in(record, "by", dimension_names, NR_DIMENSIONS);
	struct conn *conn = conn_of(decoder, record);
	char name[4 * (TEXT_SIZE + 1)];
	struct sums sums = {};

	schema_read(record, sums_state, &sums, NULL);
	if (conn && by >= 0) {
		read_text(decoder, privacies[by], name, TEXT_SIZE, text_in(record, "name"));
		breakdown_add(&conn->breakdowns[by], MAX_BREAKDOWN_ENTRIES + 1, name, &sums,
			      number_in(record, "used_ns"));
	} else if (!number_in(record, "conn")) {
		read_series_name(decoder, name, sizeof(name), text_in(record, "name"));
		breakdown_add(&decoder->snapshot->cgroup_series, 2 * (size_t)MAX_CGROUP_SERIES,
			      name, &sums, number_in(record, "used_ns"));
	}
}

static void decode_ports(struct decoder *decoder)
{
	ports_clear(&decoder->snapshot->ports);
	decoder->snapshot->ports = decoder->new_ports;
	decoder->new_ports = (struct ports){};
}

/* A refresh begins without snapshot_begin(), since a gauge is stored only when it changes. */
void decoder_add_line(struct decoder *decoder, enum record type, struct json_object *record)
{
	switch (type) {
	case RECORD_begin:
		return schema_read(record, clock_fields, decoder->snapshot, NULL);
	case RECORD_settle:
		return snapshot_evaluate(decoder->snapshot);
	case RECORD_restart:
		return snapshot_restart_totals(decoder->snapshot);
	case RECORD_announce:
		return snapshot_announce_all_suppressed(decoder->snapshot);
	case RECORD_host:
		return decode_host(decoder, record);
	case RECORD_source:
		return decode_source(decoder, record);
	case RECORD_conn:
		return decode_conn(decoder, record);
	case RECORD_gone:
		return decode_gone(decoder, record);
	case RECORD_event:
	case RECORD_past:
		return decode_event(decoder, record, type == RECORD_past);
	case RECORD_note:
		return decode_trouble(decoder, record);
	case RECORD_labels:
		return decode_labels(decoder, record);
	case RECORD_share:
		return decode_usage(decoder, record);
	case RECORD_sum:
		return decode_sum(decoder, record);
	case RECORD_port:
		return tell_port(&decoder->new_ports, &decoder->snapshot->ports, record,
				 decoder->redactor);
	case RECORD_ports:
		return decode_ports(decoder);
	default:
		return;
	}
}
