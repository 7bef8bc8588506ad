// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/recording/encoder.h"

#include "tools/base/memory.h"
#include "tools/base/units.h"
#include "tools/model/input/names.h"
#include "tools/recording/encoder_conns.h"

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
	struct json_object *record = must(json_object_new_object());

	put_text(record, "type", record_names[type]);
	return record;
}

void encoder_put(const struct encoder *encoder, struct json_object *record)
{
	fputs(must((char *)json_object_to_json_string_ext(record, JSON_C_TO_STRING_NOSLASHESCAPE)),
	      encoder->out);
	fputc('\n', encoder->out);
	json_object_put(record);
}

static void put_if(const struct encoder *encoder, bool has_news, struct json_object *record)
{
	if (has_news)
		encoder_put(encoder, record);
	else
		json_object_put(record);
}

static struct json_object *record_of_conn(struct encoder *encoder, enum record type,
					  struct conn *conn)
{
	struct json_object *record = record_new(type);
	struct encoded_conn *known = conn->observer_priv;

	if (!known) {
		known = conn->observer_priv = must(calloc(1, sizeof(*known)));
		known->id = ++encoder->nr_conns;
	}
	put_number(record, "conn", known->id);
	return record;
}

static void put_sources(struct encoder *encoder)
{
	for (size_t i = 0; i < encoder->snapshot->nr_sources; i++) {
		const struct source_status *status = &encoder->snapshot->sources[i];
		struct stored_source *known = &encoder->sources[i], now = { .status = *status };
		struct json_object *record = record_new(RECORD_source);

		text_copy(now.subject, sizeof(now.subject), status->subject ? status->subject : "");
		put_text(record, "name", status->name);
		put_if(encoder,
		       schema_write(record, source_fields, known, &now) || !known->status.name,
		       record);
		*known = now;
	}
}

static void put_conn(struct encoder *encoder, struct conn *conn)
{
	struct json_object *record = record_of_conn(encoder, RECORD_conn, conn);
	bool has_news = encoded_conn_update(conn->observer_priv, conn, record);

	((struct encoded_conn *)conn->observer_priv)->is_behind = false;
	encoder->has_new_paths |=
		!conn->key.uid && member_of(record, "paths", json_type_array) != NULL;
	put_if(encoder, has_news, record);
}

static struct json_object *counter_news(const struct port_counter *known,
					const struct port_counter *counter, bool with_state)
{
	struct json_object *object = must(json_object_new_object());

	put_text(object, "name", counter->name);
	if (counter->origin)
		put_number(object, "origin", counter->origin);
	if (with_state)
		schema_write(object, counter_state, nothing, counter);
	if (schema_write(object, counter_fields_of_port, known ? known : nothing, counter) ||
	    !known)
		return object;
	json_object_put(object);
	return NULL;
}

/* A port's counters keep their places, and go only all at once. */
static void put_port(const struct encoder *encoder, const struct port *port, bool with_state)
{
	const struct port *known = ports_find(&encoder->ports, port->device, port->number);
	struct json_object *record = record_new(RECORD_port), *list = must(json_object_new_array());

	if (known && known->nr_counters > port->nr_counters)
		known = NULL;
	put_text(record, "device", port->device);
	put_number(record, "number", port->number);
	if (!known)
		put_member(record, "is_new", must(json_object_new_boolean(true)));
	schema_write(record, port_fields, known ? known : nothing, port);
	for (size_t i = 0; i < port->nr_counters; i++) {
		struct json_object *news =
			counter_news(known && i < known->nr_counters ? &known->counters[i] : NULL,
				     &port->counters[i], with_state);

		if (news)
			json_object_array_add(list, news);
	}
	put_member(record, "counters", list);
	encoder_put(encoder, record);
}

static bool ports_were_read(const struct ports *known, const struct ports *ports)
{
	for (size_t i = 0; known->count == ports->count && i < ports->count; i++)
		if (known->all[i].read_ns != ports->all[i].read_ns)
			return true;
	return known->count != ports->count;
}

static void put_ports(struct encoder *encoder, bool with_state)
{
	const struct ports *ports = &encoder->snapshot->ports;

	if (!ports_were_read(&encoder->ports, ports))
		return;
	for_each_port(port, ports)
		put_port(encoder, port, with_state);
	encoder_put(encoder, record_new(RECORD_ports));
	ports_clear(&encoder->ports);
	ports_copy(&encoder->ports, ports);
}

