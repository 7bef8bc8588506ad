// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/diagnosis/fleet/summary.h"

#include "tools/base/memory.h"
#include "tools/cli/times.h"

#define MOST_TRIED 16 /* in the search for something that stayed healthy */

struct sentence {
	char text[4 * sizeof(struct text_buf)];
};

static const struct subject *first_subject(const struct finding *finding)
{
	for_each_of(trouble, &finding->troubles)
		if (trouble->subject->conn)
			return trouble->subject;
	return finding->troubles.all[0]->subject;
}

static const char *name_at(const struct finding *finding, enum end end)
{
	const struct component *component = first_subject(finding)->ends[end];

	return component ? component->name : "";
}

struct pointer_set {
	const void **all; /* with repetitions */
	size_t count;
};

static void set_add(struct pointer_set *set, const void *item)
{
	if (item)
		*array_append(set->all, set->count) = item;
}

static int compare_pointers(const void *a, const void *b)
{
	return COMPARE(*(const uintptr_t *)a, *(const uintptr_t *)b);
}

/* Frees it. */
static size_t set_size(struct pointer_set set)
{
	size_t size = 0;

	if (set.all)
		qsort(set.all, set.count, sizeof(*set.all), compare_pointers);
	for (size_t i = 0; set.all && i < set.count; i++)
		size += !i || set.all[i] != set.all[i - 1];
	free(set.all);
	return size;
}

/* The components that the sick connections have at that end. */
static struct pointer_set sick_at(const struct finding *finding, enum end end)
{
	struct pointer_set set = {};

	for_each_of(trouble, &finding->troubles)
		set_add(&set, trouble->subject->ends[end]);
	return set;
}

static size_t count_sick_at(const struct finding *finding, enum end end)
{
	return set_size(sick_at(finding, end));
}

/* Those that were sick, and those of @component that were healthy. */
static size_t count_clients(const struct finding *finding, const struct component *component)
{
	struct pointer_set clients = sick_at(finding, END_client);

	for_each_dependent(dependent, component)
		if (dependent_is_healthy(dependent, &finding->window))
			set_add(&clients, dependent->subject->ends[END_client]);
	return set_size(clients);
}

static bool is_one_pair(const struct finding *finding)
{
	return count_sick_at(finding, END_client) == 1 && count_sick_at(finding, END_server) == 1;
}

struct text_buf suspect_name(const struct finding *finding)
{
	struct text_buf name = {};

	if (finding->tenant)
		return finding->tenant->name;
	if (finding->kind != SUSPECT_fabric && finding->kind != SUSPECT_undecided)
		APPEND(name, "%s", finding->component->name);
	else if (is_one_pair(finding))
		APPEND(name, "between %s and %s", name_at(finding, END_client),
		       name_at(finding, END_server));
	else if (count_sick_at(finding, END_server) == 1)
		APPEND(name, "between %s and its clients", name_at(finding, END_server));
	else
		APPEND(name, "between several hosts");
	return name;
}

static void add_harm(struct sentence *sentence, const struct fleet_incident *incident)
{
	static const char *const verbs[NR_HARMS] = { [HARM_unknown] = "had trouble",
						     [HARM_slowdown] = "slowed down",
						     [HARM_errors] = "had errors",
						     [HARM_outage] = "went down",
						     [HARM_stall] = "stalled" };

	APPEND(*sentence, " %s at %s", verbs[incident->harm],
	       clock_text(incident->start_ns, false).text);
}

static size_t count_sick_subjects(const struct finding *finding, bool of_ports)
{
	struct pointer_set set = {};

	for_each_of(trouble, &finding->troubles)
		if (!trouble->at_client && (trouble->subject->conn == NULL) == of_ports)
			set_add(&set, trouble->subject);
	return set_size(set);
}

static void add_connections(struct sentence *sentence, const struct finding *finding)
{
	size_t count = count_sick_subjects(finding, false);
	size_t clients = count_sick_at(finding, END_client);
	size_t servers = count_sick_at(finding, END_server);

	if (count == 1)
		APPEND(*sentence, "A connection");
	else
		APPEND(*sentence, "%zu connections", count);
	if (clients == 1)
		APPEND(*sentence, " of %s", name_at(finding, END_client));
	else
		APPEND(*sentence, " of %zu clients", clients);
	if (servers == 1)
		APPEND(*sentence, " to %s", name_at(finding, END_server));
	else
		APPEND(*sentence, " to %zu servers", servers);
}

/* A healthy connection of the same clients, of which the component at @end differs. Or NULL. */
static const struct subject *healthy_sibling(const struct finding *finding, enum end end)
{
	size_t tries = 0;

	for_each_of(trouble, &finding->troubles) {
		if (!trouble->subject->conn || tries++ == MOST_TRIED)
			break;
		for_each_dependent(dependent, trouble->subject->ends[END_client])
			if (dependent->subject->ends[end] &&
			    dependent->subject->ends[end] != trouble->subject->ends[end] &&
			    subject_is_healthy(dependent->subject, &finding->window))
				return dependent->subject;
	}
	return NULL;
}

