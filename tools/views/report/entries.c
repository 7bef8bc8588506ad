// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/report/report.h"

#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/cli/times.h"
#include "tools/views/text/events.h"

#define MAX_AFFECTED 256

/* Gaps, and incidents that are still open, are never left out. */
#define NR_PRIORITIES (NR_SEVERITIES + 1)
#define PRIORITY_ALWAYS_KEPT (2 * NR_PRIORITIES)

struct report_entry *report_entry_add(struct report *report)
{
	if (report->nr_entries >= MAX(report->next_cut, 2 * (size_t)MAX_ENTRIES))
		report_entries_cut(report);
	return *array_append(report->entries, report->nr_entries) =
		       must(calloc(1, sizeof(struct report_entry)));
}

void report_entry_free(struct report_entry *entry)
{
	free(entry->subject);
	free(entry->verdict);
	free(entry->place);
	free(entry->first_cause);
	free(entry->waiting);
	free(entry->advice);
	lines_clear(&entry->turns);
	lines_clear(&entry->events);
	lines_clear(&entry->other_end);
	breakdown_clear(&entry->processes);
	breakdown_clear(&entry->cgroups);
	breakdown_clear(&entry->port_counters);
	free(entry);
}

/*
 * Half of the room goes to the newest incidents, and the rest to the worst of the older ones.
 * Unprivileged users' go before any other.
 */
static int priority_of(const struct report *report, size_t index)
{
	const struct report_entry *entry = report->entries[index];
	bool is_new = index + MAX_ENTRIES / 2 >= report->nr_entries;

	if (!entry->subject || entry->is_open)
		return PRIORITY_ALWAYS_KEPT;
	return (is_new ? NR_SEVERITIES : (int)entry->severity) +
	       (entry->is_of_user ? 0 : NR_PRIORITIES);
}

void report_entries_cut(struct report *report)
{
	size_t excess = report->nr_entries - MIN(report->nr_entries, MAX_ENTRIES), kept = 0;
	size_t to_drop[PRIORITY_ALWAYS_KEPT + 1] = {};

	for (size_t i = 0; i < report->nr_entries; i++)
		to_drop[priority_of(report, i)]++;
	for (int priority = 0; priority <= PRIORITY_ALWAYS_KEPT; priority++) {
		to_drop[priority] =
			priority == PRIORITY_ALWAYS_KEPT ? 0 : MIN(to_drop[priority], excess);
		excess -= to_drop[priority];
	}
	for (size_t i = 0; i < report->nr_entries; i++) {
		size_t *left = &to_drop[priority_of(report, i)];

		if (*left)
			report_entry_free(report->entries[i]);
		else
			report->entries[kept++] = report->entries[i];
		*left -= *left != 0;
	}
	report->left_out += report->nr_entries - kept;
	report->nr_entries = kept;
	report->next_cut = kept + MAX_ENTRIES;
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

static void add_conn(const struct report *report, struct report_entry *entry,
		     const struct conn *conn, const struct incident *incident)
{
	const struct snapshot *snapshot = report->snapshot;
	struct text_buf place = path_text(conn);

	APPEND(place, " %s%s%s", port_text(conn).text, *conn->target ? " for " : "",
	       place_text(conn).text);
	set_text(&entry->place, place.text);
	set_text(&entry->waiting, who_waits_text(conn->stalled).text);
	if (incident->first_cause_ns >= incident->start_ns && !entry->first_cause) {
		set_text(&entry->first_cause,
			 incident_text(snapshot, conn, &incident->first_cause).text);
		entry->first_cause_ns = snapshot_wall_ns(snapshot, incident->first_cause_ns);
	}
	if (incident->blame != BLAME_nobody)
		entry->blame = incident->blame;
	if (conn_has_caps(conn, CAP(tenants))) {
		add_latest(&entry->processes, &conn->breakdowns[BY_process]);
		add_latest(&entry->cgroups, &conn->breakdowns[BY_cgroup]);
	}
	add_port_gains(&entry->port_counters,
		       ports_find(&snapshot->ports, conn->info.device, conn->info.port),
		       &report->ports_before);
}

/* A service that restarts goes on with its open incidents. */
static struct report_entry *find_interrupted(const struct report *report,
					     const struct logged_incident *logged,
					     const struct report_conn *summary)
{
	for (size_t i = report->nr_entries;
	     logged->incident.start_ns <= report->broke_off_ns && i--;) {
		struct report_entry *entry = report->entries[i];

		if (entry->is_open && entry->start_ns == logged->incident.start_ns &&
		    (summary ? entry->summary == summary
			     : !strcmp(entry->subject, logged->subject.text)))
			return entry;
	}
	return NULL;
}

static struct report_entry *open_entry(struct report *report, const struct logged_incident *logged,
				       struct report_conn *summary)
{
	struct report_entry *entry = find_interrupted(report, logged, summary);

	if (entry)
		return entry;
	entry = report_entry_add(report);
	if (summary)
		summary->had_trouble = true;
	*entry = (struct report_entry){ .subject = must(strdup(logged->subject.text)),
					.summary = summary,
					.start_ns = logged->incident.start_ns,
					.is_of_user = logged->incident.key.uid,
					.from_ns = snapshot_wall_ns(report->snapshot,
								    logged->incident.start_ns) };
	return entry;
}

static void add_verdict(struct report_entry *entry, const struct logged_incident *logged)
{
	if (logged->incident.severity < entry->severity)
		return;
	entry->severity = logged->incident.severity;
	set_text(&entry->verdict, logged->verdict.text);
	set_text(&entry->advice, logged->incident.advice.text);
}

void report_entry_follow(struct report *report, struct logged_incident *logged,
			 enum transition transition, struct report_conn *summary)
{
	struct report_entry *entry =
		transition == TRANSITION_opens ? open_entry(report, logged, summary) : logged->priv;
	bool was_seen = transition != TRANSITION_opens && entry->to_ns == report->latest_ns;

	logged->priv = entry;
	entry->is_open = transition != TRANSITION_closes;
	if (!entry->is_open && logged->incident.end_ns)
		entry->end_ns = snapshot_wall_ns(report->snapshot, logged->incident.end_ns);
	if (was_seen)
		return;
	entry->to_ns = report->latest_ns;
	add_verdict(entry, logged);
	if (transition != TRANSITION_goes_on)
		lines_add(&entry->turns, "%s %s", clock_text(report->latest_ns, false).text,
			  logged->verdict.text);
	if (logged->conn)
		add_conn(report, entry, logged->conn, &logged->incident);
	add_port_gains(&entry->port_counters, logged->port, &report->ports_before);
	if (summary)
		lines_move(&entry->events, &summary->events);
}