/* Returns the length of @key, which is equal only for equal labels. No text holds a control. */
static size_t format_labels(char *key, const struct labels *labels)
{
	char *end = format_digits(key, (uint64_t)labels->pid << 8 | labels->kind << 1 |
					       labels->is_followed);

	for (int kind = 0; kind < NR_LABELS; kind++) {
		*end++ = labels->texts[kind] ? '\t' : '\n';
		end = stpcpy(end, labels->texts[kind] ? labels->texts[kind] : "");
	}
	return end - key;
}

static size_t labels_room(const struct labels *labels)
{
	size_t room = DIGITS_SIZE + NR_LABELS;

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
	put_number(record, "id", known->id);
	encoder_put(encoder, record);
	return known->id;
}

static void put_clock(struct encoder *encoder, struct json_object *record)
{
	schema_write(record, clock_fields, &encoder->clock, encoder->snapshot);
	schema_copy(clock_fields, &encoder->clock, encoder->snapshot);
	encoder_put(encoder, record);
}

/* The effect of an update depends on the connection's state at that time. */
static void catch_up(struct encoder *encoder, struct conn *conn)
{
	if (!encoder->sources[conn->key.source].status.name)
		put_sources(encoder);
	put_conn(encoder, conn);
}

static struct json_object *update_to_conn(struct encoder *encoder, enum record type,
					  struct conn *conn)
{
	catch_up(encoder, conn);
	return record_of_conn(encoder, type, conn);
}

static void encode_event(struct encoder *encoder, const struct model_update *update)
{
	struct json_object *record = update_to_conn(encoder, RECORD_event, update->conn);

	put_event(record, &(struct event){ .raw = *update->raw, .labels = update->labels });
	encoder_put(encoder, record);
}

