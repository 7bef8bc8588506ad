// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/diagnosis/fleet/summary.h"

#include "tools/base/memory.h"
#include "tools/cli/times.h"

#define MOST_TRIED 16 /* in the search for something that stayed healthy */

struct sentence {
	char text[4 * sizeof(struct text_buf)];
};

static const struct link *first_link(const struct finding *finding)
{
	for_each_of(trouble, &finding->troubles)
		if (trouble->link->conn)
			return trouble->link;
	return finding->troubles.all[0]->link;
}

static const char *name_at(const struct finding *finding, enum end end)
{
	const struct component *component = first_link(finding)->ends[end];

	return component ? component->name : "";
}

/* How many different components the sick connections have at that end. */
static size_t count_sick_at(const struct finding *finding, enum end end)
{
	size_t count = 0;

	for_each_of(trouble, &finding->troubles)
		if (trouble->link->ends[end])
			trouble->link->ends[end]->is_counted = false;
	for_each_of(trouble, &finding->troubles) {
		struct component *component = trouble->link->ends[end];

		count += component && !component->is_counted;
		if (component)
			component->is_counted = true;
	}
	return count;
}

/* Of the clients of @component, those that the finding does not count as sick. */
static size_t count_healthy_clients(const struct finding *finding,
				    const struct component *component)
{
	size_t count = 0;

	for_each_dependent(dependent, component)
		if (dependent->link->conn)
			dependent->link->ends[END_client]->is_counted = false;
	count_sick_at(finding, END_client);
	for_each_dependent(dependent, component) {
		struct component *client = dependent->link->ends[END_client];

		if (!client || client->is_counted ||
		    !dependent_is_healthy(dependent, &finding->window))
			continue;
		client->is_counted = true;
		count++;
	}
	return count;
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

static size_t count_sick_links(const struct finding *finding, bool of_ports)
{
	size_t count = 0;

	for_each_of(trouble, &finding->troubles)
		trouble->link->is_counted = false;
	for_each_of(trouble, &finding->troubles) {
		count += !trouble->follows && !trouble->link->is_counted &&
			 (trouble->link->conn == NULL) == of_ports;
		trouble->link->is_counted = true;
	}
	return count;
}

static void add_connections(struct sentence *sentence, const struct finding *finding)
{
	size_t count = count_sick_links(finding, false);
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

/* A healthy link of the same clients, of which the component at @end differs. Or NULL. */
static const struct link *healthy_sibling(const struct finding *finding, enum end end)
{
	size_t tries = 0;

	for_each_of(trouble, &finding->troubles) {
		if (!trouble->link->conn || tries++ == MOST_TRIED)
			break;
		for_each_dependent(dependent, trouble->link->ends[END_client])
			if (dependent->link->ends[end] &&
			    dependent->link->ends[end] != trouble->link->ends[end] &&
			    link_is_healthy(dependent->link, &finding->window))
				return dependent->link;
	}
	return NULL;
}

/* Another target of the same server that did well. Or NULL. */
static const struct component *healthy_target(const struct finding *finding)
{
	const struct link_trouble *trouble = finding->troubles.all[0];

	for (size_t i = 0; i < trouble->link->conn->nr_targets; i++)
		if (trouble->link->targets[i] && trouble->link->targets[i] != finding->component &&
		    target_is_spared(trouble, &trouble->link->conn->targets[i], &finding->window))
			return trouble->link->targets[i];
	for_each_dependent(dependent, trouble->link->ends[END_server]) {
		const struct link *link = dependent->link;

		if (link->targets[0] && link->conn->nr_targets == 1 &&
		    link->targets[0] != finding->component &&
		    link_is_healthy(link, &finding->window))
			return link->targets[0];
	}
	return NULL;
}

/* Returns false if nothing is known to have stayed healthy. */
static bool add_server_contrast(struct sentence *sentence, const struct finding *finding)
{
	enum end end = finding->component->kind == SUSPECT_port ? END_server_port : END_server;
	const struct component *target =
		finding->component->kind == SUSPECT_target ? healthy_target(finding) : NULL;
	const struct link *sibling = target ? NULL : healthy_sibling(finding, end);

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
	const struct history_gap *gap = break_off_at(history, &finding->window);

	if (gap && finding->has_own_evidence && finding->kind != SUSPECT_port)
		APPEND(*sentence, " The recording of %s broke off at %s, as when a host goes down.",
		       history->host.name, clock_text(gap->from_ns, false).text);
}

static void describe_server(struct sentence *sentence, const struct finding *finding,
			    const struct fleet_incident *incident)
{
	size_t sick = count_sick_at(finding, END_client);
	size_t all = sick + count_healthy_clients(finding, finding->component);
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
	const struct component *server = first_link(finding)->ends[END_server];
	size_t healthy = finding->component ? count_healthy_clients(finding, server) : 0;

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
	size_t count = count_sick_links(finding, true);

	for_each_of(trouble, &finding->troubles)
		if (count == 1 && !trouble->link->conn) {
			APPEND(*sentence, "%sThe port %s had trouble at %s: %s.",
			       *sentence->text ? " " : "",
			       trouble->link->ends[END_client_port]->name,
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
	else if (blamed[finding->blame] && count_sick_links(finding, false) &&
		 !finding->has_own_evidence &&
		 (finding->blame == BLAME_fabric ? finding->kind == SUSPECT_fabric
						 : finding->is_by_blame || is_one_pair(finding)))
		APPEND(*sentence, " What the connection itself saw points to %s.",
		       blamed[finding->blame]);
}

char *summary_of(const struct finding *finding, const struct fleet_incident *incident)
{
	struct sentence sentence = {};

	if (finding->component && is_far_end(finding->component, first_link(finding)) &&
	    !finding->rival && first_link(finding)->conn)
		describe_server(&sentence, finding, incident);
	else if (first_link(finding)->conn)
		describe_connections(&sentence, finding, incident);
	add_ports(&sentence, finding);
	add_reason(&sentence, finding);
	return must(strdup(sentence.text));
}
