// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/verdict.h"

#include <errno.h>
#include <inttypes.h>

#include "tools/model/names.h"
#include "tools/views/events.h"

#define RECONNECT_LOOP 3

static bool is_down(const struct row *row)
{
	return row->incident.open && row->down && (row->in_flight || row->incident.has_cause);
}

static bool is_stalled_without_credit(const struct row *row)
{
	return row_is_stalled(row) && row->credits && row->in_flight >= row->credits;
}

static bool keeps_reconnecting(const struct row *row)
{
	return row->incident.open && row->incident.during.reconnects >= RECONNECT_LOOP;
}

static bool has_stalled(const struct row *row)
{
	return !row->incident.has_cause && row->incident.longest_stall_ns;
}

static bool is_starved(const struct row *row)
{
	return !row->incident.has_cause && row->incident.starved;
}

static bool is_congested(const struct row *row)
{
	return !row->incident.has_cause && row->incident.congested;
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
	{ "reconnecting", STUCK, "Check that the peer is up and listening, and the port's state.",
	  is_down },
	{ "stalled, out of credits", STUCK, "The peer holds every credit: look at the server.",
	  is_stalled_without_credit },
	{ "stalled", STUCK, "A request has no answer: look at the server and its storage.",
	  row_is_stalled },
	{ "reconnecting repeatedly", FAILING, "A resent request may break each new connection.",
	  keeps_reconnecting },
	{ "was stalled", RECOVERED, "A request waited long: look at the server and its storage.",
	  has_stalled },
	{ "out of credits", SLOWED, "Raise the peer's limit, or spread the load over connections.",
	  is_starved },
	{ "send queue full", SLOWED, "The peer or the fabric takes data too slowly.",
	  is_congested },

	{ "mapping fails, peer-to-peer memory out of reach", FAILING,
	  "Check the IOMMU mode, and the PCIe path from the adapter to that memory.",
	  .kind = EVENT_sgerr, .err = EREMOTEIO },
	{ "mapping fails", FAILING, "Look for IOMMU or swiotlb exhaustion in the kernel's log.",
	  .kind = EVENT_sgerr },
	{ "registration fails", FAILING, "The list has a gap, or more entries than a region takes.",
	  .kind = EVENT_maperr },
	{ "buffers are misaligned", SLOWED,
	  "Harmless if the device takes gaps; else registration fails.",
	  .kind = EVENT_alignment_violation, .note = NOTE_not_bounced },
	{ "bouncing buffers", SLOWED, "Align the application's buffers to 4096 bytes.",
	  .kind = EVENT_alignment_violation },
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

static const struct rule *cause_rule(const struct row *row)
{
	const struct cause *cause = &row->incident.cause;

	for (size_t i = 0; row->incident.has_cause && i < ARRAY_SIZE(rules); i++)
		if (!rules[i].state && rules[i].kind == cause->kind &&
		    fits(rules[i].err, cause->err) && fits(rules[i].status, cause->status) &&
		    fits(rules[i].note, cause->note))
			return &rules[i];
	return NULL;
}

enum severity severity_of(const struct row *row)
{
	const struct rule *state, *cause;

	if (!row->incident.open)
		return row->incident.start_ns ? RECOVERED : HEALTHY;
	state = state_rule(row);
	cause = cause_rule(row);
	if (state)
		return state->severity;
	return cause ? cause->severity : FAILING;
}

enum style severity_style(enum severity severity)
{
	static const enum style styles[] = { [HEALTHY] = STYLE_plain,
					     [RECOVERED] = STYLE_dim,
					     [SLOWED] = STYLE_warn,
					     [FAILING] = STYLE_bad,
					     [STUCK] = STYLE_bad };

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

static void append_cause(struct cell *line, const char *joint, const struct cause *cause,
			 const struct rule *rule)
{
	/* The words say what the other events' names would. */
	bool is_named = cause->kind == EVENT_sgerr || cause->kind == EVENT_maperr;
	struct cell code = cause_code_text(cause);

	APPEND(*line, "%s%s%s%s%s%s", joint, rule->words, *code.text ? ":" : "",
	       is_named ? " " : "", is_named ? event_names[cause->kind] : "", code.text);
}

static void append_count(struct cell *line, const char **joint, uint64_t count, const char *one,
			 const char *many)
{
	if (!count)
		return;
	APPEND(*line, "%s%" PRIu64 " %s", *joint, count, count == 1 ? one : many);
	*joint = ", ";
}

static void append_aftermath(struct cell *line, const struct incident *incident)
{
	const struct incident_marks *during = &incident->during;
	const char *joint = ", then ";

	if (incident->has_cause && incident->cause.note)
		APPEND(*line, " (%s)", note_texts[incident->cause.note]);
	append_count(line, &joint, during->flushes, "flush", "flushes");
	append_count(line, &joint, during->reconnects, "reconnect", "reconnects");
	append_count(line, &joint, during->errors ? during->errors - incident->has_cause : 0,
		     "more event", "more events");
}

struct verdict verdict_of(const struct snapshot *snapshot, const struct row *row)
{
	const struct rule *state = state_rule(row), *cause = cause_rule(row);
	const struct incident *incident = &row->incident;
	struct verdict verdict = { .advice = cause ? cause->advice : state ? state->advice : "" };
	struct cell *line = &verdict.line;

	if (!incident->start_ns)
		return verdict;
	if (!incident->open)
		APPEND(*line, row->closed_ns ? "closed; " : "recovered; ");
	if (state)
		append_state(line, row, state);
	if (cause)
		append_cause(line, state ? "; " : "", &incident->cause, cause);
	if (!state && !cause)
		APPEND(*line, "errors, all suppressed");
	APPEND(*line, "%s%s", cause ? " at " : ", from ",
	       clock_text(snapshot_wall_ns(snapshot, incident->start_ns), false).text);
	append_aftermath(line, incident);
	return verdict;
}
