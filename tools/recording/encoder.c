// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/recording/encoder.h"

#include "tools/base/memory.h"
#include "tools/base/units.h"
#include "tools/model/input/names.h"
#include "tools/recording/encoder_conns.h"
#include "tools/recording/port_lines.h"

/* An unprivileged user may add 4 KiB of text a second, and 1 MiB at once. */
#define USER_BYTE_NS (NS_PER_S / 4096)
#define USER_BURST_NS (256 * NS_PER_S)

/* The same labels recur, so each set is written once in a segment. */
struct known_labels {
	uint64_t id;
	UT_hash_handle hh;
	char text[];
};

struct json_object *record_new(enum record type)
{
	struct json_object *record = json_new();

	json_put_text(record, "type", record_names[type]);
	return record;
}

void encoder_put(const struct encoder *encoder, struct json_object *record)
{
	json_print(encoder->out, record);
	fputc('\n', encoder->out);
}

static void put_if(const struct encoder *encoder, bool has_news, struct json_object *record)
{
	if (has_news)
		encoder_put(encoder, record);
	else
		json_object_put(record);
}

static struct encoded_conn *conn_of(struct encoder *encoder, const struct conn_key *key)
{
	struct encoded_conn *conn;

	HASH_FIND(hh, encoder->conns, key, conn_key_size(key), conn);
	if (conn)
		return conn;
	conn = must(calloc(1, sizeof(*conn)));
	conn->id = ++encoder->nr_conns;
	conn->next.key = *key;
	HASH_ADD(hh, encoder->conns, next.key, conn_key_size(key), conn);
	return conn;
}

static void free_conn(struct encoded_conn *conn)
{
	sample_clear(&conn->next);
	free(conn);
}

/* @conn may be NULL. */
static struct json_object *record_of(enum record type, const struct encoded_conn *conn)
{
	struct json_object *record = record_new(type);

	if (conn)
		json_put_count(record, "conn", conn->id);
	return record;
}

static void put_clock(struct encoder *encoder, struct json_object *record, const struct input *now)
{
	schema_write(record, clock_fields, &encoder->clock, now);
	encoder->clock = *now;
	encoder_put(encoder, record);
}

static void put_source(struct encoder *encoder, size_t index, const struct source_status *status)
{
	struct source_status *known = &encoder->sources[index];
	struct json_object *record;

	if (!memcmp(known, status, offsetof(struct source_status, nr_conns)))
		return;
	record = record_new(RECORD_source);
	json_put_text(record, "name", status->name);
	put_if(encoder, schema_write(record, source_fields, known, status) || !*known->name,
	       record);
	memcpy(known, status, sizeof(*known));
}

static void put_ports(struct encoder *encoder, const struct ports *ports, bool with_state)
{
	if (!ports->count && !encoder->ports.count)
		return;
	for_each_port(port, ports) {
		struct json_object *record = record_new(RECORD_port);

		port_line_write(record, &encoder->ports, port, with_state);
		encoder_put(encoder, record);
	}
	encoder_put(encoder, record_new(RECORD_ports));
	ports_clear(&encoder->ports);
	ports_copy(&encoder->ports, ports);
}

static void put_sample(struct encoder *encoder, struct encoded_conn *conn)
{
	struct json_object *record = record_of(RECORD_conn, conn);
	const struct conn_key *key = &conn->next.key;

	encoder->has_new_paths |= !key->uid && conn->next.has_new_paths;
	put_if(encoder, encoded_conn_write(conn, encoder->sources[key->source].name, record),
	       record);
}

/* Returns the length of @key, which is equal only for equal labels. No text holds a control. */
static size_t format_labels(char *key, const struct labels *labels)
{
	char *end = format_digits(key, (uint64_t)labels->pid << 8 | labels->kind << 1 |
					       labels->is_followed);

	*end++ = ' ';
	end = format_digits(end, labels->volume);
	for (int kind = 0; kind < NR_LABELS; kind++) {
		*end++ = labels->texts[kind] ? '\t' : '\n';
		end = stpcpy(end, labels->texts[kind] ? labels->texts[kind] : "");
	}
	return end - key;
}

static size_t labels_room(const struct labels *labels)
{
	size_t room = 2 * DIGITS_SIZE + 1 + NR_LABELS;

	for (int kind = 0; kind < NR_LABELS; kind++)
		room += labels->texts[kind] ? strlen(labels->texts[kind]) : 0;
	return room;
}

static uint64_t id_of_labels(struct encoder *encoder, const struct labels *labels)
{
	char key[labels_room(labels)];
	size_t length = format_labels(key, labels);
	struct known_labels *known;
	struct json_object *record;

	HASH_FIND(hh, encoder->labels, key, length, known);
	if (known)
		return known->id;
	known = must(calloc(1, sizeof(*known) + length));
	known->id = HASH_COUNT(encoder->labels) + 1;
	HASH_ADD_KEYPTR(hh, encoder->labels, memcpy(known->text, key, length), length, known);
	record = record_new(RECORD_labels);
	put_labels(record, labels);
	json_put_count(record, "id", known->id);
	encoder_put(encoder, record);
	return known->id;
}

