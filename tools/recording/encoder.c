// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/recording/encoder.h"

#include "tools/base/memory.h"
#include "tools/model/input/names.h"
#include "tools/recording/encoder_conns.h"
#include "tools/recording/port_lines.h"

/* An unprivileged user may add 4 KiB of text a second, and 1 MiB at once. */
#define USER_BYTE_NS (NS_PER_S / 4096)
#define USER_BURST_NS (256 * NS_PER_S)

static void put_if(const struct encoder *encoder, bool has_news, struct json_object *record)
{
	if (has_news)
		record_print(encoder->out, record);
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
	record_print(encoder->out, record);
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
		record_print(encoder->out, record);
	}
	record_print(encoder->out, record_new(RECORD_ports));
	ports_clear(&encoder->ports);
	ports_copy(&encoder->ports, ports);
}

static void put_tcp_mounts(const struct encoder *encoder, const struct paths *mounts)
{
	struct json_object *record = record_new(RECORD_tcp_mounts);

	put_paths(record, mounts);
	record_print(encoder->out, record);
}

static void put_whole_conn(struct encoder *encoder, const struct conn *whole)
{
	struct encoded_conn *conn = conn_of(encoder, &whole->key);
	struct json_object *record = record_of(RECORD_conn, conn);

	encoded_conn_write_whole(conn, whole, encoder->has_diagnosis, record);
	record_print(encoder->out, record);
	for (size_t back = CONN_EVENTS; back--;) {
		if (!conn_event(whole, back))
			continue;
		record = record_of(RECORD_past, conn);
		put_event(record, conn_event(whole, back));
		record_print(encoder->out, record);
	}
}

static void put_sample(struct encoder *encoder, struct encoded_conn *conn)
{
	const struct conn_key *key = &conn->next.key;
	const struct conn *whole =
		conn->is_known ? NULL : snapshot_find_conn(encoder->snapshot, key);
	struct json_object *record;

	if (!conn->is_waiting)
		return;
	encoder->has_new_paths |= !key->uid && conn->next.has_new_paths;
	/* What it has from before a restart of the service does not follow from the input. */
	if (whole && (whole->slowness || whole->incident)) {
		put_whole_conn(encoder, whole);
		return;
	}
	record = record_of(RECORD_conn, conn);
	put_if(encoder, encoded_conn_write(conn, encoder->sources[key->source].name, record),
	       record);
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
	record_print(encoder->out, record);
}

static bool has_room(const struct encoder *encoder, const struct budget *budget, uint32_t uid)
{
	return !encoder->has_budgets ||
	       budget_allows(budget, uid, encoder->clock.time_ns, USER_BURST_NS);
}

/* For what has been written since the offset @start. */
static void use_budget(struct encoder *encoder, uint32_t uid, long start)
{
	if (uid)
		budget_spend(&encoder->user_bytes, uid, encoder->clock.time_ns,
			     (ftell(encoder->out) - start) * USER_BYTE_NS);
}

static void add_sample(struct encoder *encoder, struct encoded_conn *conn,
		       const struct sample *sample)
{
	encoded_conn_add(conn, sample);
	if ((!encoder->is_skipping || !conn->is_known) &&
	    has_room(encoder, &encoder->user_bytes_before, sample->key.uid))
		put_sample(encoder, conn);
}

/* A sample that has to wait loses nothing but detail, since the next line has its gains. */
static bool put_input_of_conn(struct encoder *encoder, const struct input *input)
{
	struct encoded_conn *conn = conn_of(encoder, input->key);
	uint32_t uid = input->key->uid;
	long start = uid ? ftell(encoder->out) : 0;

	if (input->sample) {
		add_sample(encoder, conn, input->sample);
	} else if (!conn->is_known || !has_room(encoder, &encoder->user_bytes, uid)) {
		return false;
	} else if (input->kind == INPUT_usage) {
		(encoder->is_skipping ? usages_defer : usages_write)(&encoder->usages, encoder->out,
								     conn->id, input);
	} else {
		put_sample(encoder, conn);
		put_event_or_trouble(encoder, conn, input);
	}
	use_budget(encoder, uid, start);
	return true;
}

static void put_gone(struct encoder *encoder, struct encoded_conn *conn)
{
	put_sample(encoder, conn);
	usages_write_deferred(&encoder->usages, encoder->out);
	record_print(encoder->out, record_of(RECORD_gone, conn));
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
	record_print(encoder->out, record);
	use_budget(encoder, incident->key.uid, start);
}

static void put_incidents(struct encoder *encoder, bool puts_all)
{
	for_each_item(incident, encoder->snapshot->incidents) {
		bool is_of_port = incident->key.source == SOURCE_OF_PORTS;
		struct encoded_conn *conn = is_of_port ? NULL : conn_of(encoder, &incident->key);
		bool is_due = conn ? incident->updated_ns != conn->incident_ns
				   : incident->updated_ns > encoder->settled_ns;

		if (puts_all ||
		    (is_due && has_room(encoder, &encoder->user_bytes_before, incident->key.uid)))
			put_incident(encoder, conn, incident);
	}
}

