// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/recording/encoder.h"

#include "tools/base/memory.h"
#include "tools/base/units.h"
#include "tools/model/names.h"
#include "tools/recording/encoder_conns.h"

/* An unprivileged user may add 4 KiB of text a second, and 1 MiB at once. */
#define USER_BYTE_NS (NS_PER_S / 4096)
#define USER_BURST_NS (256 * NS_PER_S)

/* The labels of shares keep coming, so each set is written once in a segment. */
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

void scribe_put(const struct scribe *scribe, struct json_object *record)
{
	fputs(must((char *)json_object_to_json_string_ext(record, JSON_C_TO_STRING_NOSLASHESCAPE)),
	      scribe->out);
	fputc('\n', scribe->out);
	json_object_put(record);
}

static void put_if(const struct scribe *scribe, bool has_news, struct json_object *record)
{
	if (has_news)
		scribe_put(scribe, record);
	else
		json_object_put(record);
}

static struct json_object *record_of_row(struct scribe *scribe, enum record type, struct row *row)
{
	struct json_object *record = record_new(type);
	struct known_row *known = row->observers_own;

	if (!known) {
		known = row->observers_own = must(calloc(1, sizeof(*known)));
		known->id = ++scribe->nr_rows;
	}
	put_number(record, "conn", known->id);
	return record;
}

static void put_sources(struct scribe *scribe)
{
	for (size_t i = 0; i < scribe->snapshot->nr_sources; i++) {
		const struct source_status *status = &scribe->snapshot->sources[i];
		struct stored_source *known = &scribe->sources[i], now = { .status = *status };
		struct json_object *record = record_new(RECORD_source);

		text_copy(now.subject, sizeof(now.subject), status->subject ? status->subject : "");
		put_text(record, "name", status->name);
		put_if(scribe,
		       shape_write(record, source_fields, known, &now) || !known->status.name,
		       record);
		*known = now;
	}
}

static void put_row(struct scribe *scribe, struct row *row)
{
	struct json_object *record = record_of_row(scribe, RECORD_conn, row);
	bool has_news = known_row_catch_up(row->observers_own, row, record);

	((struct known_row *)row->observers_own)->is_behind = false;
	scribe->has_new_paths |=
		!row->key.uid && member_of(record, "paths", json_type_array) != NULL;
	put_if(scribe, has_news, record);
}

static struct json_object *counter_news(const struct port_counter *known,
					const struct port_counter *counter, bool with_state)
{
	struct json_object *object = must(json_object_new_object());

	put_text(object, "name", counter->name);
	if (counter->origin)
		put_number(object, "origin", counter->origin);
	if (with_state)
		shape_write(object, counter_state, nothing, counter);
	if (shape_write(object, counter_fields_of_port, known ? known : nothing, counter) || !known)
		return object;
	json_object_put(object);
	return NULL;
}

/* A port's counters keep their places, and go only all at once. */
static void put_port(const struct scribe *scribe, const struct port *port, bool with_state)
{
	const struct port *known = ports_find(&scribe->ports, port->device, port->number);
	struct json_object *record = record_new(RECORD_port), *list = must(json_object_new_array());

	if (known && known->nr_counters > port->nr_counters)
		known = NULL;
	put_text(record, "device", port->device);
	put_number(record, "number", port->number);
	if (!known)
		put_member(record, "is_new", must(json_object_new_boolean(true)));
	shape_write(record, port_fields, known ? known : nothing, port);
	for (size_t i = 0; i < port->nr_counters; i++) {
		struct json_object *news =
			counter_news(known && i < known->nr_counters ? &known->counters[i] : NULL,
				     &port->counters[i], with_state);

		if (news)
			json_object_array_add(list, news);
	}
	put_member(record, "counters", list);
	scribe_put(scribe, record);
}

static bool ports_were_read(const struct ports *known, const struct ports *ports)
{
	for (size_t i = 0; known->count == ports->count && i < ports->count; i++)
		if (known->all[i].read_ns != ports->all[i].read_ns)
			return true;
	return known->count != ports->count;
}

static void put_ports(struct scribe *scribe, bool with_state)
{
	const struct ports *ports = &scribe->snapshot->ports;

	if (!ports_were_read(&scribe->ports, ports))
		return;
	for_each_port(port, ports)
		put_port(scribe, port, with_state);
	scribe_put(scribe, record_new(RECORD_ports));
	ports_clear(&scribe->ports);
	ports_copy(&scribe->ports, ports);
}