static void encode_trouble(struct encoder *encoder, const struct model_update *update)
{
	struct json_object *record = update_to_conn(encoder, RECORD_note, update->conn);

	put_text(record, "of", trouble_names[update->trouble]);
	if (update->stall)
		schema_write(record, stall_fields, nothing, update->stall);
	encoder_put(encoder, record);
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
static void encode_usage(struct encoder *encoder, const struct model_update *update)
{
	FILE *out = encoder->out;
	uint64_t labels;

	if (!encoded_conn_is_current(update->conn->observer_priv, update->conn))
		catch_up(encoder, update->conn);
	labels = id_of_labels(encoder, update->labels);
	print_word(out, "{\"type\":\"", record_names[RECORD_share]);
	print_number(out, "conn",
		     (int64_t)((const struct encoded_conn *)update->conn->observer_priv)->id);
	print_number(out, "labels", (int64_t)labels);
	print_word(out, ",\"op\":\"", op_names[update->op]);
	for (const struct schema *field = usage_fields; field->name; field++) {
		const __s64 *gain = (const void *)((const char *)update->usage + field->offset);

		if (*gain)
			print_number(out, field->name, *gain);
	}
	fputs_unlocked("}\n", out);
}

static bool has_room(const struct encoder *encoder, const struct budget *budget,
		     const struct conn *conn)
{
	return budget_allows(budget, conn->key.uid, encoder->snapshot->time_ns, USER_BURST_NS);
}

/* For what has been written since the offset @start. */
static void use_budget(struct encoder *encoder, const struct conn *conn, long start)
{
	if (conn->key.uid)
		budget_spend(&encoder->user_bytes, conn->key.uid, encoder->snapshot->time_ns,
			     (ftell(encoder->out) - start) * USER_BYTE_NS);
}

/*
 * A connection that has to wait loses nothing but detail, since its next line has all that it has
 * gained.
 */
static void put_all_news(struct encoder *encoder)
{
	put_sources(encoder);
	put_ports(encoder, false);
	for_each_conn(conn, encoder->snapshot) {
		long start = conn->key.uid ? ftell(encoder->out) : 0;
		struct encoded_conn *known = conn->observer_priv;

		if (has_room(encoder, &encoder->user_bytes_before, conn))
			put_conn(encoder, conn);
		else if (known)
			known->is_behind = true;
		use_budget(encoder, conn, start);
	}
	encoder->user_bytes_before = encoder->user_bytes;
}

static void put_update_of_conn(struct encoder *encoder, const struct model_update *update,
			       void (*put)(struct encoder *encoder,
					   const struct model_update *update))
{
	long start = update->conn->key.uid ? ftell(encoder->out) : 0;

	if (has_room(encoder, &encoder->user_bytes, update->conn))
		put(encoder, update);
	else
		update->conn->source->lost[LOSS_user_budget]++;
	use_budget(encoder, update->conn, start);
}

static void forget_conn(struct conn *conn)
{
	if (conn->observer_priv)
		encoded_conn_forget(conn->observer_priv);
	free(conn->observer_priv);
	conn->observer_priv = NULL;
}

/*
 * A reader does to its connections what the model has just done. A restart also ends what was still
 * to come.
 */
static void follow_conns(const struct encoder *encoder, bool is_restart)
{
	for_each_conn(conn, encoder->snapshot) {
		struct encoded_conn *known = conn->observer_priv;

		if (known && (is_restart || !known->is_behind))
			encoded_conn_follow(known, conn);
	}
}

void encoder_add_update(struct encoder *encoder, const struct model_update *update)
{
	switch (update->kind) {
	case UPDATE_begin:
		return put_clock(encoder, record_new(RECORD_begin));
	case UPDATE_evaluate:
		return put_all_news(encoder);
	case UPDATE_announce:
		put_all_news(encoder);
		return encoder_put(encoder, record_new(RECORD_announce));
	case UPDATE_restart:
		encoder_put(encoder, record_new(RECORD_restart));
		return follow_conns(encoder, true);
	case UPDATE_evaluated:
		/*
		 * Only now, so that the connections which it removes have gone before a reader
		 * looks.
		 */
		encoder_put(encoder, record_new(RECORD_settle));
		return follow_conns(encoder, false);
	case UPDATE_event:
		return put_update_of_conn(encoder, update, encode_event);
	case UPDATE_trouble:
		return put_update_of_conn(encoder, update, encode_trouble);
	case UPDATE_usage:
		return put_update_of_conn(encoder, update, encode_usage);
	case UPDATE_remove:
		encoder_put(encoder, record_of_conn(encoder, RECORD_gone, update->conn));
		return forget_conn(update->conn);
	}
}

void encoder_put_host(const struct encoder *encoder, const struct host *host)
{
	struct json_object *record = record_new(RECORD_host), *list = must(json_object_new_array());

	schema_write(record, host_fields, nothing, host);
	for (size_t i = 0; i < host->count; i++) {
		struct json_object *fact = must(json_object_new_object());

		schema_write(fact, fact_fields, nothing, &host->facts[i]);
		json_object_array_add(list, fact);
	}
	put_member(record, "facts", list);
	encoder_put(encoder, record);
}

/* With @conn NULL, it is the snapshot's series by cgroup. */
static void put_breakdown(struct encoder *encoder, struct conn *conn, enum dimension by,
			  const struct breakdown *breakdown)
{
	for_each_entry(entry, breakdown) {
		struct json_object *record =
			conn ? record_of_conn(encoder, RECORD_sum, conn) : record_new(RECORD_sum);

		put_text(record, "by", dimension_names[by]);
		put_text(record, "name", entry->name);
		put_number(record, "used_ns", entry->used_ns);
		schema_write(record, sums_state, nothing, &entry->total);
		encoder_put(encoder, record);
	}
}

static void put_whole_conn(struct encoder *encoder, struct conn *conn)
{
	struct json_object *record = record_of_conn(encoder, RECORD_conn, conn);

	encoded_conn_forget(conn->observer_priv);
	encoded_conn_update(conn->observer_priv, conn, record);
	put_conn_state(record, conn);
	encoder_put(encoder, record);
	for (int by = 0; by < NR_DIMENSIONS; by++)
		put_breakdown(encoder, conn, by, &conn->breakdowns[by]);
	for (size_t back = CONN_EVENTS; back--;) {
		if (!conn_event(conn, back))
			continue;
		record = record_of_conn(encoder, RECORD_past, conn);
		put_event(record, conn_event(conn, back));
		encoder_put(encoder, record);
	}
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow uthash's list through a deletion
static void forget_all_but_conns(struct encoder *encoder)
{
	while (encoder->labels) {
		struct known_labels *known = encoder->labels;

		HASH_DEL(encoder->labels, known);
		free(known);
	}
	ports_clear(&encoder->ports);
	memset(encoder->sources, 0, sizeof(encoder->sources));
	schema_copy(clock_fields, &encoder->clock, nothing);
}
// NOLINTEND(clang-analyzer-unix.Malloc)

void encoder_begin_segment(struct encoder *encoder, struct json_object *header,
			   const struct host *host)
{
	forget_all_but_conns(encoder);
	schema_write(header, snapshot_state, nothing, encoder->snapshot);
	put_clock(encoder, header);
	encoder_put_host(encoder, host);
	put_sources(encoder);
	put_ports(encoder, true);
	for_each_conn(conn, encoder->snapshot)
		put_whole_conn(encoder, conn);
	put_breakdown(encoder, NULL, BY_cgroup, &encoder->snapshot->cgroup_series);
	encoder_put(encoder, record_new(RECORD_ready));
}

void encoder_clear(struct encoder *encoder)
{
	forget_all_but_conns(encoder);
	for_each_conn(conn, encoder->snapshot)
		forget_conn(conn);
}
