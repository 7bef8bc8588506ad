// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/verdict.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include "tools/model/names.h"
#include "tools/views/events.h"

#define RECONNECT_LOOP 3

static bool is_given_up(const struct row *row)
{
	return row->state == CONN_given_up;
}

static bool is_reconnecting(const struct row *row)
{
	return row->state == CONN_down;
}

static bool is_lost(const struct row *row)
{
	return row->state == CONN_lost;
}

static bool is_cut_off(const struct row *row)
{
	return row->is_cut_off;
}

static bool is_stalled_without_credit(const struct row *row)
{
	return row_is_stalled(row) && row->credits && row->in_flight >= row->credits;
}

static bool keeps_reconnecting(const struct row *row)
{
	return row->incident.phase == INCIDENT_OPEN &&
	       row->incident.during.reconnects >= RECONNECT_LOOP;
}

static bool was_down(const struct row *row)
{
	return !row->incident.first.time_ns && row->incident.was_down;
}

static bool was_cut_off(const struct row *row)
{
	return !row->incident.first.time_ns && row->incident.was_cut_off;
}

static bool has_stalled(const struct row *row)
{
	return !row->incident.first.time_ns && row->incident.longest_stall_ns;
}

/*
 * A verdict is the first rule that fits the row's state, then the first that fits its first cause.
 * A rule is of one sort or the other. In a cause's rule, a 0 fits any errno, status or note.
 */
static const struct rule {
	const char *words;
	enum severity severity;
	const char *advice;
	bool (*state)(const struct row *row);
	enum event_kind kind;
	uint16_t err, status;
	enum note note;
} rules[] = {
	{ "given up", STUCK,
	  "The kernel has stopped trying. Connect it again once the peer is back.", is_given_up },
	{ "reconnecting", STUCK, "Check that the peer is up and listening, and the port's state.",
	  is_reconnecting },
	{ "down until its next request", FAILING,
	  "Nothing tries to connect meanwhile. Use it, to learn whether the peer is back.",
	  is_lost },
	{ "no accessible path", STUCK,
	  "The peer says that no path serves the disk: look at its failover.", is_cut_off },
	{ "stalled, out of credits", STUCK, "The peer holds every credit: look at the server.",
	  is_stalled_without_credit },
	{ "stalled", STUCK, "A request has no answer: look at the server and its storage.",
	  row_is_stalled },
	{ "reconnecting repeatedly", FAILING, "A resent request may break each new connection.",
	  keeps_reconnecting },
	{ "was down", RECOVERED, "See the kernel's log.", was_down },
	{ "had no accessible path", RECOVERED, "See the peer's log.", was_cut_off },
	{ "was stalled", RECOVERED, "A request waited long: look at the server and its storage.",
	  has_stalled },

	{ "mapping fails, peer-to-peer memory out of reach", FAILING,
	  "Check the IOMMU mode, and the PCIe path from the adapter to that memory.",
	  .kind = EVENT_sgerr, .err = EREMOTEIO },
	{ "mapping fails", FAILING, "Look for IOMMU or swiotlb exhaustion in the kernel's log.",
	  .kind = EVENT_sgerr },
	{ "registration fails", FAILING, "The list has a gap, or more entries than a region takes.",
	  .kind = EVENT_maperr },
	{ "provider refuses a post", FAILING,
	  "The send queue is full, or the queue pair is broken.", .kind = EVENT_post_error },
	{ "peer refuses access", FAILING, "The peer gave a wrong key, or withdrew it too early.",
	  .kind = EVENT_wc_error, .status = WC_REM_ACCESS_ERR },
	{ "peer does not answer", FAILING, "Check the peer, the port's counters, and both MTUs.",
	  .kind = EVENT_wc_error, .status = WC_RETRY_EXC_ERR },
	{ "peer has no Receive posted", FAILING, "More is sent than the peer's credits cover.",
	  .kind = EVENT_wc_error, .status = WC_RNR_RETRY_EXC_ERR },
	{ "message too long", FAILING, "The two ends disagree on the inline size.",
	  .kind = EVENT_wc_error, .status = WC_LOC_LEN_ERR },
	{ "work request fails", FAILING,
	  "Look up the status and the vendor's code; suspect the driver.", .kind = EVENT_wc_error },
	{ "cannot connect", FAILING,
	  "Check that the peer listens for RDMA on that address and port.",
	  .kind = EVENT_connect_error },
	{ "gave up waiting", FAILING,
	  "The peer did not answer in time: look at it and its storage.", .kind = EVENT_disconnect,
	  .note = NOTE_timeout },
	{ "disconnected", FAILING, "The cause, if any end saw one, is at the peer: look there.",
	  .kind = EVENT_disconnect },
	{ "peer rejects the call", FAILING, "The server could not decode it: look at that end.",
	  .kind = EVENT_request_error, .note = NOTE_err_chunk },
	{ "peer speaks another version", FAILING, "Capture the headers that each end sends.",
	  .kind = EVENT_request_error, .err = EPROTONOSUPPORT },
	{ "cannot decode a call", FAILING,
	  "The client's header is malformed, or its chunks too small.", .kind = EVENT_request_error,
	  .note = NOTE_bad_call },
	{ "requests fail", FAILING, "The transport works: look at the server's log.",
	  .kind = EVENT_request_error },
};

