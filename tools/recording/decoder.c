// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/recording/decoder.h"

#include "tools/base/memory.h"
#include "tools/diagnosis/diagnosis.h"
#include "tools/diagnosis/slowness.h"
#include "tools/model/breakdowns.h"
#include "tools/model/incidents.h"
#include "tools/model/input/names.h"
#include "tools/model/update.h"
#include "tools/recording/decoded.h"
#include "tools/recording/port_lines.h"

#define TEXT_SIZE 1536

struct conn *decoder_send(const struct decoder *decoder, struct input input)
{
	if (decoder->diagnoser)
		return decoder->diagnoser(decoder->snapshot, &input);
	return (decoder->diagnoses ? snapshot_diagnose : snapshot_update)(decoder->snapshot,
									  &input);
}

static void free_labels(struct decoded_labels *entry)
{
	free(entry->labels);
	free(entry);
}

void decoder_forget_labels(struct decoder *decoder)
{
	hash_clear(decoder->labels, free_labels);
}

static void forget_snapshot(struct decoder *decoder)
{
	decoder_forget_labels(decoder);
	hash_clear(decoder->conns, free);
	snapshot_clear(decoder->snapshot);
	ports_clear(&decoder->ports);
	ports_clear(&decoder->new_ports);
}

static void decode_begin(struct decoder *decoder, struct json_object *record)
{
	schema_read(record, clock_fields, &decoder->clock, NULL);
	decoder_send(decoder, decoder->clock);
}

