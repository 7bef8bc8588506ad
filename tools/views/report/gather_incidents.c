// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A host's incidents, and what is kept of too many. */
#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/cli/times.h"
#include "tools/views/report/gather.h"
#include "tools/views/text/events.h"

#define MAX_AFFECTED 256

/* An incident that is still open is never left out. */
#define NR_PRIORITIES (NR_SEVERITIES + 1)
#define PRIORITY_ALWAYS_KEPT (2 * NR_PRIORITIES)

struct host_incident *gather_new_incident(struct gatherer *gatherer)
{
	struct history *history = gatherer->history;

	if (history->nr_incidents >= MAX(gatherer->next_cut, 2 * gatherer->most_incidents))
		gather_cut_incidents(gatherer);
	return *array_append(history->incidents, history->nr_incidents) =
		       copy_of(&(struct host_incident){ history }, sizeof(struct host_incident));
}

/*
 * Half of the room goes to the newest incidents, and the rest to the worst of the older ones.
 * Unprivileged users' go before any other.
 */
static int priority_of(const struct gatherer *gatherer, size_t index)
{
	const struct host_incident *incident = gatherer->history->incidents[index];
	bool is_new = index + gatherer->most_incidents / 2 >= gatherer->history->nr_incidents;

	if (incident->is_open)
		return PRIORITY_ALWAYS_KEPT;
	return (is_new ? NR_SEVERITIES : (int)incident->severity) +
	       (incident->conn && incident->conn->uid ? 0 : NR_PRIORITIES);
}

void gather_cut_incidents(struct gatherer *gatherer)
{
	struct history *history = gatherer->history;
	size_t excess =
		history->nr_incidents - MIN(history->nr_incidents, gatherer->most_incidents);
	size_t to_drop[PRIORITY_ALWAYS_KEPT + 1] = {}, kept = 0;

	for (size_t i = 0; i < history->nr_incidents; i++)
		to_drop[priority_of(gatherer, i)]++;
	for (int priority = 0; priority <= PRIORITY_ALWAYS_KEPT; priority++) {
		to_drop[priority] =
			priority == PRIORITY_ALWAYS_KEPT ? 0 : MIN(to_drop[priority], excess);
		excess -= to_drop[priority];
	}
	for (size_t i = 0; i < history->nr_incidents; i++) {
		size_t *left = &to_drop[priority_of(gatherer, i)];

		if (*left)
			host_incident_free(history->incidents[i]);
		else
			history->incidents[kept++] = history->incidents[i];
		*left -= *left != 0;
	}
	history->nr_left_out += history->nr_incidents - kept;
	history->nr_incidents = kept;
	gatherer->next_cut = kept + gatherer->most_incidents;
}

static void set_text(char **text, const char *value)
{
	if (!*value || (*text && !strcmp(*text, value)))
		return;
	free(*text);
	*text = must(strdup(value));
}

static void add_latest(struct breakdown *affected, const struct breakdown *breakdowns)
{
	for_each_entry(entry, breakdowns)
		if (entry->latest.requests &&
		    !breakdown_add(affected, MAX_AFFECTED,
				   entry->pod ? cgroup_short_name(entry->name, entry->pod).text
					      : entry->name,
				   &entry->latest, 0))
			breakdown_add(affected, SIZE_MAX, BREAKDOWN_OTHER, &entry->latest, 0);
}

/* Their gains are kept as a breakdown's requests. */
static void add_port_gains(struct breakdown *gains, const struct port *port,
			   const struct ports *before)
{
	const struct port *old = port ? ports_find(before, port->device, port->number) : NULL;

	for (size_t i = 0; old && i < MIN(old->nr_counters, port->nr_counters); i++) {
		const struct port_counter *counter = &port->counters[i];

		if (counter->gained > old->counters[i].gained &&
		    counter_kind_is_notable(counter->kind) && counter->symptom != SYMPTOM_harmless)
			breakdown_add(gains, MAX_PORT_COUNTERS, counter->name,
				      &(struct sums){ .requests = counter->gained -
								  old->counters[i].gained },
				      0);
	}
}

static enum harm harm_of(const struct conn *conn, const struct incident *incident,
			 const struct gathered_conn *gathered)
{
	if (conn_is_stalled(conn) || gathered->longest_ns > STALL_NS)
		return HARM_stall;
	if (conn_is_down(conn) || gathered->has_broken)
		return HARM_outage;
	if (incident->first_cause_ns >= incident->start_ns)
		return HARM_errors;
	return incident->is_slow ? HARM_slowdown : HARM_unknown;
}

static void add_symptoms(struct host_incident *kept, const struct conn *conn,
			 const struct incident *incident, const struct gathered_conn *gathered)
{
	kept->harm = MAX(kept->harm, harm_of(conn, incident, gathered));
	kept->is_unreachable |= conn_is_down(conn) || gathered->has_broken ||
				conn->gauges.unacked_age_ns > STALL_NS;
	kept->is_unanswered |= gathered->has_hit_retry_limit;
	set_text(&kept->waiting, who_waits_text(conn->stalled).text);
	set_text(&kept->stalled_target, LABEL(conn->stalled, target) ?: "");
	if (incident->blame != BLAME_nobody)
		kept->blame_votes[incident->blame]++;
	if (kept->blame_votes[incident->blame] >= MAX(kept->blame_votes[kept->blame], 1))
		kept->blame = incident->blame;
}