/* Returns false if nothing is known to have stayed healthy. */
static bool add_server_contrast(struct sentence *sentence, const struct finding *finding)
{
	enum end end = finding->component->kind == SUSPECT_port ? END_server_port : END_server;
	const struct component *target =
		finding->component->kind == SUSPECT_target ? finding_healthy_target(finding) : NULL;
	const struct subject *sibling = target ? NULL : healthy_sibling(finding, end);

	if (target)
		APPEND(*sentence, ", and the requests for %s did not", target->name);
	else if (sibling)
		APPEND(*sentence, ", and %s connections to %s did not",
		       count_sick_at(finding, END_client) == 1 ? "its" : "their",
		       sibling->ends[end]->name);
	APPEND(*sentence, ".");
	return target || sibling;
}

static void add_break_off(struct sentence *sentence, const struct finding *finding)
{
	const struct history *history = finding->component->history;
	const struct gap *gap = break_off_at(history, &finding->window);

	if (gap && finding->has_own_evidence && finding->kind != SUSPECT_port)
		APPEND(*sentence, " The recording of %s broke off at %s, as when a host goes down.",
		       history->host.name, clock_text(gap->from_ns, false).text);
}

static void describe_server(struct sentence *sentence, const struct finding *finding,
			    const struct fleet_incident *incident)
{
	size_t sick = count_sick_at(finding, END_client);
	size_t all = count_clients(finding, finding->component);
	bool has_contrast;

	if (all == 1)
		add_connections(sentence, finding);
	else
		APPEND(*sentence, "%zu of %zu clients of %s", sick, all, finding->component->name);
	add_harm(sentence, incident);
	has_contrast = add_server_contrast(sentence, finding);
	add_break_off(sentence, finding);
	if (finding->server_had_power)
		APPEND(*sentence, " The server kept running, but packets to it were lost or late.");
	if (!has_contrast && !finding->has_own_evidence && !finding->tenant &&
	    !finding->is_by_blame && finding_is_of_network(finding))
		APPEND(*sentence, " A fault in a switch would look the same, since no other server "
				  "was seen to work.");
}

static void describe_connections(struct sentence *sentence, const struct finding *finding,
				 const struct fleet_incident *incident)
{
	const struct component *server = first_subject(finding)->ends[END_server];
	size_t healthy = finding->component ? count_clients(finding, server) -
						      count_sick_at(finding, END_client)
					    : 0;

	add_connections(sentence, finding);
	add_harm(sentence, incident);
	if (healthy && !finding->is_by_blame)
		APPEND(*sentence, ", and %zu other client%s of %s did not", healthy,
		       plural(healthy), server->name);
	APPEND(*sentence, ".");
	if (finding->component)
		add_break_off(sentence, finding);
}

static void add_ports(struct sentence *sentence, const struct finding *finding)
{
	size_t count = count_sick_subjects(finding, true);

	for_each_of(trouble, &finding->troubles)
		if (count == 1 && !trouble->subject->conn) {
			APPEND(*sentence, "%sThe port %s had trouble at %s: %s.",
			       *sentence->text ? " " : "",
			       trouble->subject->ends[END_client_port]->name,
			       clock_text(start_of(trouble), false).text,
			       trouble->incident->verdict ?: "");
			return;
		}
	if (count)
		APPEND(*sentence, "%s%zu ports had trouble at once.", *sentence->text ? " " : "",
		       count);
}

static void add_reason(struct sentence *sentence, const struct finding *finding)
{
	static const char *const blamed[NR_BLAMES] = { [BLAME_fabric] = "the fabric",
						       [BLAME_peer] = "the server",
						       [BLAME_host] = "the client" };

	if (finding->tenant)
		APPEND(*sentence,
		       " The load rose to %.1f times the usual, and %s made %.0f%% of it.",
		       finding->tenant->growth, finding->tenant->name.text,
		       100 * finding->tenant->share);
	else if (!finding->component)
		APPEND(*sentence, " No single client or server explains that.");
	else if (finding->kind == SUSPECT_undecided && finding->rival)
		APPEND(*sentence,
		       " The evidence does not decide between %s, %s and the fabric. A recording "
		       "of another busy client of that server may.",
		       finding->component->name, finding->rival->name);
	else if (finding->kind == SUSPECT_undecided && !finding->is_by_blame)
		APPEND(*sentence, " The evidence does not decide between the two.");
	else if (finding->kind == SUSPECT_undecided)
		APPEND(*sentence, " Both ends served other connections well, and the evidence does "
				  "not decide what failed.");
	else if (blamed[finding->blame] && count_sick_subjects(finding, false) &&
		 !finding->has_own_evidence &&
		 (finding->blame == BLAME_fabric ? finding->kind == SUSPECT_fabric
						 : finding->is_by_blame || is_one_pair(finding)))
		APPEND(*sentence, " What the connection itself saw points to %s.",
		       blamed[finding->blame]);
}

char *summary_of(const struct finding *finding, const struct fleet_incident *incident)
{
	struct sentence sentence = {};

	if (finding->component && is_far_end(finding->component, first_subject(finding)) &&
	    !finding->rival && first_subject(finding)->conn)
		describe_server(&sentence, finding, incident);
	else if (first_subject(finding)->conn)
		describe_connections(&sentence, finding, incident);
	add_ports(&sentence, finding);
	add_reason(&sentence, finding);
	return must(strdup(sentence.text));
}