void decoder_start_afresh(struct decoder *decoder, struct json_object *header)
{
	struct snapshot *snapshot = decoder->snapshot;

	forget_snapshot(decoder);
	decoder->diagnoses = decoder->diagnoser || decoder->resumes ||
			     !json_member(header, "has_incidents", json_type_boolean);
	decoder->clock = (struct input){ INPUT_begin };
	snapshot->nr_sources = snapshot->sampled_ns = 0;
	snapshot->counted_from_ns = snapshot->error_interval_ns = snapshot->keeps_closed_conns = 0;
	schema_read(header, snapshot_state, snapshot, NULL);
	decode_begin(decoder, header);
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

static const char *source_of(const struct decoder *decoder, const struct decoded_conn *conn)
{
	return decoder->sources[conn->key.source].name;
}

/* @conn is NULL for labels that several connections may use. */
static enum privacy privacy_of_label(const struct decoder *decoder, const struct decoded_conn *conn,
				     enum label_kind kind)
{
	if (kind == LABEL_target && conn)
		return privacy_of_target(source_of(decoder, conn));
	return kind == LABEL_procedure || kind == LABEL_user ? PRIVACY_generated : PRIVACY_name;
}

/* For free(). NULL if @object is. */
static struct labels *read_labels(const struct decoder *decoder, const struct decoded_conn *conn,
				  struct json_object *object)
{
	char texts[NR_LABELS][TEXT_SIZE];
	struct labels labels = {};

	if (!object)
		return NULL;
	schema_read(object, labels_fields, &labels, NULL);
	for (int kind = 0; kind < NR_LABELS; kind++) {
		if (!json_member(object, label_names[kind], json_type_string))
			continue;
		read_text(decoder, privacy_of_label(decoder, conn, kind), texts[kind], TEXT_SIZE,
			  json_text(object, label_names[kind]));
		labels.texts[kind] = texts[kind];
	}
	return labels_copy(&labels);
}

static void decode_host(struct decoder *decoder, struct json_object *record)
{
	struct json_object *facts = json_member(record, "facts", json_type_array);

	schema_read(record, host_fields, &decoder->host, decoder->redactor);
	for (size_t i = 0; i < json_length(facts); i++) {
		struct host_fact fact = {};

		schema_read(json_object_array_get_idx(facts, i), fact_fields, &fact, NULL);
		redact_host_fact(decoder->redactor, &fact);
		host_add(&decoder->host, fact.subject, fact.name, fact.value);
	}
}

/* Applies @record, which may be NULL. Returns the source's index, or -1 if there is no room. */
static int decode_source(struct decoder *decoder, const char *name, struct json_object *record)
{
	size_t index = 0, count = decoder->snapshot->nr_sources;
	struct source_status fresh = {};

	text_sanitize(fresh.name, sizeof(fresh.name), name, SIZE_MAX);
	while (index < count && strcmp(decoder->sources[index].name, fresh.name) != 0)
		index++;
	if (index == MAX_SOURCES)
		return -1;
	if (index == count)
		decoder->sources[index] = fresh;
	schema_read(record, source_fields, &decoder->sources[index], decoder->redactor);
	decoder_send(decoder, (struct input){ INPUT_source, .index = index,
					      .status = &decoder->sources[index] });
	return (int)index;
}

struct decoded_conn *decoder_find_conn(const struct decoder *decoder, uint64_t number)
{
	struct decoded_conn *conn;

	HASH_FIND(hh, decoder->conns, &number, sizeof(number), conn);
	return conn;
}

static struct decoded_conn *add_conn(struct decoder *decoder, struct json_object *record)
{
	int role = word_in(record, "role", role_names, RDMASCOPE_NR_ROLES);
	int source = role < 0 ? -1 : decode_source(decoder, json_text(record, "source"), NULL);
	struct decoded_conn *conn;

	if (source < 0)
		return NULL;
	conn = must(calloc(1, sizeof(*conn)));
	conn->number = json_count(record, "conn");
	conn->key = (struct conn_key){ source, role, json_count(record, "uid") };
	read_text(decoder, privacy_of_name(source_of(decoder, conn)), conn->key.name,
		  sizeof(conn->key.name), json_text(record, "name"));
	HASH_ADD(hh, decoder->conns, number, sizeof(conn->number), conn);
	return conn;
}

static struct text_buf read_mounts(const struct decoder *decoder, struct json_object *list)
{
	struct text_buf mounts = {};
	char mount[TEXT_SIZE];

	for (size_t i = 0; i < json_length(list); i++) {
		read_text(decoder, PRIVACY_name, mount, sizeof(mount),
			  json_object_get_string(json_object_array_get_idx(list, i)) ?: "");
		mounts_append(&mounts, mount);
	}
	return mounts;
}

static void read_paths(const struct decoder *decoder, enum privacy privacy, struct paths *paths,
		       struct json_object *list)
{
	char target[TEXT_SIZE];

	for (size_t i = 0; i < json_length(list); i++) {
		struct json_object *object = json_object_array_get_idx(list, i);
		struct text_buf mounts =
			read_mounts(decoder, json_member(object, "mounts", json_type_array));
		struct path_to path = { .target = target, .mounts = mounts.text };

		read_text(decoder, privacy, target, sizeof(target), json_text(object, "target"));
		schema_read(object, path_fields, &path, NULL);
		paths_add(paths, path);
	}
}

static void read_errors(struct error_list *errors, struct json_object *list)
{
	for (size_t i = 0; i < json_length(list); i++) {
		struct json_object *object = json_object_array_get_idx(list, i);
		struct stored_error_count error = {};

		schema_read(object, error_count_fields, &error, NULL);
		if (word_in(object, "event", event_names, NR_ERROR_EVENTS) >= 0)
			error_list_add(errors,
				       ERROR_COUNT_KEY(error.kind, error.opcode, error.code),
				       error.count);
	}
}

/* The diagnosis takes nothing else for a cause, and its verdicts count on that. */
static void check_cause(struct timed_cause *timed)
{
	if (!event_is_error(timed->cause.kind) || timed->cause.kind == EVENT_alignment_violation)
		*timed = (struct timed_cause){};
}

static struct watch *restore_watch(struct conn *conn, struct json_object *object)
{
	struct watch *watch = array_append(conn->watches, conn->nr_watches);

	*watch = (struct watch){};
	schema_read(object, watch_state, watch, NULL);
	return watch;
}

/* A recording may have a list of them, or one for each op. */
static void restore_watches(struct conn *conn, struct json_object *baseline)
{
	struct json_object *list = json_member(baseline, "watches", json_type_array);
	struct json_object *by_op = json_member(baseline, "ops", json_type_object);

	for (size_t i = 0; i < json_length(list) && i < MAX_WATCHES; i++)
		restore_watch(conn, json_object_array_get_idx(list, i));
	for (int op = 0; by_op && op < RDMASCOPE_NR_OPS; op++) {
		struct watch *watch =
			restore_watch(conn, json_member(by_op, op_names[op], json_type_object));

		watch->op = op;
		watch->learned_ns = watch->allowed_ns;
		watch->first_slow_ns = watch->last_slow_ns = watch->seen_ns;
	}
}

static void restore_state(struct conn *conn, struct json_object *model)
{
	struct json_object *baseline = json_member(model, "baseline", json_type_object);

	schema_read(model, conn_state, conn, NULL);
	if (!conn->diagnosis)
		return;
	schema_read(model, diagnosis_state, conn->diagnosis, NULL);
	check_cause(&conn->diagnosis->failure.first);
	check_cause(&conn->diagnosis->failure.earlier);
	check_cause(&conn->diagnosis->failure.attempt);
	if (!baseline || conn->slowness)
		return;
	conn->slowness =
		copy_of(&(struct slowness){ .marks = conn->totals }, sizeof(*conn->slowness));
	schema_read(baseline, slowness_state, conn->slowness, NULL);
	restore_watches(conn, baseline);
}

static void decode_sample(struct decoder *decoder, struct decoded_conn *conn,
			  struct json_object *record)
{
	struct json_object *model = json_member(record, "model", json_type_object);
	struct json_object *paths = json_member(record, "paths", json_type_array);
	struct sample sample;
	struct conn *whole;

	schema_read(record, info_fields, &conn->info, decoder->redactor);
	schema_read(record, gauge_fields, &conn->gauges, NULL);
	schema_read(record, stalled_gauge_fields, &conn->gauges, NULL);
	/* A writer may leave out what follows from this rule. */
	gauges_keep_given_up(&conn->gauges);
	sample = (struct sample){ conn->key, conn->info, conn->gauges };
	sample.stalled =
		read_labels(decoder, conn, json_member(record, "stalled", json_type_object));
	schema_read(record, gains_fields, &sample, NULL);
	read_errors(&sample.errors, json_member(record, "tallies", json_type_array));
	read_paths(decoder, privacy_of_target(source_of(decoder, conn)), &sample.paths, paths);
	sample.has_new_paths = paths;
	whole = decoder_send(decoder, (struct input){ INPUT_sample, &conn->key, &sample });
	if (whole && model)
		restore_state(whole, model);
	sample_clear(&sample);
}

static void decode_gone(struct decoder *decoder, struct decoded_conn *conn)
{
	decoder_send(decoder, (struct input){ INPUT_remove, &conn->key });
	HASH_DEL(decoder->conns, conn);
	free(conn);
}

static void decode_event(struct decoder *decoder, const struct decoded_conn *conn,
			 struct json_object *record, bool is_past)
{
	struct json_object *cause = json_member(record, "cause", json_type_object);
	struct conn *whole = snapshot_find_conn(decoder->snapshot, &conn->key);
	struct event event = {};

	if (!whole || word_in(cause, "event", event_names, NR_EVENT_KINDS) < 0)
		return;
	event.labels = read_labels(decoder, conn, json_member(record, "labels", json_type_object));
	schema_read(record, raw_event_fields, &event.raw, NULL);
	schema_read(record, suppressed_state, &event, NULL);
	if (is_past)
		conn_keep_event(whole, &event);
	else
		decoder_send(decoder, (struct input){ INPUT_event, &conn->key, .event = &event.raw,
						      .labels = event.labels });
	free((void *)event.labels);
}

static void decode_trouble(struct decoder *decoder, const struct decoded_conn *conn,
			   struct json_object *record)
{
	int trouble = word_in(record, "of", trouble_names, NR_TROUBLES);
	struct input input = { INPUT_trouble, &conn->key, .trouble = trouble };

	schema_read(record, stall_fields, &input.stall, NULL);
	if (trouble >= 0)
		decoder_send(decoder, input);
}

struct decoded_labels *decoder_find_labels(const struct decoder *decoder, uint64_t number)
{
	struct decoded_labels *entry;

	HASH_FIND(hh, decoder->labels, &number, sizeof(number), entry);
	return entry;
}

static void decode_labels(struct decoder *decoder, struct json_object *record)
{
	struct decoded_labels *entry;

	if (decoder_find_labels(decoder, json_count(record, "id")))
		return;
	entry = must(calloc(1, sizeof(*entry)));
	entry->number = json_count(record, "id");
	entry->labels = read_labels(decoder, NULL, record);
	HASH_ADD(hh, decoder->labels, number, sizeof(entry->number), entry);
}

static void decode_usage(struct decoder *decoder, const struct decoded_conn *conn,
			 struct json_object *record)
{
	const struct decoded_labels *entry =
		decoder_find_labels(decoder, json_count(record, "labels"));
	int op = word_in(record, "op", op_names, RDMASCOPE_NR_OPS);
	struct input input = { INPUT_usage, &conn->key, .labels = entry ? entry->labels : NULL,
			       .op = op };

	schema_read(record, usage_fields, &input.usage, NULL);
	if (entry && op >= 0)
		decoder_send(decoder, input);
}

/* @conn is NULL for a port. */
static void decode_incident(struct decoder *decoder, const struct decoded_conn *conn,
			    struct json_object *record)
{
	struct incident incident = { .key = { SOURCE_OF_PORTS, json_count(record, "number") } };

	read_text(decoder, PRIVACY_device, incident.key.name, sizeof(incident.key.name),
		  json_text(record, "device"));
	if (conn)
		incident.key = conn->key;
	schema_read(record, incident_fields, &incident, NULL);
	if (!decoder->diagnoses || decoder->resumes)
		incident_set(decoder->snapshot, &incident);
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

static void decode_sum(struct decoder *decoder, const struct decoded_conn *of,
		       struct json_object *record)
{
	static const enum privacy privacies[NR_DIMENSIONS] = { [BY_process] = PRIVACY_process,
							       [BY_cgroup] = PRIVACY_cgroup,
							       [BY_procedure] = PRIVACY_generated,
							       [BY_user] = PRIVACY_generated };
	int by = word_in(record, "by", dimension_names, NR_DIMENSIONS);
	struct conn *conn = of ? snapshot_find_conn(decoder->snapshot, &of->key) : NULL;
	char name[4 * (TEXT_SIZE + 1)];
	struct breakdown_entry *entry = NULL;
	struct sums sums = {};

	schema_read(record, sums_state, &sums, NULL);
	if (conn && by >= 0) {
		read_text(decoder, privacies[by], name, TEXT_SIZE, json_text(record, "name"));
		entry = breakdown_set(&conn->breakdowns[by], MAX_BREAKDOWN_ENTRIES + 1, name, &sums,
				      json_count(record, "used_ns"));
	} else if (!json_count(record, "conn")) {
		read_series_name(decoder, name, sizeof(name), json_text(record, "name"));
		entry = breakdown_set(&decoder->snapshot->cgroup_series,
				      2 * (size_t)MAX_CGROUP_SERIES, name, &sums,
				      json_count(record, "used_ns"));
	}
	read_text(decoder, PRIVACY_name, name, TEXT_SIZE, json_text(record, "pod"));
	entry_name_pod(entry, *name ? name : NULL);
}

static void decode_ports(struct decoder *decoder)
{
	ports_clear(&decoder->ports);
	decoder->ports = decoder->new_ports;
	decoder->new_ports = (struct ports){};
	decoder_send(decoder, (struct input){ INPUT_ports, .ports = &decoder->ports });
}

static void decode_tcp_mounts(struct decoder *decoder, struct json_object *record)
{
	struct paths mounts = {};

	read_paths(decoder, PRIVACY_name, &mounts, json_member(record, "paths", json_type_array));
	paths_sort(&mounts);
	decoder_send(decoder, (struct input){ INPUT_tcp_mounts, .mounts = &mounts });
	paths_clear(&mounts);
}

static void decode_line_of_conn(struct decoder *decoder, enum record type,
				struct json_object *record)
{
	struct decoded_conn *conn = decoder_find_conn(decoder, json_count(record, "conn"));

	if (!conn && type == RECORD_conn)
		conn = add_conn(decoder, record);
	if (type == RECORD_sum)
		decode_sum(decoder, conn, record);
	else if (type == RECORD_incident)
		decode_incident(decoder, conn, record);
	else if (conn && type == RECORD_conn)
		decode_sample(decoder, conn, record);
	else if (conn && type == RECORD_gone)
		decode_gone(decoder, conn);
	else if (conn && (type == RECORD_event || type == RECORD_past))
		decode_event(decoder, conn, record, type == RECORD_past);
	else if (conn && type == RECORD_note)
		decode_trouble(decoder, conn, record);
	else if (conn && type == RECORD_share)
		decode_usage(decoder, conn, record);
}

void decoder_add_line(struct decoder *decoder, enum record type, struct json_object *record)
{
	if (type == RECORD_begin)
		decode_begin(decoder, record);
	else if (type == RECORD_settle)
		decoder_send(decoder, (struct input){ INPUT_end });
	else if (type == RECORD_restart)
		decoder_send(decoder, (struct input){ INPUT_restart });
	else if (type == RECORD_relearn)
		decoder_send(decoder, (struct input){ INPUT_relearn });
	else if (type == RECORD_announce)
		decoder_send(decoder, (struct input){ INPUT_announce });
	else if (type == RECORD_host)
		decode_host(decoder, record);
	else if (type == RECORD_source)
		decode_source(decoder, json_text(record, "name"), record);
	else if (type == RECORD_labels)
		decode_labels(decoder, record);
	else if (type == RECORD_port)
		port_line_read(&decoder->new_ports, &decoder->ports, record, decoder->redactor);
	else if (type == RECORD_ports)
		decode_ports(decoder);
	else if (type == RECORD_tcp_mounts)
		decode_tcp_mounts(decoder, record);
	else
		decode_line_of_conn(decoder, type, record);
}
