// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/diagnosis/verdict.h"

#include <inttypes.h>
#include <sys/param.h>

#include "tools/base/units.h"
#include "tools/diagnosis/judge.h"
#include "tools/model/input/names.h"
#include "tools/model/input/port_symptoms.h"

static struct text_buf figures_of(const struct evidence *evidence)
{
	struct human trip = human_duration(evidence->trip_ns);
	enum reason reason = evidence->reason;
	struct text_buf text = {};

	if (reason == REASON_peer_slow)
		APPEND(text, "the fabric answers in %s", trip.text);
	else if (reason == REASON_fabric_slow)
		APPEND(text, "round trips take %s, usually %s", trip.text,
		       human_duration(evidence->usual_trip_ns).text);
	else if (reason == REASON_fabric_loses && evidence->slowest_trip_ns)
		APPEND(text, "round trips up to %s",
		       human_duration(evidence->slowest_trip_ns).text);
	else if ((reason == REASON_unacknowledged || reason == REASON_unanswered) &&
		 evidence->trip_ns)
		APPEND(text, "a Send has waited %s for its acknowledgement", trip.text);
	else if (reason == REASON_acknowledged)
		APPEND(text, "its adapter has acknowledged what was sent");
	else if (reason == REASON_no_news)
		APPEND(text, "the request was delivered, and nothing has been sent since");
	else if (reason == REASON_nothing_resent)
		APPEND(text, "the port sends nothing again");
	else if (evidence->share)
		APPEND(text, "%.0f%% of the time", 100 * evidence->share);
	return text;
}

static void append_evidence(struct text_buf *line, const struct conn *conn,
			    const struct evidence *evidence)
{
	struct text_buf figures = figures_of(evidence);

	if (evidence->reason == REASON_undecided)
		return;
	if (*evidence->counter)
		APPEND(figures, "%s%s +%s on " MARK_DEVICE ":%u", *figures.text ? "; " : "",
		       evidence->counter, human_count((double)evidence->counter_gain).text,
		       conn->info.port);
	APPEND(*line, "; %s", reason_rules[evidence->reason].words);
	if (*figures.text)
		APPEND(*line, " (%s)", figures.text);
}

static void append_slowness(struct text_buf *line, const struct conn *conn)
{
	static const char *const plurals[RDMASCOPE_NR_OPS] = { [RDMASCOPE_OP_read] = "reads",
							       [RDMASCOPE_OP_write] = "writes",
							       [RDMASCOPE_OP_sync] = "syncs",
							       [RDMASCOPE_OP_other] =
								       "other requests" };
	const struct slow *slow = &conn->diagnosis->slow;

	if (slow->op == RDMASCOPE_OP_other && *slow->procedure)
		APPEND(*line, ": %s requests", slow->procedure);
	else
		APPEND(*line, ": %s", plurals[slow->op]);
	APPEND(*line, " %s %s, usually %s%s",
	       conn->diagnosis->slowdowns[SLOWDOWN_latency].open ? "take" : "took",
	       human_duration(slow->latency_ns).text, human_duration(slow->usual_ns).text,
	       slow->was_lighter ? " under a lighter load" : "");
	append_evidence(line, conn, &slow->evidence);
}

static void append_state(struct text_buf *line, const struct conn *conn, const struct rule *rule)
{
	APPEND(*line, "%s", rule->words);
	if (conn_is_stalled(conn))
		APPEND(*line, ": a request has waited %s",
		       human_duration((double)conn->gauges.oldest_age_ns).text);
	else if (rule->shows_stall)
		APPEND(*line, " for at least %s",
		       human_duration((double)conn->diagnosis->failure.longest_stall_ns).text);
}

static void append_time(struct text_buf *line, const char *separator, uint64_t time_ns)
{
	APPEND(*line, "%s" MARK_TIME "%" PRIu64 "}", separator, time_ns);
}

static void append_cause(struct text_buf *line, const char *separator,
			 const struct timed_cause *timed)
{
	const struct cause *cause = &timed->cause;
	/* The words say what the other events' names would. */
	bool is_named = event_is_map_error(cause->kind);
	struct text_buf code = cause_code_text(cause);

	APPEND(*line, "%s%s%s%s%s%s", separator, cause_rule(timed)->words, *code.text ? ":" : "",
	       is_named ? " " : "", is_named ? event_names[cause->kind] : "", code.text);
	append_time(line, " at ", timed->time_ns);
	if (cause_note_text(cause))
		APPEND(*line, " (%s)", cause_note_text(cause));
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
	const struct failure *failure = &conn->diagnosis->failure;
	const struct failure_marks *during = &failure->during;
	const struct rule *state = state_rule(conn);
	bool names_the_stall = state && state->shows_stall;
	const char *separator = ", then ";

	append_count(line, &separator, during->flushes, "flush", "flushes");
	append_count(line, &separator, during->reconnects, "reconnect", "reconnects");
	/* Those that fall with their connection are no events. */
	if (failure->was_down)
		append_count(line, &separator, during->failed_requests, "failed request",
			     "failed requests");
	append_count(line, &separator,
		     during->errors - MIN(during->errors, failure->first.time_ns != 0),
		     "more event", "more events");
	if (failure->longest_stall_ns && !conn_is_stalled(conn) && !names_the_stall)
		APPEND(*line, "%sa wait of %s", separator,
		       human_duration((double)failure->longest_stall_ns).text);
}

