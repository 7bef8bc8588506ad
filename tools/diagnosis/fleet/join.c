// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/diagnosis/fleet/join.h"

#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/diagnosis/fleet/clocks.h"
#include "tools/diagnosis/fleet/ends.h"
#include "tools/diagnosis/fleet/search.h"
#include "tools/diagnosis/fleet/summary.h"

static int compare_hosts(const void *item_a, const void *item_b)
{
	const struct history *a = *(struct history *const *)item_a,
			     *b = *(struct history *const *)item_b;

	return strverscmp(a->host.name, b->host.name) ?: COMPARE(a->first_ns, b->first_ns);
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

static bool is_of_server_end(const struct host_incident *incident)
{
	return incident->conn && incident->conn->role == RDMASCOPE_SERVER;
}

static int compare_members(const void *item_a, const void *item_b)
{
	const struct host_incident *a = *(struct host_incident *const *)item_a,
				   *b = *(struct host_incident *const *)item_b;

	return FIRST_ORDER(COMPARE(is_of_server_end(a), is_of_server_end(b)),
			   COMPARE(b->severity, a->severity), COMPARE(!a->conn, !b->conn),
			   COMPARE(a->start_ns, b->start_ns),
			   compare_hosts(&a->history, &b->history), strcmp(a->subject, b->subject));
}

/* A port's own trouble has victims only if no connection had any. */
static void list_victims(struct fleet_incident *incident, const struct finding *finding)
{
	size_t count = 0, kept = 0;

	for (int of_ports = false; of_ports <= true && !count; of_ports++)
		for_each_of(trouble, &finding->troubles)
			if ((trouble->subject->conn == NULL) == of_ports)
				*array_append(incident->victims, count) =
					of_ports ? trouble->subject->history->host.name
						 : trouble->subject->ends[END_client]->name;
	if (!count)
		return;
	qsort(incident->victims, count, sizeof(char *), compare_names);
	for (size_t i = 0; i < count; i++)
		if (!kept || strcmp(incident->victims[kept - 1], incident->victims[i]) != 0)
			incident->victims[kept++] = must(strdup(incident->victims[i]));
	incident->nr_victims = kept;
}

/* The client's record tells best how long the application suffered, and how. */
static void add_members(struct fleet_incident *incident, const struct finding *finding)
{
	size_t harms[NR_HARMS] = {};

	for_each_of(trouble, &finding->troubles) {
		struct host_incident *member = trouble->incident;

		*array_append(incident->members, incident->nr_members) = member;
		incident->severity = MAX(incident->severity, member->severity);
		if (trouble->at_client)
			continue;
		incident->start_ns = MIN(incident->start_ns, member->start_ns);
		incident->end_ns = MAX(incident->end_ns, member->end_ns);
		incident->is_open |= member->is_open;
		harms[member->harm] += member->conn != NULL;
	}
	for (int harm = HARM_unknown + 1; harm < NR_HARMS; harm++)
		if (harms[harm] && (!incident->harm || harms[harm] >= harms[incident->harm]))
			incident->harm = harm;
	qsort(incident->members, incident->nr_members, sizeof(struct host_incident *),
	      compare_members);
}

static void add_incident(struct fleet *fleet, const struct finding *finding)
{
	struct fleet_incident incident = { .start_ns = UINT64_MAX, .kind = finding->kind };

	add_members(&incident, finding);
	list_victims(&incident, finding);
	incident.suspect = must(strdup(suspect_name(finding).text));
	incident.summary = summary_of(finding, &incident);
	*array_append(fleet->incidents, fleet->nr_incidents) = incident;
}

/* Each victim counts for a second, however short the incident. */
static double weight_of(const struct fleet_incident *incident)
{
	return (double)incident->nr_victims *
	       (double)(time_before(incident->end_ns, incident->start_ns) + NS_PER_S);
}

static int compare_incidents(const void *item_a, const void *item_b)
{
	const struct fleet_incident *a = item_a, *b = item_b;

	return FIRST_ORDER(COMPARE(b->severity, a->severity), COMPARE(weight_of(b), weight_of(a)),
			   compare_members(a->members, b->members));
}

static void find_span(struct fleet *fleet)
{
	fleet->first_ns = fleet->last_ns = 0;
	for_each_host(history, fleet) {
		if (history->first_ns && (!fleet->first_ns || history->first_ns < fleet->first_ns))
			fleet->first_ns = history->first_ns;
		fleet->last_ns = MAX(fleet->last_ns, history->last_ns);
	}
}

void fleet_join(struct fleet *fleet)
{
	struct topology topology;
	struct findings findings;

	qsort(fleet->hosts, fleet->nr_hosts, sizeof(struct history *), compare_hosts);
	topology_build(&topology, fleet);
	blames_correct(&topology);
	clocks_align(&topology);
	ends_join(&topology);
	findings = findings_of(&topology);
	for (size_t i = 0; i < findings.count; i++)
		if (findings.all[i]->troubles.count)
			add_incident(fleet, findings.all[i]);
	if (fleet->incidents)
		qsort(fleet->incidents, fleet->nr_incidents, sizeof(*fleet->incidents),
		      compare_incidents);
	find_span(fleet);
	findings_clear(&findings);
	topology_clear(&topology);
}
