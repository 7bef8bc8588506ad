// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/text/events.h"

#include <inttypes.h>
#include <math.h>

#include "tools/base/json.h"
#include "tools/base/text.h"
#include "tools/cli/times.h"
#include "tools/model/input/names.h"

struct text_buf port_text(const struct conn *conn)
{
	struct text_buf cell = {};

	/* Ports count from 1. A registration of memory belongs to the whole device. */
	if (*conn->info.device && conn->info.port)
		APPEND(cell, "[%s:%u]", conn->info.device, conn->info.port);
	else
		APPEND(cell, "[%s]", *conn->info.device ? conn->info.device : "-");
	return cell;
}

struct text_buf path_text(const struct conn *conn)
{
	struct text_buf cell = {};

	APPEND(cell, "%s->%s", *conn->info.local ? conn->info.local : "?",
	       *conn->info.peer ? conn->info.peer : "?");
	return cell;
}

struct text_buf place_text(const struct conn *conn)
{
	struct text_buf cell = {};

	APPEND(cell, "%s", conn->place);
	if (strcmp(conn->place, conn->target) != 0)
		APPEND(cell, " on %s", conn->target);
	return cell;
}

const char *state_text(const struct conn *conn)
{
	return conn->closed_ns ? "closed" : state_names[conn->gauges.state];
}

static bool is_request(const struct cause *cause)
{
	return cause->kind == EVENT_slow || cause->kind == EVENT_request_error;
}

static const char *value_name(const struct cause *cause)
{
	return cause->value || cause->kind == EVENT_slow ? event_value_names[cause->kind] : NULL;
}

/* Of a request or a disk. Any other event is its connection's. */
static void print_labels(const struct page *page, const struct event *event)
{
	const struct cause *cause = &event->raw.cause;
	const struct labels *labels =
		is_request(cause) || cause->kind == EVENT_disk_removed ? event->labels : NULL;
	struct text_buf tenant = tenant_text(labels);

	if (*tenant.text)
		page_print(page, STYLE_plain, " by %s", tenant.text);
	for (int kind = LABEL_procedure; labels && kind < NR_LABELS; kind++)
		if (labels->texts[kind])
			page_print(page, STYLE_plain, " %s=%s", label_names[kind],
				   labels->texts[kind]);
}

static struct text_buf headline(const struct event *event)
{
	const struct raw_event *raw = &event->raw;
	struct text_buf cell = {};

	APPEND(cell, "%s%s", event_names[raw->cause.kind], cause_code_text(&raw->cause).text);
	if (raw->cause.kind == EVENT_suppressed)
		APPEND(cell, " %" PRIu64 " %s", event->count, event_names[event->of]);
	if (raw->cause.kind == EVENT_slow)
		APPEND(cell, " %s", human_duration((double)SUM(raw->stage_ns)).text);
	return cell;
}

static struct text_buf details(const struct conn *conn, const struct raw_event *raw)
{
	const struct cause *cause = &raw->cause;
	struct text_buf cell = {};

	if (cause->has_xid)
		APPEND(cell, " xid=0x%08x", cause->xid);
	if (is_request(cause))
		APPEND(cell, " op=%s", op_names[cause->op]);
	if (value_name(cause))
		APPEND(cell, " %s=%u", value_name(cause), cause->value);
	for (int stage = 0; cause->kind == EVENT_slow && stage < RDMASCOPE_NR_STAGES; stage++)
		if (conn_has_caps(conn, cap_for_stage(stage)))
			APPEND(cell, " %s=%s", stage_names[stage],
			       human_duration((double)raw->stage_ns[stage]).text);
	if (cause_note_text(cause))
		APPEND(cell, " (%s)", cause_note_text(cause));
	return cell;
}

static void print_headline(const struct page *page, const struct snapshot *snapshot,
			   const struct event *event, int width)
{
	const struct raw_event *raw = &event->raw;
	enum event_kind kind = raw->cause.kind;
	bool is_failure = event_is_error(kind) && kind != EVENT_alignment_violation;

	page_print(page, STYLE_dim, "%s ",
		   clock_text(snapshot_wall_ns(snapshot, raw->time_ns), true).text);
	page_print(page, is_failure ? STYLE_bad : STYLE_warn, "%-*s", width, headline(event).text);
}

