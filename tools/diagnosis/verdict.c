// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/diagnosis/verdict.h"

#include <inttypes.h>
#include <sys/param.h>

#include "tools/cli/times.h"
#include "tools/diagnosis/evidence.h"
#include "tools/diagnosis/rules.h"
#include "tools/model/input/names.h"

static void append_state(struct text_buf *line, const struct conn *conn, const struct rule *rule)
{
	APPEND(*line, "%s", rule->words);
	if (conn_is_stalled(conn))
		APPEND(*line, ": a request has waited %s",
		       human_duration((double)conn->oldest_age_ns).text);
	else if (rule->shows_stall)
		APPEND(*line, " for at least %s",
		       human_duration((double)conn->incident.longest_stall_ns).text);
	append_diagnosis(line, conn, &conn->stall_diagnosis);
}

static void append_time(struct text_buf *line, const char *separator,
			const struct snapshot *snapshot, uint64_t time_ns)
{
	APPEND(*line, "%s%s", separator,
	       clock_text(snapshot_wall_ns(snapshot, time_ns), false).text);
}

static void append_cause(struct text_buf *line, const char *separator,
			 const struct snapshot *snapshot, const struct timed_cause *timed)
{
	const struct cause *cause = &timed->cause;
	/* The words say what the other events' names would. */
	bool is_named = event_is_map_error(cause->kind);
	struct text_buf code = cause_code_text(cause);

	APPEND(*line, "%s%s%s%s%s%s", separator, cause_rule(timed)->words, *code.text ? ":" : "",
	       is_named ? " " : "", is_named ? event_names[cause->kind] : "", code.text);
	append_time(line, " at ", snapshot, timed->time_ns);
	if (cause_note_text(cause))
		APPEND(*line, " (%s)", cause_note_text(cause));
}

struct text_buf first_cause_text(const struct snapshot *snapshot, const struct conn *conn)
{
	struct text_buf text = {};

	if (conn->incident.first.time_ns)
		append_cause(&text, "", snapshot, &conn->incident.first);
	return text;
}

static void append_count(struct text_buf *line, const char **separator, uint64_t count,
			 const char *one, const char *many)
{
	if (!count)
		return;
	APPEND(*line, "%s%" PRIu64 " %s", *separator, count, count == 1 ? one : many);
	*separator = ", ";
}

static void append_aftermath(struct text_buf *line, const struct conn *conn)
{
	const struct incident *incident = &conn->incident;
	const struct incident_marks *during = &incident->during;
	const struct rule *state = state_rule(conn);
	bool names_the_stall = state && state->shows_stall;
	const char *separator = ", then ";

	append_count(line, &separator, during->flushes, "flush", "flushes");
	append_count(line, &separator, during->reconnects, "reconnect", "reconnects");
	/* Those that fall with their connection are no events. */
	if (incident->was_down)
		append_count(line, &separator, during->failed_requests, "failed request",
			     "failed requests");
	append_count(line, &separator,
		     during->errors - MIN(during->errors, incident->first.time_ns != 0),
		     "more event", "more events");
	if (incident->longest_stall_ns && !conn_is_stalled(conn) && !names_the_stall)
		APPEND(*line, "%sa wait of %s", separator,
		       human_duration((double)incident->longest_stall_ns).text);
}

static const char *past_tense(const struct conn *conn, bool has_worked_since)
{
	if (conn->closed_ns)
		return "closed; ";
	return has_worked_since ? "recovered; " : "not seen to work since; ";
}

static void append_incident(struct text_buf *line, const struct snapshot *snapshot,
			    const struct conn *conn)
{
	const struct incident *incident = &conn->incident;
	const struct rule *state = state_rule(conn);

	if (incident->phase != INCIDENT_OPEN)
		APPEND(*line, "%s", past_tense(conn, incident->phase == INCIDENT_RECOVERED));
	if (state)
		append_state(line, conn, state);
	if (incident->first.time_ns) {
		append_cause(line, state ? "; " : "", snapshot, &incident->first);
	} else {
		APPEND(*line, "%s", state ? "" : "errors, all suppressed");
		append_time(line, ", from ", snapshot, incident->start_ns);
	}
	append_aftermath(line, conn);
	if (incident->earlier.time_ns)
		append_cause(line, "; before it, ", snapshot, &incident->earlier);
	if (*who_waits_text(conn->stalled).text)
		APPEND(*line, "; %s", who_waits_text(conn->stalled).text);
}

static void append_slowdown(struct text_buf *line, const struct snapshot *snapshot,
			    const struct conn *conn, int kind)
{
	if (!conn->slowdowns[kind].open)
		APPEND(*line, "%s",
		       kind == SLOWDOWN_latency && conn->slow.is_untested && !conn->closed_ns
			       ? "idle since; "
			       : past_tense(conn, true));
	APPEND(*line, "%s", slowdown_rules[kind].words);
	if (kind == SLOWDOWN_latency)
		append_slowness(line, conn);
	append_time(line, ", from ", snapshot, conn->slowdowns[kind].start_ns);
}

/* A slowdown leads only while it is the worse of the two, and never takes an incident's place. */
struct verdict verdict_of(const struct snapshot *snapshot, const struct conn *conn)
{
	const struct rule *rule = conn->incident.phase == INCIDENT_NONE ? NULL : leading_rule(conn);
	int slowdown = leading_slowdown(conn);
	struct verdict verdict = { .advice = "",
				   .signature = { .rule = rule,
						  .first_cause_ns = conn->incident.first.time_ns,
						  .reason = leading_reason(conn),
						  .severity = severity_of(conn) } };

	if (slowdown >= 0) {
		verdict.signature.slowdown = rule = &slowdown_rules[slowdown];
		append_slowdown(&verdict.line, snapshot, conn, slowdown);
	}
	if (conn->incident.phase != INCIDENT_NONE) {
		APPEND(verdict.line, "%s", *verdict.line.text ? "; " : "");
		append_incident(&verdict.line, snapshot, conn);
	}
	if (leading_reason(conn) != REASON_undecided)
		rule = &reason_rules[leading_reason(conn)];
	if (rule && is_trouble(severity_of(conn)))
		verdict.advice = rule->advice;
	return verdict;
}