/* A connection that has closed gets no further sample that would take these along. */
static void put_waiting(struct encoder *encoder, bool puts_all)
{
	for_each_item(conn, encoder->conns) {
		uint32_t uid = conn->next.key.uid;
		long start = uid ? ftell(encoder->out) : 0;

		if (puts_all || has_room(encoder, &encoder->user_bytes_before, uid))
			put_sample(encoder, conn);
		use_budget(encoder, puts_all ? 0 : uid, start);
	}
	usages_write_deferred(&encoder->usages, encoder->out);
}

static void put_end_of_refresh(struct encoder *encoder)
{
	put_waiting(encoder, false);
	put_incidents(encoder, false);
	record_print(encoder->out, record_new(RECORD_settle));
	encoder->user_bytes_before = encoder->user_bytes;
	encoder->settled_ns = encoder->clock.time_ns;
}

bool encoder_add(struct encoder *encoder, const struct input *input)
{
	if (input->kind == INPUT_remove) {
		put_gone(encoder, conn_of(encoder, input->key));
	} else if (input->key) {
		return put_input_of_conn(encoder, input);
	} else if (input->kind == INPUT_tcp_mounts) {
		put_tcp_mounts(encoder, input->mounts);
	} else if (input->kind == INPUT_relearn) {
		record_print(encoder->out, record_new(RECORD_relearn));
	} else if (encoder->is_skipping) {
		return true;
	} else if (input->kind == INPUT_begin) {
		put_clock(encoder, record_new(RECORD_begin), input);
	} else if (input->kind == INPUT_source) {
		put_source(encoder, input->index, input->status);
	} else if (input->kind == INPUT_ports) {
		put_ports(encoder, input->ports, false);
	} else if (input->kind == INPUT_end) {
		put_end_of_refresh(encoder);
	} else {
		put_waiting(encoder, true);
		record_print(encoder->out,
			     record_new(input->kind == INPUT_restart ? RECORD_restart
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
	record_print(encoder->out, record);
}

/* With @conn NULL, it is the snapshot's series by cgroup. */
static void put_breakdown(const struct encoder *encoder, const struct encoded_conn *conn,
			  enum dimension by, const struct breakdown *breakdown)
{
	for_each_entry(entry, breakdown) {
		struct json_object *record = record_of(RECORD_sum, conn);

		json_put_text(record, "by", dimension_names[by]);
		json_put_text(record, "name", entry->name);
		if (entry->pod)
			json_put_text(record, "pod", entry->pod);
		json_put_count(record, "used_ns", entry->used_ns);
		schema_write(record, sums_state, nothing, &entry->total);
		record_print(encoder->out, record);
	}
}

void encoder_put_breakdowns(struct encoder *encoder)
{
	for_each_conn(conn, encoder->snapshot)
		for (int by = 0; by < NR_DIMENSIONS; by++)
			put_breakdown(encoder, conn_of(encoder, &conn->key), by,
				      &conn->breakdowns[by]);
}

void encoder_put_cgroup_series(const struct encoder *encoder)
{
	put_breakdown(encoder, NULL, BY_cgroup, &encoder->snapshot->cgroup_series);
}

static void forget_all_but_conns(struct encoder *encoder)
{
	usages_clear(&encoder->usages);
	ports_clear(&encoder->ports);
	memset(encoder->sources, 0, sizeof(encoder->sources));
	encoder->clock = (struct input){};
}

void encoder_put_opening(struct encoder *encoder, struct json_object *header,
			 const struct host *host)
{
	const struct snapshot *snapshot = encoder->snapshot;

	forget_all_but_conns(encoder);
	json_put_count(header, "format", RECORDING_FORMAT);
	json_put_flag(header, "has_incidents", true, true);
	schema_write(header, snapshot_state, nothing, snapshot);
	put_clock(encoder, header,
		  &(struct input){ .time_ns = snapshot->time_ns,
				   .wall_offset_ns = snapshot->wall_offset_ns });
	if (host)
		encoder_put_host(encoder, host);
	for (size_t i = 0; i < snapshot->nr_sources; i++)
		put_source(encoder, i, &snapshot->sources[i]);
	put_ports(encoder, &snapshot->ports, true);
	if (snapshot->tcp_mounts.count)
		put_tcp_mounts(encoder, &snapshot->tcp_mounts);
	for_each_conn(conn, snapshot)
		put_whole_conn(encoder, conn);
	put_incidents(encoder, true);
}

/* A reader that goes on into the next segment skips its opening, and would never get them. */
void encoder_end_segment(struct encoder *encoder, enum record last)
{
	put_waiting(encoder, true);
	for_each_item(incident, encoder->snapshot->incidents)
		if (incident->key.uid)
			put_incident(encoder, conn_of(encoder, &incident->key), incident);
	record_print(encoder->out, record_new(last));
}

void encoder_clear(struct encoder *encoder)
{
	forget_all_but_conns(encoder);
	hash_clear(encoder->conns, free_conn);
}
