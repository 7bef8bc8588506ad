// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/diagnosis/incident_log.h"

#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/diagnosis/failure.h"
#include "tools/model/input/names.h"

/* No connection has this for its source. */
#define SOURCE_OF_PORTS MAX_SOURCES

static bool is_same_signature(const struct signature *a, const struct signature *b)
{
	return a->rule == b->rule && a->slowdown == b->slowdown && a->reason == b->reason &&
	       a->first_cause_ns == b->first_cause_ns && a->severity == b->severity;
}

static struct logged_incident *find(const struct incident_log *log, const struct conn_key *key)
{
	struct logged_incident *logged;

	HASH_FIND(hh, log->open, key, sizeof(*key), logged);
	return logged;
}

/* @current has all but what the incident keeps. One that has just opened goes on, if it @lasts. */
static void update_entry(struct incident_log *log, const struct logged_incident *current,
			 bool lasts)
{
	struct logged_incident *logged = find(log, &current->key);
	enum transition transition = TRANSITION_opens;

	if (!logged) {
		logged = must(malloc(sizeof(*logged)));
		*logged = *current;
		HASH_ADD(hh, log->open, key, sizeof(logged->key), logged);
	} else if (lasts) {
		transition =
			is_same_signature(&logged->verdict.signature, &current->verdict.signature)
				? TRANSITION_goes_on
				: TRANSITION_changes;
	} else {
		return;
	}
	logged->verdict = current->verdict;
	logged->conn = current->conn;
	logged->port = current->port;
	logged->seen_ns = lasts ? current->seen_ns : 0;
	log->follow(logged, transition, log->arg);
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

static void update_conn(struct incident_log *log, const struct snapshot *snapshot,
			const struct conn *conn)
{
	bool lasts = incident_is_news(conn, UINT64_MAX) || is_trouble(severity_of(conn));
	struct logged_incident current;

	if (!lasts && !incident_is_news(conn, log->updated_ns))
		return;
	current = (struct logged_incident){ .verdict = verdict_of(snapshot, conn),
					    .start_ns = start_of(conn, log->updated_ns,
								 snapshot->time_ns),
					    .conn = conn,
					    .key = conn->key,
					    .seen_ns = snapshot->time_ns };
	APPEND(current.subject, "%s %s %s", conn_title(conn).text, conn->source->name,
	       role_names[conn->key.role]);
	update_entry(log, &current, lasts);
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

static void update_port(struct incident_log *log, const struct snapshot *snapshot,
			const struct port *port)
{
	struct logged_incident current;

	if (!port_is_news(port, log->updated_ns))
		return;
	current = (struct logged_incident){ .verdict = port_verdict(port),
					    .start_ns = snapshot->time_ns,
					    .port = port,
					    .key = key_of_port(port),
					    .seen_ns = snapshot->time_ns };
	APPEND(current.subject, "%s", current.key.name);
	update_entry(log, &current, port_is_in_trouble(port));
}

static void update_for_close(struct logged_incident *logged, const struct snapshot *snapshot)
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
static void forget(struct incident_log *log, struct logged_incident *logged)
{
	HASH_DEL(log->open, logged);
	free(logged);
}

void incident_log_update(struct incident_log *log, const struct snapshot *snapshot)
{
	struct logged_incident *logged, *next;

	for_each_port(port, &snapshot->ports)
		update_port(log, snapshot, port);
	for_each_conn(conn, snapshot)
		update_conn(log, snapshot, conn);
	HASH_ITER(hh, log->open, logged, next) {
		if (logged->seen_ns && logged->seen_ns == snapshot->time_ns)
			continue;
		update_for_close(logged, snapshot);
		log->follow(logged, TRANSITION_closes, log->arg);
		forget(log, logged);
	}
	log->updated_ns = snapshot->time_ns;
}

void incident_log_clear(struct incident_log *log)
{
	while (log->open)
		forget(log, log->open);
	log->updated_ns = 0;
}
// NOLINTEND(clang-analyzer-unix.Malloc)
