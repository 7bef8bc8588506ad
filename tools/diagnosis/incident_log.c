// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/diagnosis/incident_log.h"

#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/model/incident.h"
#include "tools/model/names.h"

/* No connection has this for its source. */
#define SOURCE_OF_PORTS MAX_SOURCES

static bool is_same_signature(const struct signature *a, const struct signature *b)
{
	return a->rule == b->rule && a->slowdown == b->slowdown && a->reason == b->reason &&
	       a->first_cause_ns == b->first_cause_ns && a->severity == b->severity;
}

static struct logged_incident *find(const struct incident_log *incident_log,
				    const struct conn_key *key)
{
	struct logged_incident *logged;

	HASH_FIND(hh, incident_log->open, key, sizeof(*key), logged);
	return logged;
}

/* @sight has all but what the incident keeps. One that has just opened goes on, if it @lasts. */
static void see(struct incident_log *incident_log, const struct logged_incident *sight, bool lasts)
{
	struct logged_incident *logged = find(incident_log, &sight->key);
	enum transition transition = TRANSITION_opens;

	if (!logged) {
		logged = must(malloc(sizeof(*logged)));
		*logged = *sight;
		HASH_ADD(hh, incident_log->open, key, sizeof(logged->key), logged);
	} else if (lasts) {
		transition =
			is_same_signature(&logged->verdict.signature, &sight->verdict.signature)
				? TRANSITION_goes_on
				: TRANSITION_changes;
	} else {
		return;
	}
	logged->verdict = sight->verdict;
	logged->conn = sight->conn;
	logged->port = sight->port;
	logged->seen_ns = lasts ? sight->seen_ns : 0;
	incident_log->follow(logged, transition, incident_log->arg);
}

static uint64_t start_of(const struct conn *conn, uint64_t since_ns, uint64_t now)
{
	bool is_news = conn->incident.phase != INCIDENT_NONE &&
		       (conn->incident.phase == INCIDENT_OPEN || conn->incident.last_ns > since_ns);
	uint64_t start_ns = is_news ? MIN(now, conn->incident.start_ns) : now;

	for (int kind = 0; kind < NR_SLOWDOWNS; kind++)
		if (conn->slowdowns[kind].open)
			start_ns = MIN(start_ns, conn->slowdowns[kind].start_ns);
	return start_ns;
}

static void look_at_conn(struct incident_log *incident_log, const struct snapshot *snapshot,
			 const struct conn *conn)
{
	bool lasts = incident_is_news(conn, UINT64_MAX) || is_trouble(severity_of(conn));
	struct logged_incident sight;

	if (!lasts && !incident_is_news(conn, incident_log->looked_ns))
		return;
	sight = (struct logged_incident){ .verdict = verdict_of(snapshot, conn),
					  .start_ns = start_of(conn, incident_log->looked_ns,
							       snapshot->time_ns),
					  .conn = conn,
					  .key = conn->key,
					  .seen_ns = snapshot->time_ns };
	APPEND(sight.subject, "%s %s %s", conn_title(conn).text, conn->source->name,
	       role_names[conn->key.role]);
	see(incident_log, &sight, lasts);
}

static struct verdict port_verdict(const struct port *port)
{
	struct verdict verdict = {
		.advice = "Check its cable, its switch port and the kernel's log.",
		.signature = { .severity = port_is_in_trouble(port) ? SEVERITY_stuck
								    : SEVERITY_recovered,
			       .first_cause_ns =
				       port->history.has_vanished + 2 * port->is_unresponsive }
	};

	if (port->is_unresponsive)
		verdict.advice = "Look for firmware errors and timeouts in the kernel's log.";
	APPEND(verdict.line, "%s",
	       port->history.has_vanished ? "its device has vanished"
	       : port->is_unresponsive	  ? "its adapter is not responding"
	       : port_is_lost(port)	  ? "it is down"
	       : port->history.downs	  ? "it was down, and is up again"
					  : "it works again");
	return verdict;
}

static struct conn_key key_of_port(const struct port *port)
{
	struct conn_key key = { .source = SOURCE_OF_PORTS };

	text_format(key.name, sizeof(key.name), "port [%s:%u]", port->device, port->number);
	return key;
}

static void look_at_port(struct incident_log *incident_log, const struct snapshot *snapshot,
			 const struct port *port)
{
	struct logged_incident sight;

	if (!port_is_news(port, incident_log->looked_ns))
		return;
	sight = (struct logged_incident){ .verdict = port_verdict(port),
					  .start_ns = snapshot->time_ns,
					  .port = port,
					  .key = key_of_port(port),
					  .seen_ns = snapshot->time_ns };
	APPEND(sight.subject, "%s", sight.key.name);
	see(incident_log, &sight, port_is_in_trouble(port));
}

static void take_last_look(struct logged_incident *logged, const struct snapshot *snapshot)
{
	logged->conn = snapshot_find_conn(snapshot, &logged->key);
	logged->port = NULL;
	for_each_port(port, &snapshot->ports)
		if (!strcmp(key_of_port(port).name, logged->key.name) && !logged->conn)
			logged->port = port;
	if (logged->conn)
		logged->verdict = verdict_of(snapshot, logged->conn);
	else if (logged->port)
		logged->verdict = port_verdict(logged->port);
	else
		logged->verdict =
			(struct verdict){ .line.text = "it is no longer listed", .advice = "" };
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow uthash's list through a deletion
static void forget(struct incident_log *incident_log, struct logged_incident *logged)
{
	HASH_DEL(incident_log->open, logged);
	free(logged);
}

void incident_log_update(struct incident_log *incident_log, const struct snapshot *snapshot)
{
	struct logged_incident *logged, *next;

	for_each_port(port, &snapshot->ports)
		look_at_port(incident_log, snapshot, port);
	for_each_conn(conn, snapshot)
		look_at_conn(incident_log, snapshot, conn);
	HASH_ITER(hh, incident_log->open, logged, next) {
		if (logged->seen_ns && logged->seen_ns == snapshot->time_ns)
			continue;
		take_last_look(logged, snapshot);
		incident_log->follow(logged, TRANSITION_closes, incident_log->arg);
		forget(incident_log, logged);
	}
	incident_log->looked_ns = snapshot->time_ns;
}

void incident_log_clear(struct incident_log *incident_log)
{
	while (incident_log->open)
		forget(incident_log, incident_log->open);
	incident_log->looked_ns = 0;
}
// NOLINTEND(clang-analyzer-unix.Malloc)