static void print_word(FILE *out, const char *opening, const char *word)
{
	fputs_unlocked(opening, out);
	fputs_unlocked(word, out);
	fputc_unlocked('"', out);
}

static void print_number(FILE *out, const char *key, int64_t number)
{
	char text[64 + DIGITS_SIZE], *end = stpcpy(stpcpy(stpcpy(text, ",\""), key), "\":");

	if (number < 0)
		*end++ = '-';
	end = format_digits(end, number < 0 ? -(uint64_t)number : (uint64_t)number);
	fwrite_unlocked(text, 1, end - text, out);
}

/* Most lines are these. They need no escaping, and json-c would allocate for each member. */
static void put_usage(struct encoder *encoder, uint64_t id, const struct input *input)
{
	uint64_t labels = id_of_labels(encoder, input->labels);
	FILE *out = encoder->out;

	print_word(out, "{\"type\":\"", record_names[RECORD_share]);
	print_number(out, "conn", (int64_t)id);
	print_number(out, "labels", (int64_t)labels);
	print_word(out, ",\"op\":\"", op_names[input->op]);
	for (const struct schema *field = usage_fields; field->name; field++) {
		const __s64 *gain = (const void *)((const char *)&input->usage + field->offset);

		if (*gain)
			print_number(out, field->name, *gain);
	}
	fputs_unlocked("}\n", out);
}

static void put_event_or_trouble(const struct encoder *encoder, const struct encoded_conn *conn,
				 const struct input *input)
{
	struct json_object *record = record_of(input->event ? RECORD_event : RECORD_note, conn);

	if (input->event) {
		put_event(record, &(struct event){ .raw = *input->event, .labels = input->labels });
	} else {
		json_put_text(record, "of", trouble_names[input->trouble]);
		schema_write(record, stall_fields, nothing, &input->stall);
	}
	encoder_put(encoder, record);
}

static bool has_room(const struct encoder *encoder, const struct budget *budget, uint32_t uid)
{
	return budget_allows(budget, uid, encoder->clock.time_ns, USER_BURST_NS);
}

/* For what has been written since the offset @start. */
static void use_budget(struct encoder *encoder, uint32_t uid, long start)
{
	if (uid)
		budget_spend(&encoder->user_bytes, uid, encoder->clock.time_ns,
			     (ftell(encoder->out) - start) * USER_BYTE_NS);
}

/* A sample that has to wait loses nothing but detail, since the next line has its gains. */
static bool put_input_of_conn(struct encoder *encoder, const struct input *input)
{
	struct encoded_conn *conn = conn_of(encoder, input->key);
	uint32_t uid = input->key->uid;
	long start = uid ? ftell(encoder->out) : 0;

	if (input->sample) {
		encoded_conn_add(conn, input->sample);
		if (has_room(encoder, &encoder->user_bytes_before, uid))
			put_sample(encoder, conn);
	} else if (!conn->is_known || !has_room(encoder, &encoder->user_bytes, uid)) {
		return false;
	} else if (input->kind == INPUT_usage) {
		put_usage(encoder, conn->id, input);
	} else {
		put_event_or_trouble(encoder, conn, input);
	}
	use_budget(encoder, uid, start);
	return true;
}

static void put_gone(struct encoder *encoder, struct encoded_conn *conn)
{
	encoder_put(encoder, record_of(RECORD_gone, conn));
	HASH_DEL(encoder->conns, conn);
	free_conn(conn);
}

/* Each line has the whole incident. @conn is NULL for a port. */
static void put_incident(struct encoder *encoder, struct encoded_conn *conn,
			 const struct incident *incident)
{
	struct json_object *record = record_of(RECORD_incident, conn);
	long start = incident->key.uid ? ftell(encoder->out) : 0;

	if (conn) {
		conn->incident_ns = incident->updated_ns;
	} else {
		json_put_text(record, "device", incident->key.name);
		json_put_count(record, "number", incident->key.role);
	}
	schema_write(record, incident_fields, nothing, incident);
	encoder_put(encoder, record);
	use_budget(encoder, incident->key.uid, start);
}

static void put_incidents(struct encoder *encoder, bool puts_all)
{
	for_each_item(incident, encoder->snapshot->incidents) {
		bool is_of_port = incident->key.source == SOURCE_OF_PORTS;
		struct encoded_conn *conn = is_of_port ? NULL : conn_of(encoder, &incident->key);
		bool is_due = conn ? incident->updated_ns != conn->incident_ns
				   : incident->updated_ns == encoder->clock.time_ns;

		if (puts_all ||
		    (is_due && has_room(encoder, &encoder->user_bytes_before, incident->key.uid)))
			put_incident(encoder, conn, incident);
	}
}