/* Returns the length of @key, which is equal only for equal labels. No text holds a control. */
static size_t spell_labels(char *key, const struct labels *labels)
{
	char *end = spell_digits(key, (uint64_t)labels->pid << 8 | labels->kind << 1 |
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

static uint64_t id_of_labels(struct scribe *scribe, const struct labels *labels)
{
	char key[labels_room(labels)];
	size_t length = spell_labels(key, labels);
	struct known_labels *known;
	struct json_object *record;

	HASH_FIND(hh, scribe->labels, key, length, known);
	if (known)
		return known->id;
	known = must(calloc(1, sizeof(*known) + length));
	known->id = HASH_COUNT(scribe->labels) + 1;
	HASH_ADD_KEYPTR(hh, scribe->labels, memcpy(known->text, key, length), length, known);
	record = record_new(RECORD_labels);
	put_labels(record, labels);
	put_number(record, "id", known->id);
	scribe_put(scribe, record);
	return known->id;
}

static void put_clock(struct scribe *scribe, struct json_object *record)
{
	shape_write(record, clock_fields, &scribe->clock, scribe->snapshot);
	shape_copy(clock_fields, &scribe->clock, scribe->snapshot);
	scribe_put(scribe, record);
}

/* What the model makes of a deed depends on the row as it then stood. */
static void catch_up(struct scribe *scribe, struct row *row)
{
	if (!scribe->sources[row->key.source].status.name)
		put_sources(scribe);
	put_row(scribe, row);
}

static struct json_object *deed_to_row(struct scribe *scribe, enum record type, struct row *row)
{
	catch_up(scribe, row);
	return record_of_row(scribe, type, row);
}

static void put_report(struct scribe *scribe, const struct deed *deed)
{
	struct json_object *record = deed_to_row(scribe, RECORD_event, deed->row);

	put_event(record, &(struct event){ .report = *deed->report, .labels = deed->labels });
	scribe_put(scribe, record);
}

static void put_note(struct scribe *scribe, const struct deed *deed)
{
	struct json_object *record = deed_to_row(scribe, RECORD_note, deed->row);

	put_text(record, "of", trouble_names[deed->trouble]);
	if (deed->stall)
		shape_write(record, stall_fields, nothing, deed->stall);
	scribe_put(scribe, record);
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
	end = spell_digits(end, number < 0 ? -(uint64_t)number : (uint64_t)number);
	fwrite_unlocked(text, 1, end - text, out);
}

/* Most lines are these. They need no escaping, and json-c would allocate for each member. */
static void put_share(struct scribe *scribe, const struct deed *deed)
{
	FILE *out = scribe->out;
	uint64_t labels;

	if (!known_row_can_take_shares(deed->row->observers_own, deed->row))
		catch_up(scribe, deed->row);
	labels = id_of_labels(scribe, deed->labels);
	print_word(out, "{\"type\":\"", record_names[RECORD_share]);
	print_number(out, "conn",
		     (int64_t)((const struct known_row *)deed->row->observers_own)->id);
	print_number(out, "labels", (int64_t)labels);
	print_word(out, ",\"op\":\"", op_names[deed->op]);
	for (const struct shape *field = usage_fields; field->name; field++) {
		const __s64 *gain = (const void *)((const char *)deed->usage + field->offset);

		if (*gain)
			print_number(out, field->name, *gain);
	}
	fputs_unlocked("}\n", out);
}

static bool has_room(const struct scribe *scribe, const struct budget *budget,
		     const struct row *row)
{
	return budget_allows(budget, row->key.uid, scribe->snapshot->time_ns, USER_BURST_NS);
}

/* For what has been written since the offset @start. */
static void charge_user(struct scribe *scribe, const struct row *row, long start)
{
	if (row->key.uid)
		budget_spend(&scribe->user_bytes, row->key.uid, scribe->snapshot->time_ns,
			     (ftell(scribe->out) - start) * USER_BYTE_NS);
}

/* A row that has to wait loses nothing but detail, since its next line has all that it has gained.
 */
static void put_all_news(struct scribe *scribe)
{
	put_sources(scribe);
	put_ports(scribe, false);
	for_each_row(row, scribe->snapshot) {
		long start = row->key.uid ? ftell(scribe->out) : 0;
		struct known_row *known = row->observers_own;

		if (has_room(scribe, &scribe->user_bytes_before, row))
			put_row(scribe, row);
		else if (known)
			known->is_behind = true;
		charge_user(scribe, row, start);
	}
	scribe->user_bytes_before = scribe->user_bytes;
}

static void put_deed_of_row(struct scribe *scribe, const struct deed *deed,
			    void (*put)(struct scribe *scribe, const struct deed *deed))
{
	long start = deed->row->key.uid ? ftell(scribe->out) : 0;

	if (has_room(scribe, &scribe->user_bytes, deed->row))
		put(scribe, deed);
	else
		deed->row->source->lost[LOSS_user_budget]++;
	charge_user(scribe, deed->row, start);
}

static void forget_row(struct row *row)
{
	if (row->observers_own)
		known_row_forget(row->observers_own);
	free(row->observers_own);
	row->observers_own = NULL;
}

/* A reader does to its rows what the model has just done. A restart also ends what was still to
 * come. */
static void follow_rows(const struct scribe *scribe, bool is_restart)
{
	for_each_row(row, scribe->snapshot) {
		struct known_row *known = row->observers_own;

		if (known && (is_restart || !known->is_behind))
			known_row_follow(known, row);
	}
}

void scribe_put_deed(struct scribe *scribe, const struct deed *deed)
{
	switch (deed->kind) {
	case DEED_begin:
		return put_clock(scribe, record_new(RECORD_begin));
	case DEED_settle:
		return put_all_news(scribe);
	case DEED_announce:
		put_all_news(scribe);
		return scribe_put(scribe, record_new(RECORD_announce));
	case DEED_restart:
		scribe_put(scribe, record_new(RECORD_restart));
		return follow_rows(scribe, true);
	case DEED_settled:
		/* Only now, so that the rows which it removes have gone before a reader looks. */
		scribe_put(scribe, record_new(RECORD_settle));
		return follow_rows(scribe, false);
	case DEED_report:
		return put_deed_of_row(scribe, deed, put_report);
	case DEED_note:
		return put_deed_of_row(scribe, deed, put_note);
	case DEED_share:
		return put_deed_of_row(scribe, deed, put_share);
	case DEED_remove:
		scribe_put(scribe, record_of_row(scribe, RECORD_gone, deed->row));
		return forget_row(deed->row);
	}
}

void scribe_put_host(const struct scribe *scribe, const struct host *host)
{
	struct json_object *record = record_new(RECORD_host), *list = must(json_object_new_array());

	shape_write(record, host_fields, nothing, host);
	for (size_t i = 0; i < host->count; i++) {
		struct json_object *fact = must(json_object_new_object());

		shape_write(fact, fact_fields, nothing, &host->facts[i]);
		json_object_array_add(list, fact);
	}
	put_member(record, "facts", list);
	scribe_put(scribe, record);
}

/* With @row NULL, it is the snapshot's series by cgroup. */
static void put_ledger(struct scribe *scribe, struct row *row, enum dimension by,
		       const struct ledger *ledger)
{
	for_each_entry(entry, ledger) {
		struct json_object *record =
			row ? record_of_row(scribe, RECORD_sum, row) : record_new(RECORD_sum);

		put_text(record, "by", dimension_names[by]);
		put_text(record, "name", entry->name);
		put_number(record, "used_ns", entry->used_ns);
		shape_write(record, sums_state, nothing, &entry->total);
		scribe_put(scribe, record);
	}
}

static void put_whole_row(struct scribe *scribe, struct row *row)
{
	struct json_object *record = record_of_row(scribe, RECORD_conn, row);

	known_row_forget(row->observers_own);
	known_row_catch_up(row->observers_own, row, record);
	put_row_state(record, row);
	scribe_put(scribe, record);
	for (int by = 0; by < NR_DIMENSIONS; by++)
		put_ledger(scribe, row, by, &row->shares[by]);
	for (size_t back = ROW_EVENTS; back--;) {
		if (!row_event(row, back))
			continue;
		record = record_of_row(scribe, RECORD_past, row);
		put_event(record, row_event(row, back));
		scribe_put(scribe, record);
	}
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow uthash's list through a deletion
static void forget_all_but_rows(struct scribe *scribe)
{
	while (scribe->labels) {
		struct known_labels *known = scribe->labels;

		HASH_DEL(scribe->labels, known);
		free(known);
	}
	ports_clear(&scribe->ports);
	memset(scribe->sources, 0, sizeof(scribe->sources));
	shape_copy(clock_fields, &scribe->clock, nothing);
}
// NOLINTEND(clang-analyzer-unix.Malloc)

void scribe_begin_segment(struct scribe *scribe, struct json_object *header,
			  const struct host *host)
{
	forget_all_but_rows(scribe);
	shape_write(header, snapshot_state, nothing, scribe->snapshot);
	put_clock(scribe, header);
	scribe_put_host(scribe, host);
	put_sources(scribe);
	put_ports(scribe, true);
	for_each_row(row, scribe->snapshot)
		put_whole_row(scribe, row);
	put_ledger(scribe, NULL, BY_cgroup, &scribe->snapshot->cgroup_series);
	scribe_put(scribe, record_new(RECORD_ready));
}

void scribe_clear(struct scribe *scribe)
{
	forget_all_but_rows(scribe);
	for_each_row(row, scribe->snapshot)
		forget_row(row);
}