static void add_conn(const struct gatherer *gatherer, struct host_incident *kept,
		     const struct conn *conn, const struct incident *incident)
{
	const struct snapshot *snapshot = gatherer->snapshot;
	struct text_buf place = path_text(conn);

	APPEND(place, " %s%s%s", port_text(conn).text, *conn->target ? " for " : "",
	       place_text(conn).text);
	set_text(&kept->place, place.text);
	if (incident->first_cause_ns >= incident->start_ns && !kept->first_cause)
		set_text(&kept->first_cause,
			 incident_text(snapshot, conn, &incident->first_cause).text);
	if (conn_has_caps(conn, CAP(tenants))) {
		add_latest(&kept->processes, &conn->breakdowns[BY_process]);
		add_latest(&kept->cgroups, &conn->breakdowns[BY_cgroup]);
	}
	add_port_gains(&kept->port_counters,
		       ports_find(&snapshot->ports, conn->info.device, conn->info.port),
		       &gatherer->ports_before);
}

/* A service that restarts goes on with its open incidents. */
static struct host_incident *find_interrupted(const struct gatherer *gatherer,
					      const struct logged_incident *logged,
					      const struct conn_history *conn)
{
	for (size_t i = gatherer->history->nr_incidents;
	     logged->incident.start_ns <= gatherer->broke_off_ns && i--;) {
		struct host_incident *kept = gatherer->history->incidents[i];

		if (kept->is_open && kept->monotonic_start_ns == logged->incident.start_ns &&
		    (conn ? kept->conn == conn : !strcmp(kept->subject, logged->subject.text)))
			return kept;
	}
	return NULL;
}

static struct host_incident *open_incident(struct gatherer *gatherer,
					   const struct logged_incident *logged,
					   struct conn_history *conn)
{
	struct host_incident *kept = find_interrupted(gatherer, logged, conn);

	if (kept)
		return kept;
	kept = gather_new_incident(gatherer);
	kept->conn = conn;
	kept->subject = must(strdup(logged->subject.text));
	kept->monotonic_start_ns = logged->incident.start_ns;
	kept->start_ns = snapshot_wall_ns(gatherer->snapshot, logged->incident.start_ns);
	if (!conn) {
		text_format(kept->device, sizeof(kept->device), "%s", logged->incident.key.name);
		kept->port = logged->incident.key.role;
	}
	return kept;
}

/* One that came and went between two refreshes was never seen in trouble. */
static void add_verdict(struct host_incident *kept, const struct logged_incident *logged)
{
	if (logged->incident.severity < kept->seen_severity)
		return;
	kept->seen_severity = logged->incident.severity;
	kept->severity = severity_of_reported(kept->seen_severity);
	set_text(&kept->verdict, logged->verdict.text);
	set_text(&kept->advice, logged->incident.advice.text);
}

static void add_refresh(const struct gatherer *gatherer, struct host_incident *kept,
			const struct logged_incident *logged, struct gathered_conn *conn)
{
	kept->seen_ns = gatherer->now_ns;
	add_verdict(kept, logged);
	add_port_gains(&kept->port_counters, logged->port, &gatherer->ports_before);
	if (!conn)
		return;
	add_conn(gatherer, kept, logged->conn, &logged->incident);
	add_symptoms(kept, logged->conn, &logged->incident, conn);
	lines_move(&kept->events, &conn->events);
}

void gather_incident(struct gatherer *gatherer, struct logged_incident *logged,
		     enum transition transition, struct gathered_conn *conn)
{
	struct host_incident *kept = logged->priv;

	if (transition == TRANSITION_opens && (conn || !logged->conn))
		kept = logged->priv = open_incident(gatherer, logged, conn ? conn->history : NULL);
	if (!kept) {
		gatherer->history->nr_left_out += transition == TRANSITION_opens;
		return;
	}
	kept->is_open = transition != TRANSITION_closes;
	kept->end_ns = !kept->is_open && logged->incident.end_ns
			       ? snapshot_wall_ns(gatherer->snapshot, logged->incident.end_ns)
			       : gatherer->now_ns;
	kept->end_ns = MAX(kept->end_ns, kept->start_ns);
	if (conn && (transition == TRANSITION_opens || !kept->is_open))
		conn->changed_ns = gatherer->snapshot->time_ns;
	if (transition != TRANSITION_opens && kept->seen_ns == gatherer->now_ns)
		return;
	if (transition != TRANSITION_goes_on)
		lines_add(&kept->verdicts, "%s %s", clock_text(gatherer->now_ns, false).text,
			  logged->verdict.text);
	add_refresh(gatherer, kept, logged, conn);
}