static const char *past_tense(const struct conn *conn, bool has_worked_since)
{
	if (conn->closed_ns)
		return "closed; ";
	return has_worked_since ? "recovered; " : "not seen to work since; ";
}

static void append_failure(struct text_buf *line, const struct conn *conn)
{
	const struct failure *failure = &conn->diagnosis->failure;
	const struct rule *state = state_rule(conn);

	if (failure->phase != FAILURE_OPEN)
		APPEND(*line, "%s", past_tense(conn, failure->phase == FAILURE_RECOVERED));
	if (conn->lost_redundancy && !conn_is_stalled(conn))
		APPEND(*line, "redundancy lost, ");
	if (state) {
		append_state(line, conn, state);
		append_evidence(line, conn, &failure->evidence);
	}
	if (failure->first.time_ns) {
		append_cause(line, state ? "; " : "", &failure->first);
	} else {
		APPEND(*line, "%s", state ? "" : "errors, all suppressed");
		append_time(line, ", from ", failure->start_ns);
	}
	append_aftermath(line, conn);
	if (!state)
		append_evidence(line, conn, &failure->evidence);
	if (conn_is_down(conn) && failure->attempt.time_ns &&
	    cause_rule(&failure->attempt) != cause_rule(&failure->first))
		append_cause(line, "; now, ", &failure->attempt);
	if (failure->earlier.time_ns)
		append_cause(line, "; before it, ", &failure->earlier);
	if (*who_waits_text(conn->stalled).text)
		APPEND(*line, "; " MARK_WAITING);
}

static void append_slowdown(struct text_buf *line, const struct conn *conn, int kind)
{
	if (!conn->diagnosis->slowdowns[kind].open)
		APPEND(*line, "%s",
		       kind == SLOWDOWN_latency && conn->diagnosis->slow.is_untested &&
				       !conn->closed_ns
			       ? "idle since; "
			       : past_tense(conn, true));
	APPEND(*line, "%s", slowdown_rules[kind].words);
	if (kind == SLOWDOWN_latency)
		append_slowness(line, conn);
	append_time(line, ", from ", conn->diagnosis->slowdowns[kind].start_ns);
}

/* A slowdown leads only while it is the worse of the two, and never takes a failure's place. */
void verdict_write(struct incident *incident, const struct conn *conn)
{
	const struct failure *failure = &conn->diagnosis->failure;
	const struct rule *advisor = failure->phase == FAILURE_NONE ? NULL : advising_rule(conn);
	int slowdown = leading_slowdown(conn);

	if (slowdown >= 0) {
		advisor = leading_reason(conn) ? &reason_rules[leading_reason(conn)]
					       : &slowdown_rules[slowdown];
		append_slowdown(&incident->verdict, conn, slowdown);
	}
	if (failure->phase != FAILURE_NONE) {
		APPEND(incident->verdict, "%s", slowdown >= 0 ? "; " : "");
		append_failure(&incident->verdict, conn);
	}
	if (failure->first.time_ns)
		append_cause(&incident->first_cause, "", &failure->first);
	if (advisor && is_trouble(incident->severity))
		APPEND(incident->advice, "%s", advisor->advice);
}

static const char *port_words(const struct port *port)
{
	if (port->history.has_vanished)
		return "its device has vanished";
	if (port->is_unresponsive)
		return "its adapter is not responding";
	if (port_lacks_subnet_manager(port))
		return "it has a link, but no subnet manager";
	if (port_is_lost(port))
		return "it is down";
	return port->history.downs ? "it was down, and is up again" : "it works again";
}

static const char *port_advice(const struct port *port)
{
	if (port->is_unresponsive)
		return "Look for firmware errors and timeouts in the kernel's log.";
	if (port_lacks_subnet_manager(port))
		return "Start opensm on one host, or enable the subnet manager of a switch.";
	return "Check its cable, its switch port and the kernel's log.";
}

void verdict_write_for_port(struct incident *incident, const struct port *port)
{
	const struct port_counter *errors = port_latest_link_error(port);

	if (!port_is_in_trouble(port) && errors && errors->rose_ns > port->history.down_ns)
		APPEND(incident->verdict, "its link %s frames (%s)",
		       is_trouble(incident->severity) ? "corrupts" : "no longer corrupts",
		       errors->name);
	else
		APPEND(incident->verdict, "%s", port_words(port));
	APPEND(incident->advice, "%s", port_advice(port));
}
