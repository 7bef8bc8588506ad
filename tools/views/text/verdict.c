// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/text/verdict.h"

#include <inttypes.h>
#include <sys/param.h>

#include "tools/model/names.h"
#include "tools/views/text/events.h"
#include "tools/views/text/evidence.h"

/* The rule whose severity and advice count. NULL if each of its errors was suppressed. */
static const struct rule *leading_rule(const struct row *row)
{
	const struct rule *state = state_rule(row);

	return state ? state : cause_rule(&row->incident.first);
}

static enum severity incident_severity(const struct row *row)
{
	const struct rule *rule;

	if (row->incident.phase == INCIDENT_NONE)
		return HEALTHY;
	if (row->incident.phase == INCIDENT_RECOVERED)
		return RECOVERED;
	rule = leading_rule(row);
	if (row->incident.phase == INCIDENT_OPEN && (!rule || is_trouble(rule->severity)))
		return rule ? rule->severity : FAILING;
	return row->closed_ns || row_is_seen_to_work(row) ? RECOVERED : UNPROVEN;
}

/* The one that goes on, or else the latest. -1 if there has been none. */
static int latest_slowdown(const struct row *row)
{
	uint64_t last_ns = 0;
	int latest = -1;

	for (int kind = 0; kind < NR_SLOWDOWNS; kind++) {
		if (row->slowdowns[kind].last_ns > last_ns) {
			last_ns = row->slowdowns[kind].last_ns;
			latest = kind;
		}
	}
	return latest;
}

static enum severity slowdown_severity(const struct row *row)
{
	int kind = latest_slowdown(row);

	if (kind < 0)
		return HEALTHY;
	return row->slowdowns[kind].open ? SLOWED : RECOVERED;
}

enum severity severity_of(const struct row *row)
{
	return MAX(incident_severity(row), slowdown_severity(row));
}

enum style severity_style(enum severity severity)
{
	static const enum style styles[] = {
		[HEALTHY] = STYLE_plain, [RECOVERED] = STYLE_dim, [SLOWED] = STYLE_warn,
		[UNPROVEN] = STYLE_warn, [FAILING] = STYLE_bad,	  [STUCK] = STYLE_bad
	};

	return styles[severity];
}

static void append_state(struct cell *line, const struct row *row, const struct rule *rule)
{
	APPEND(*line, "%s", rule->words);
	if (row_is_stalled(row))
		APPEND(*line, ": a request has waited %s",
		       human_duration((double)row->oldest_age_ns).text);
	else if (rule->tells_stall)
		APPEND(*line, " for at least %s",
		       human_duration((double)row->incident.longest_stall_ns).text);
	append_finding(line, row, &row->stall_finding);
}

static void append_time(struct cell *line, const char *joint, const struct snapshot *snapshot,
			uint64_t time_ns)
{
	APPEND(*line, "%s%s", joint, clock_text(snapshot_wall_ns(snapshot, time_ns), false).text);
}

static void append_cause(struct cell *line, const char *joint, const struct snapshot *snapshot,
			 const struct timed_cause *timed)
{
	const struct cause *cause = &timed->cause;
	/* The words say what the other events' names would. */
	bool is_named = event_is_map_error(cause->kind);
	struct cell code = cause_code_text(cause);

	APPEND(*line, "%s%s%s%s%s%s", joint, cause_rule(timed)->words, *code.text ? ":" : "",
	       is_named ? " " : "", is_named ? event_names[cause->kind] : "", code.text);
	append_time(line, " at ", snapshot, timed->time_ns);
	if (cause_note_text(cause))
		APPEND(*line, " (%s)", cause_note_text(cause));
}

struct cell first_cause_text(const struct snapshot *snapshot, const struct row *row)
{
	struct cell text = {};

	if (row->incident.first.time_ns)
		append_cause(&text, "", snapshot, &row->incident.first);
	return text;
}

static void append_count(struct cell *line, const char **joint, uint64_t count, const char *one,
			 const char *many)
{
	if (!count)
		return;
	APPEND(*line, "%s%" PRIu64 " %s", *joint, count, count == 1 ? one : many);
	*joint = ", ";
}