static const struct rule slowdown_rules[NR_SLOWDOWNS] = {
	[SLOWDOWN_credits] = { "out of credits", SLOWED,
			       "Raise the peer's limit, or spread the load over connections." },
	[SLOWDOWN_send_queue] = { "send queue full", SLOWED,
				  "The peer or the fabric takes data too slowly." },
	[SLOWDOWN_bounces] = { "bouncing buffers", SLOWED,
			       "Align the application's buffers to 4096 bytes." },
	[SLOWDOWN_gaps] = { "buffers are misaligned", SLOWED,
			    "Harmless if the device takes gaps; else registration fails." },
};

static const struct rule *state_rule(const struct row *row)
{
	for (const struct rule *rule = rules; rule->state; rule++)
		if (rule->state(row))
			return rule;
	return NULL;
}

static bool fits(unsigned int wanted, unsigned int value)
{
	return !wanted || wanted == value;
}

static const struct rule *cause_rule(const struct timed_cause *timed)
{
	const struct cause *cause = &timed->cause;

	for (size_t i = 0; timed->time_ns && i < ARRAY_SIZE(rules); i++)
		if (!rules[i].state && rules[i].kind == cause->kind &&
		    fits(rules[i].err, cause->err) && fits(rules[i].status, cause->status) &&
		    fits(rules[i].note, cause->note))
			return &rules[i];
	return NULL;
}

/* The rule whose severity and advice count. NULL if all that is known is that errors were
 * suppressed. */
static const struct rule *leading_rule(const struct row *row)
{
	const struct rule *state = state_rule(row);

	return state ? state : cause_rule(&row->incident.first);
}

static enum severity incident_severity(const struct row *row)
{
	const struct rule *rule;

	switch (row->incident.phase) {
	case INCIDENT_NONE:
		return HEALTHY;
	case INCIDENT_OPEN:
		rule = leading_rule(row);
		return rule ? rule->severity : FAILING;
	case INCIDENT_QUIET:
		return row->closed_ns ? RECOVERED : UNPROVEN;
	default:
		return RECOVERED;
	}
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
	else if (rule->state == has_stalled)
		APPEND(*line, " for at least %s",
		       human_duration((double)row->incident.longest_stall_ns).text);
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
	bool is_named = cause->kind == EVENT_sgerr || cause->kind == EVENT_maperr;
	struct cell code = cause_code_text(cause);

	APPEND(*line, "%s%s%s%s%s%s", joint, cause_rule(timed)->words, *code.text ? ":" : "",
	       is_named ? " " : "", is_named ? event_names[cause->kind] : "", code.text);
	append_time(line, " at ", snapshot, timed->time_ns);
	if (cause->note)
		APPEND(*line, " (%s)", note_texts[cause->note]);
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
	bool names_the_stall = state && state->state == has_stalled;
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
}

static void append_slowdown(struct cell *line, const struct snapshot *snapshot,
			    const struct row *row, int kind)
{
	APPEND(*line, "%s%s", row->slowdowns[kind].open ? "" : past_tense(row, true),
	       slowdown_rules[kind].words);
	append_time(line, ", from ", snapshot, row->slowdowns[kind].start_ns);
}

/* A slowdown leads only while it is the worse of the two, and never takes an incident's place. */
struct verdict verdict_of(const struct snapshot *snapshot, const struct row *row)
{
	const struct rule *rule = row->incident.phase == INCIDENT_NONE ? NULL : leading_rule(row);
	struct verdict verdict = { .advice = "" };

	if (slowdown_severity(row) > incident_severity(row)) {
		rule = &slowdown_rules[latest_slowdown(row)];
		append_slowdown(&verdict.line, snapshot, row, latest_slowdown(row));
	}
	if (row->incident.phase != INCIDENT_NONE) {
		APPEND(verdict.line, "%s", *verdict.line.text ? "; " : "");
		append_incident(&verdict.line, snapshot, row);
	}
	if (rule && is_trouble(severity_of(row)))
		verdict.advice = rule->advice;
	return verdict;
}
