// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/events.h"

#include <inttypes.h>

#include "tools/cli/text.h"
#include "tools/model/names.h"
#include "tools/views/samples.h"

struct cell cause_code_text(const struct cause *cause)
{
	struct cell cell = {};

	if (cause->kind == EVENT_wc_error)
		APPEND(cell, " %s on %s", wc_status_name(cause->status).text,
		       opcode_names[cause->opcode]);
	if (cause->err)
		APPEND(cell, " %s", errno_name(cause->err).text);
	return cell;
}

struct cell port_text(const struct row *row)
{
	struct cell cell = {};

	if (*row->device)
		APPEND(cell, "[%s:%u]", row->device, row->port);
	else
		APPEND(cell, "[-]");
	return cell;
}

struct cell path_text(const struct row *row)
{
	struct cell cell = {};

	APPEND(cell, "%s->%s", *row->local ? row->local : "?", *row->peer ? row->peer : "?");
	return cell;
}

static bool is_request(const struct cause *cause)
{
	return cause->kind == EVENT_slow || cause->kind == EVENT_request_error;
}

static const char *value_name(const struct cause *cause)
{
	return cause->value || cause->kind == EVENT_slow ? event_value_names[cause->kind] : NULL;
}

struct cell comm_text(const struct process *process)
{
	struct cell cell;

	text_sanitize(cell.text, sizeof(cell.text), process->comm, sizeof(process->comm));
	return cell;
}

static struct cell headline(const struct event *event)
{
	const struct report *report = &event->report;
	struct cell cell = {};

	APPEND(cell, "%s%s", event_names[report->cause.kind], cause_code_text(&report->cause).text);
	if (report->cause.kind == EVENT_suppressed)
		APPEND(cell, " %" PRIu64 " %s", event->count, event_names[report->cause.opcode]);
	if (report->cause.kind == EVENT_slow)
		APPEND(cell, " %s", human_duration((double)SUM(report->stage_ns)).text);
	return cell;
}

static struct cell details(const struct row *row, const struct report *report)
{
	const struct cause *cause = &report->cause;
	struct cell cell = {};

	if (cause->has_xid)
		APPEND(cell, " xid=0x%08x", cause->xid);
	if (is_request(cause))
		APPEND(cell, " op=%s", op_names[cause->opcode]);
	if (value_name(cause))
		APPEND(cell, " %s=%u", value_name(cause), cause->value);
	for (int stage = 0; cause->kind == EVENT_slow && stage < RDMASCOPE_NR_STAGES; stage++)
		if (row_knows(row, KNOWS_STAGE(stage)))
			APPEND(cell, " %s=%s", stage_names[stage],
			       human_duration((double)report->stage_ns[stage]).text);
	if (report->issuer.pid)
		APPEND(cell, " by %s[%u]", comm_text(&report->issuer).text, report->issuer.pid);
	if (cause->note)
		APPEND(cell, " (%s)", note_texts[cause->note]);
	return cell;
}

static void print_headline(const struct page *page, const struct snapshot *snapshot,
			   const struct event *event, int width)
{
	const struct report *report = &event->report;
	bool is_failure = report->cause.kind < EVENT_alignment_violation;

	page_print(page, STYLE_dim, "%s ",
		   clock_text(snapshot_wall_ns(snapshot, report->time_ns), true).text);
	page_print(page, is_failure ? STYLE_bad : STYLE_warn, "%-*s", width, headline(event).text);
}

void event_print(const struct page *page, const struct snapshot *snapshot, const struct row *row,
		 const struct event *event)
{
	print_headline(page, snapshot, event, 32);
	page_print(page, STYLE_plain, " %-22s %s %s %s %s%s\n", row->key.name, port_text(row).text,
		   path_text(row).text, row->source->name, role_names[row->key.role],
		   details(row, &event->report).text);
}

void event_print_brief(const struct page *page, const struct snapshot *snapshot,
		       const struct row *row, const struct event *event)
{
	page_print(page, STYLE_plain, "  ");
	print_headline(page, snapshot, event, 0);
	page_print(page, STYLE_plain, "%s\n", details(row, &event->report).text);
}

static void json_text(FILE *out, const char *name, const char *printable)
{
	fprintf(out, ",\"%s\":\"", name);
	for (; *printable; fputc(*printable++, out))
		if (*printable == '"' || *printable == '\\')
			fputc('\\', out);
	fputc('"', out);
}

static void json_time(FILE *out, uint64_t wall_ns)
{
	time_t seconds = (time_t)(wall_ns / NS_PER_S);
	char text[32];
	struct tm utc;

	strftime(text, sizeof(text), "%FT%T", gmtime_r(&seconds, &utc));
	fprintf(out, "\"time\":\"%s.%06uZ\"", text, (unsigned int)(wall_ns % NS_PER_S / NS_PER_US));
}

static void json_cause(FILE *out, const struct cause *cause)
{
	json_text(out, "event", event_names[cause->kind]);
	if (cause->err)
		json_text(out, "errno", errno_name(cause->err).text);
	if (cause->kind == EVENT_wc_error) {
		json_text(out, "status", wc_status_name(cause->status).text);
		json_text(out, "opcode", opcode_names[cause->opcode]);
	}
	if (cause->has_xid)
		fprintf(out, ",\"xid\":%u", cause->xid);
	if (is_request(cause))
		json_text(out, "op", op_names[cause->opcode]);
	if (value_name(cause))
		fprintf(out, ",\"%s\":%u", value_name(cause), cause->value);
	if (cause->note)
		json_text(out, "note", note_texts[cause->note]);
}

static void json_times(FILE *out, const struct row *row, const struct report *report)
{
	const char *separator = "";
	char seconds[32];

	fprintf(out, ",\"seconds\":%s,\"stages\":{", spell_seconds(seconds, SUM(report->stage_ns)));
	for (int stage = 0; stage < RDMASCOPE_NR_STAGES; stage++) {
		if (!row_knows(row, KNOWS_STAGE(stage)))
			continue;
		fprintf(out, "%s\"%s\":%s", separator, stage_names[stage],
			spell_seconds(seconds, report->stage_ns[stage]));
		separator = ",";
	}
	fputc('}', out);
}

void event_print_json(FILE *out, const struct snapshot *snapshot, const struct row *row,
		      const struct event *event)
{
	const struct report *report = &event->report;

	fputc('{', out);
	json_time(out, snapshot_wall_ns(snapshot, report->time_ns));
	json_text(out, "source", row->source->name);
	json_text(out, "role", role_names[row->key.role]);
	json_text(out, "conn", row->key.name);
	json_text(out, "path", path_text(row).text);
	if (*row->device) {
		json_text(out, "device", row->device);
		fprintf(out, ",\"port\":%u", row->port);
	} else {
		fputs(",\"device\":null,\"port\":null", out);
	}
	json_cause(out, &report->cause);
	if (report->cause.kind == EVENT_suppressed) {
		json_text(out, "of", event_names[report->cause.opcode]);
		fprintf(out, ",\"count\":%" PRIu64, event->count);
	}
	if (report->cause.kind == EVENT_slow)
		json_times(out, row, report);
	if (report->issuer.pid) {
		json_text(out, "comm", comm_text(&report->issuer).text);
		fprintf(out, ",\"pid\":%u", report->issuer.pid);
	}
	fputs("}\n", out);
}