static void append_aftermath(struct cell *line, const struct row *row)
{
	const struct incident *incident = &row->incident;
	const struct incident_marks *during = &incident->during;
	const struct rule *state = state_rule(row);
	bool names_the_stall = state && state->tells_stall;
	const char *joint = ", then ";

	append_count(line, &joint, during->flushes, "flush", "flushes");
	append_count(line, &joint, during->reconnects, "reconnect", "reconnects");
	/* Those that fall with their connection are no events. */
	if (incident->was_down)
		append_count(line, &joint, during->failed_requests, "failed request",
			     "failed requests");
	append_count(line, &joint,
		     during->errors - MIN(during->errors, incident->first.time_ns != 0),
		     "more event", "more events");
	if (incident->longest_stall_ns && !row_is_stalled(row) && !names_the_stall)
		APPEND(*line, "%sa wait of %s", joint,
		       human_duration((double)incident->longest_stall_ns).text);
}

static const char *past_tense(const struct row *row, bool has_worked_since)
{
	if (row->closed_ns)
		return "closed; ";
	return has_worked_since ? "recovered; " : "not seen to work since; ";
}

static void append_incident(struct cell *line, const struct snapshot *snapshot,
			    const struct row *row)
{
	const struct incident *incident = &row->incident;
	const struct rule *state = state_rule(row);

	if (incident->phase != INCIDENT_OPEN)
		APPEND(*line, "%s", past_tense(row, incident->phase == INCIDENT_RECOVERED));
	if (state)
		append_state(line, row, state);
	if (incident->first.time_ns) {
		append_cause(line, state ? "; " : "", snapshot, &incident->first);
	} else {
		APPEND(*line, "%s", state ? "" : "errors, all suppressed");
		append_time(line, ", from ", snapshot, incident->start_ns);
	}
	append_aftermath(line, row);
	if (incident->earlier.time_ns)
		append_cause(line, "; before it, ", snapshot, &incident->earlier);
	if (*who_waits_text(row->stalled).text)
		APPEND(*line, "; %s", who_waits_text(row->stalled).text);
}

static void append_slowdown(struct cell *line, const struct snapshot *snapshot,
			    const struct row *row, int kind)
{
	if (!row->slowdowns[kind].open)
		APPEND(*line, "%s",
		       kind == SLOWDOWN_latency && row->slow.is_untested && !row->closed_ns
			       ? "idle since; "
			       : past_tense(row, true));
	APPEND(*line, "%s", slowdown_rules[kind].words);
	if (kind == SLOWDOWN_latency)
		append_slowness(line, row);
	append_time(line, ", from ", snapshot, row->slowdowns[kind].start_ns);
}

static bool slowdown_leads(const struct row *row, int kind)
{
	return slowdown_severity(row) > incident_severity(row) && latest_slowdown(row) == kind &&
	       row->slowdowns[kind].open;
}

static enum reason leading_reason(const struct row *row)
{
	return slowdown_leads(row, SLOWDOWN_latency) ? row->slow.finding.reason
						     : row->stall_finding.reason;
}

/* An adapter gives up when the peer's has not answered any of its retries. */
static bool was_unanswered(const struct row *row)
{
	const struct cause *first = &row->incident.first.cause;

	return row->incident.phase == INCIDENT_OPEN && row->incident.first.time_ns &&
	       first->kind == EVENT_wc_error && first->status == RDMASCOPE_WC_RETRY_EXC_ERR;
}

enum blame blame_of(const struct row *row)
{
	if (slowdown_leads(row, SLOWDOWN_threads))
		return BLAME_host;
	if (leading_reason(row) == REASON_undecided && was_unanswered(row))
		return BLAME_fabric;
	return blame_for(leading_reason(row));
}

/* A slowdown leads only while it is the worse of the two, and never takes an incident's place. */
struct verdict verdict_of(const struct snapshot *snapshot, const struct row *row)
{
	const struct rule *rule = row->incident.phase == INCIDENT_NONE ? NULL : leading_rule(row);
	struct verdict verdict = { .advice = "",
				   .gist = { .rule = rule,
					     .first_cause_ns = row->incident.first.time_ns,
					     .reason = leading_reason(row),
					     .severity = severity_of(row) } };

	if (slowdown_severity(row) > incident_severity(row)) {
		verdict.gist.slowdown = rule = &slowdown_rules[latest_slowdown(row)];
		append_slowdown(&verdict.line, snapshot, row, latest_slowdown(row));
	}
	if (row->incident.phase != INCIDENT_NONE) {
		APPEND(verdict.line, "%s", *verdict.line.text ? "; " : "");
		append_incident(&verdict.line, snapshot, row);
	}
	if (leading_reason(row) != REASON_undecided)
		rule = &reason_rules[leading_reason(row)];
	if (rule && is_trouble(severity_of(row)))
		verdict.advice = rule->advice;
	return verdict;
}
