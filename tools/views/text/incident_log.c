// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/text/incident_log.h"

#include "tools/base/memory.h"
#include "tools/model/input/names.h"

struct text_buf subject_of(const struct conn *conn)
{
	struct text_buf subject = {};

	APPEND(subject, "%s %s %s", conn_title(conn).text, conn->source->name,
	       role_names[conn->key.role]);
	return subject;
}

static struct text_buf subject_with_mount(const struct conn *conn)
{
	struct text_buf subject = conn_leading_mount(conn);

	APPEND(subject, "%s%s", *subject.text ? " via " : "", subject_of(conn).text);
	return subject;
}

/* @incident is NULL if its connection or port has gone. */
static void pass_on(struct incident_log *log, const struct snapshot *snapshot,
		    struct logged_incident *logged, const struct incident *incident,
		    enum transition transition)
{
	const struct incident gone = { .key = logged->incident.key,
				       .verdict.text = "it is no longer listed" };
	uint64_t start_ns = logged->incident.start_ns;

	logged->incident = incident ? *incident : gone;
	logged->incident.start_ns = start_ns;
	logged->conn = snapshot_find_conn(snapshot, &gone.key);
	if (logged->conn)
		logged->subject = subject_with_mount(logged->conn);
	logged->port = incident_port(snapshot, &gone.key);
	logged->verdict = incident_text(snapshot, logged->conn, &logged->incident.verdict);
	log->follow(logged, transition, log->arg);
}

// NOLINTBEGIN(clang-analyzer-*): it cannot follow uthash's list through a deletion
static void close_logged(struct incident_log *log, const struct snapshot *snapshot,
			 struct logged_incident *logged, const struct incident *incident)
{
	pass_on(log, snapshot, logged, incident, TRANSITION_closes);
	HASH_DEL(log->open, logged);
	free(logged);
}

/* The snapshot has only the next incident by now, so this one ends with its last verdict. */
static void close_if_followed(struct incident_log *log, const struct snapshot *snapshot,
			      const struct incident *next)
{
	struct logged_incident *logged;
	struct incident last;

	HASH_FIND(hh, log->open, &next->key, conn_key_size(&next->key), logged);
	if (!logged || logged->incident.start_ns >= next->start_ns)
		return;
	last = (struct incident){ .key = next->key,
				  .end_ns = logged->incident.end_ns ? logged->incident.end_ns
								    : next->start_ns };
	APPEND(last.verdict, "another fault follows; %s", logged->incident.verdict.text);
	close_logged(log, snapshot, logged, &last);
}

/* @conn is NULL for a port. */
static void open_or_continue(struct incident_log *log, const struct snapshot *snapshot,
			     const struct incident *incident, const struct conn *conn)
{
	struct logged_incident *logged;

	if (!incident_is_news(incident, log->updated_ns))
		return;
	close_if_followed(log, snapshot, incident);
	HASH_FIND(hh, log->open, &incident->key, conn_key_size(&incident->key), logged);
	if (logged && !incident->closed_ns)
		pass_on(log, snapshot, logged, incident,
			logged->incident.changes == incident->changes ? TRANSITION_goes_on
								      : TRANSITION_changes);
	if (logged)
		return;
	logged = must(calloc(1, sizeof(*logged)));
	logged->incident = *incident;
	if (!conn)
		APPEND(logged->subject, "port [%s:%u]", incident->key.name, incident->key.role);
	HASH_ADD(hh, log->open, incident.key, conn_key_size(&incident->key), logged);
	pass_on(log, snapshot, logged, incident, TRANSITION_opens);
}

void incident_log_update(struct incident_log *log, const struct snapshot *snapshot)
{
	struct logged_incident *logged, *next;

	for_each_item(incident, snapshot->incidents)
		if (incident->key.source == SOURCE_OF_PORTS)
			open_or_continue(log, snapshot, incident, NULL);
	for_each_conn(conn, snapshot)
		open_or_continue(log, snapshot, conn->incident, conn);
	HASH_ITER(hh, log->open, logged, next) {
		const struct incident *incident = incident_find(snapshot, &logged->incident.key);

		if (!incident || incident->closed_ns)
			close_logged(log, snapshot, logged, incident);
	}
	log->updated_ns = snapshot->time_ns;
}
// NOLINTEND(clang-analyzer-*)

void incident_log_clear(struct incident_log *log)
{
	hash_clear(log->open, free);
	log->updated_ns = 0;
}