static void put_waiting_samples(struct encoder *encoder)
{
	for_each_item(conn, encoder->conns)
		if (conn->next.key.uid)
			put_sample(encoder, conn);
}

bool encoder_add(struct encoder *encoder, const struct input *input)
{
	if (input->kind == INPUT_remove) {
		put_gone(encoder, conn_of(encoder, input->key));
	} else if (input->key) {
		return put_input_of_conn(encoder, input);
	} else if (input->kind == INPUT_begin) {
		put_clock(encoder, record_new(RECORD_begin), input);
	} else if (input->kind == INPUT_source) {
		put_source(encoder, input->index, input->status);
	} else if (input->kind == INPUT_ports) {
		put_ports(encoder, input->ports, false);
	} else if (input->kind == INPUT_end) {
		put_incidents(encoder, false);
		encoder_put(encoder, record_new(RECORD_settle));
		encoder->user_bytes_before = encoder->user_bytes;
	} else {
		put_waiting_samples(encoder);
		encoder_put(encoder, record_new(input->kind == INPUT_restart ? RECORD_restart
									     : RECORD_announce));
	}
	return true;
}

void encoder_put_host(const struct encoder *encoder, const struct host *host)
{
	struct json_object *record = record_new(RECORD_host), *list = must(json_object_new_array());

	schema_write(record, host_fields, nothing, host);
	for (size_t i = 0; i < host->count; i++) {
		struct json_object *fact = json_new();

		schema_write(fact, fact_fields, nothing, &host->facts[i]);
		json_object_array_add(list, fact);
	}
	json_put(record, "facts", list);
	encoder_put(encoder, record);
}

/* With @conn NULL, it is the snapshot's series by cgroup. */
static void put_breakdown(const struct encoder *encoder, const struct encoded_conn *conn,
			  enum dimension by, const struct breakdown *breakdown)
{
	for_each_entry(entry, breakdown) {
		struct json_object *record = record_of(RECORD_sum, conn);

		json_put_text(record, "by", dimension_names[by]);
		json_put_text(record, "name", entry->name);
		json_put_count(record, "used_ns", entry->used_ns);
		schema_write(record, sums_state, nothing, &entry->total);
		encoder_put(encoder, record);
	}
}

static void put_whole_conn(struct encoder *encoder, const struct conn *whole)
{
	struct encoded_conn *conn = conn_of(encoder, &whole->key);
	struct json_object *record = record_of(RECORD_conn, conn);

	encoded_conn_write_whole(conn, whole, record);
	encoder_put(encoder, record);
	for (int by = 0; by < NR_DIMENSIONS; by++)
		put_breakdown(encoder, conn, by, &whole->breakdowns[by]);
	for (size_t back = CONN_EVENTS; back--;) {
		if (!conn_event(whole, back))
			continue;
		record = record_of(RECORD_past, conn);
		put_event(record, conn_event(whole, back));
		encoder_put(encoder, record);
	}
}

static void forget_all_but_conns(struct encoder *encoder)
{
	hash_clear(encoder->labels, free);
	ports_clear(&encoder->ports);
	memset(encoder->sources, 0, sizeof(encoder->sources));
	encoder->clock = (struct input){};
}

void encoder_begin_segment(struct encoder *encoder, struct json_object *header,
			   const struct host *host)
{
	const struct snapshot *snapshot = encoder->snapshot;

	forget_all_but_conns(encoder);
	json_put_flag(header, "has_incidents", true, true);
	schema_write(header, snapshot_state, nothing, snapshot);
	put_clock(encoder, header,
		  &(struct input){ .time_ns = snapshot->time_ns,
				   .wall_offset_ns = snapshot->wall_offset_ns });
	encoder_put_host(encoder, host);
	for (size_t i = 0; i < snapshot->nr_sources; i++)
		put_source(encoder, i, &snapshot->sources[i]);
	put_ports(encoder, &snapshot->ports, true);
	for_each_conn(conn, snapshot)
		put_whole_conn(encoder, conn);
	put_breakdown(encoder, NULL, BY_cgroup, &snapshot->cgroup_series);
	put_incidents(encoder, true);
	encoder_put(encoder, record_new(RECORD_ready));
}

/* A reader that goes on into the next segment skips its opening, and would never get them. */
void encoder_end_segment(struct encoder *encoder, enum record last)
{
	put_waiting_samples(encoder);
	for_each_item(incident, encoder->snapshot->incidents)
		if (incident->key.uid)
			put_incident(encoder, conn_of(encoder, &incident->key), incident);
	encoder_put(encoder, record_new(last));
}

void encoder_clear(struct encoder *encoder)
{
	forget_all_but_conns(encoder);
	hash_clear(encoder->conns, free_conn);
}