void event_print(const struct page *page, const struct snapshot *snapshot, const struct conn *conn,
		 const struct event *event)
{
	print_headline(page, snapshot, event, 32);
	page_print(page, STYLE_plain, " %-22s %s %s %s %s%s", conn_title(conn).text,
		   port_text(conn).text, path_text(conn).text, conn->source->name,
		   role_names[conn->key.role], details(conn, &event->raw).text);
	print_labels(page, event);
	fputc('\n', page->out);
}

void event_print_brief(const struct page *page, const struct snapshot *snapshot,
		       const struct conn *conn, const struct event *event)
{
	page_print(page, STYLE_plain, "  ");
	print_headline(page, snapshot, event, 0);
	page_print(page, STYLE_plain, "%s", details(conn, &event->raw).text);
	print_labels(page, event);
	fputc('\n', page->out);
}

static void put_cause(struct json_object *object, const struct cause *cause)
{
	json_put_text(object, "event", event_names[cause->kind]);
	if (cause->err)
		json_put_text(object, "errno", errno_name(cause->err).text);
	if (cause->kind == EVENT_wc_error) {
		json_put_text(object, "status", wc_status_name(cause->status).text);
		json_put_text(object, "opcode", opcode_names[cause->opcode]);
	}
	if (cause->kind == EVENT_async_event)
		json_put_text(object, "status", async_event_name(cause->status).text);
	if (cause->has_xid)
		json_put_count(object, "xid", cause->xid);
	if (is_request(cause))
		json_put_text(object, "op", op_names[cause->op]);
	if (value_name(cause))
		json_put_count(object, value_name(cause), cause->value);
	if (cause_note_text(cause))
		json_put_text(object, "note", cause_note_text(cause));
}

static void put_times(struct json_object *object, const struct conn *conn,
		      const struct raw_event *raw)
{
	struct json_object *stages = json_new();

	for (int stage = 0; stage < RDMASCOPE_NR_STAGES; stage++)
		if (conn_has_caps(conn, cap_for_stage(stage)))
			json_put_seconds(stages, stage_names[stage], raw->stage_ns[stage]);
	json_put_seconds(object, "seconds", SUM(raw->stage_ns));
	json_put(object, "stages", stages);
}

void json_put_connection(struct json_object *object, const struct conn *conn)
{
	json_put_text(object, "source", conn->source->name);
	json_put_text(object, "role", role_names[conn->key.role]);
	json_put_text(object, "conn", conn->key.name);
	json_put_number(object, "uid", conn->key.uid);
}

void json_put_port(struct json_object *object, const struct conn *conn)
{
	json_put_text(object, "device", *conn->info.device ? conn->info.device : NULL);
	json_put_number(object, "port",
			*conn->info.device && conn->info.port ? (double)conn->info.port : NAN);
}

void json_put_labels(struct json_object *object, const struct labels *labels)
{
	for (int kind = 0; labels && kind < NR_LABELS; kind++)
		if (labels->texts[kind])
			json_put_text(object, label_names[kind], labels->texts[kind]);
	if (labels && labels->pid)
		json_put_count(object, "pid", labels->pid);
}

void event_print_json(FILE *out, const struct snapshot *snapshot, const struct conn *conn,
		      const struct event *event)
{
	const struct raw_event *raw = &event->raw;
	struct json_object *object = json_new();

	json_put_time(object, "time", snapshot_wall_ns(snapshot, raw->time_ns));
	json_put_connection(object, conn);
	json_put_text(object, "path", path_text(conn).text);
	json_put_port(object, conn);
	put_cause(object, &raw->cause);
	if (raw->cause.kind == EVENT_suppressed) {
		json_put_text(object, "of", event_names[event->of]);
		json_put_count(object, "count", event->count);
	}
	if (raw->cause.kind == EVENT_slow)
		put_times(object, conn, raw);
	json_put_labels(object, event->labels);
	json_print(out, object);
	fputc('\n', out);
}
